"""The text of `/status`: where the session is, what it runs on, and what holds it."""

from importlib.metadata import version
from urllib.parse import urlsplit

from luxe_core import BackgroundJobs, LuxeError, Session, dollars, git, one_line, plural, some_of

from .labels import Labels


async def status_report(session: Session) -> str:
    app = session.app
    settings_files = (app.config_dir / "config.json", app.workspace / ".luxe" / "config.json")
    facts = {
        "Session": session.id,
        "Name": Labels(app).read("names").get(session.id, ""),
        "Workspace": str(app.workspace),
        "Also writes": ", ".join(map(str, session.workspace.extra_dirs)),
        "Git": await _repository(session),
        "Model": _model(session),
        "Mode": f"{session.mode.name}: {session.mode.summary}",
        "Sandbox": await _sandbox(session),
        "Not trusted": f"{some_of(list(app.trust.pending), 4)} (see `luxe trust`)" if app.trust.pending else "",
        "Context": _context(session),
        "Spent": _spent(session),
        "Jobs": _jobs(session),
        "Settings": ", ".join(str(file) for file in settings_files if file.is_file()) or "the defaults",
        "Luxe": version("luxe"),
    }
    return app.mask("\n".join(f"{name:<13}{one_line(fact, 300)}" for name, fact in facts.items() if fact))


async def _repository(session: Session) -> str:
    try:
        status = await git(session.workspace.root, "status", "--porcelain", "--branch")
    except LuxeError:
        return ""
    heading, *changes = status.decode(errors="replace").removesuffix("\n").split("\n")
    uncommitted = plural(len(changes), "uncommitted change") if changes else "nothing uncommitted"
    return f"{heading.removeprefix('## ')}, {uncommitted}"


def _model(session: Session) -> str:
    if not session.selection.name:
        return "none chosen"
    host = urlsplit(session.model.endpoint.base_url).netloc.rpartition("@")[2]  # without a password
    words = [session.model.name, f"thinking {session.thinking or 'default'}", f"at {host}" if host else ""]
    return ", ".join(filter(None, words))


async def _sandbox(session: Session) -> str:
    if not session.confined:
        return f"off in {session.mode.name} mode"
    is_open = await session.app.runner.can_write_in(session.app.state_dir)
    return "not in force: commands can write anywhere" if is_open else "on"


def _context(session: Session) -> str:
    if not session.selection.name:
        return ""
    tokens, window = session.history.tokens, session.model.window
    return f"about {tokens:,} of {window:,} tokens, {tokens / window:.0%}"


def _spent(session: Session) -> str:
    usage = session.usage()
    if not usage["requests"]:
        return "nothing yet"
    cost = "an unknown price" if usage["cost"] is None else dollars(usage["cost"])
    return f"{plural(usage['total'], 'token')} in {plural(usage['requests'], 'request')}, for {cost}"


def _jobs(session: Session) -> str:
    service = session.app.service(BackgroundJobs)
    running = [job for job in service.jobs(session) if job.is_running] if service else []
    return f"{len(running)} running" if running else ""
