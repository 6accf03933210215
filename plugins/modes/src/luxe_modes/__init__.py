"""The build and approve modes, and the commands that switch modes."""

from collections.abc import Iterator

from luxe_core import Effect, Mode, Session, SlashCommand, Verdict, hookimpl, only_reads, prompt_text


def _ask_before_changes(effect: Effect) -> Verdict | None:
    return None if only_reads([effect]) else Verdict("ask", "approve mode asks before each change or command")


@hookimpl
def luxe_modes() -> Iterator[Mode]:
    yield Mode(
        "build", "Changes files and runs commands", prompt_text(__package__, "build"), aliases=("auto",), default=True
    )
    yield Mode(
        "approve",
        "Asks before each change or command",
        prompt_text(__package__, "approve"),
        _ask_before_changes,
        rank=40,
        asks=True,
        learns=True,
    )


async def _mode(session: Session, name: str) -> str:
    if not name:
        return _list_modes(session)
    session.set_mode(name)
    return f"Mode: {session.mode.name}"


def _list_modes(session: Session) -> str:
    lines = []
    for mode in session.app.modes.values():
        mark = "*" if mode.name == session.mode.name else " "
        lines.append(f"{mark} {mode.name}: {mode.summary}")
    return "\n".join(lines)


async def _add_dir(session: Session, path: str) -> str:
    workspace = session.workspace
    if path:
        added = workspace.add_dir(workspace.resolve(path))
        session.note(f"The user lets you write in {added} too.")
    folders = [workspace.root, *workspace.extra_dirs]
    return f"The agent may write in: {', '.join(map(str, folders))}"


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand(
        "mode",
        "Switch to the mode NAME, or list the modes",
        _mode,
        instant=True,
        choices=lambda app: {mode.name: mode.summary for mode in app.modes.values()},
    )
    yield SlashCommand(
        "approve", "Ask before each change or command", lambda session, _: _mode(session, "approve"), instant=True
    )
    yield SlashCommand(
        "auto", "Change files and run commands unasked", lambda session, _: _mode(session, "build"), instant=True
    )
    yield SlashCommand("add-dir", "Let the agent write in the folder PATH too", _add_dir, instant=True)
