"""A person's consent to royal mode in one workspace, kept where the agent cannot write."""

from pathlib import Path

from luxe_core import App, ConfigError, ConsentFile, Option, Question, Session, read_json

MODE = "royal"
_VERSION = 1
_AGREE, _DECLINE = "Allow royal mode here", "Keep the current mode"
_NOT_GIVEN = "Royal mode needs your consent for this workspace. Run `luxe royal allow`, or type /royal."


def terms(app: App) -> str:
    """What the user is asked to agree to."""
    return (
        f"Allow royal mode in {app.workspace}? The agent can then run any command and change any file that you "
        "can, without asking: no floor and no sandbox, only your own deny rules. Every call is logged and the "
        "workspace is checkpointed before each change. Outside the workspace only the file tools' writes can be "
        "undone; what commands do there cannot. This lasts until `luxe royal revoke`."
    )


def _file(app: App) -> Path:
    return app.state_dir / "royal.json"


def given(app: App) -> bool:
    return ConsentFile(_file(app), app.current_workspace).read().get("workspace") == str(app.workspace)


def give(app: App) -> None:
    app.require_person("allow royal mode")
    ConsentFile(_file(app), app.current_workspace).write({"version": _VERSION, "workspace": str(app.workspace)})


def revoke(app: App) -> None:
    _file(app).unlink(missing_ok=True)


def require(app: App) -> None:
    """For a session that was admitted. It may have replaced the repository since, so only a revocation stops it."""
    if read_json(_file(app)).get("workspace") != str(app.workspace):
        raise ConfigError(_NOT_GIVEN)


def admit(session: Session) -> None:
    """Raises `ConfigError` unless a session may enter royal mode."""
    from luxe_core.checks import Snapshots

    if not session.app.service(Snapshots):
        raise ConfigError("Royal mode checkpoints every change, so it needs the checkpoints plugin.")
    if not given(session.app):
        raise ConfigError(_NOT_GIVEN)


async def switch(session: Session, argument: str) -> str:
    """`/royal`. With nobody there, nothing is asked, so no default can stand in for a yes."""
    if session.user and not given(session.app):
        options = (
            Option(_DECLINE, "The floor and the sandbox stay on."),
            Option(_AGREE, "Remembered for this workspace."),
        )
        question = Question(terms(session.app), options, _DECLINE, free_text=False, consent=True)
        if await session.ask(question) != (_AGREE,):
            return f"Still in {session.mode.name} mode."
        give(session.app)
    session.set_mode(MODE)
    return "Royal mode: no floor and no sandbox. `luxe royal log` shows every call."
