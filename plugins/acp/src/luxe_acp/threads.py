"""Which session each of the editor's threads has moved on to. The editor only ever knows a thread's first id."""

from pathlib import Path

from luxe_core import App, ConfigError, Json, SessionStore, explain, read_json, refuse_newer_format, write_json

_VERSION = 1


def present_session(app: App, thread_id: str) -> str:
    """The thread's own id, unless it has moved to a session that is still stored."""
    store = app.service(SessionStore)
    try:
        moved_to = _moves(app).get(thread_id)
    except (ConfigError, OSError) as error:
        app.warn(f"If this thread had moved to another session, that is not known. {explain(error)}")
        return thread_id
    if moved_to and store and any(info.id == moved_to for info in store.recent()):
        return str(moved_to)
    return thread_id


def note_move(app: App, thread_id: str, session_id: str) -> None:
    try:
        moves = _moves(app) | {thread_id: session_id}
        write_json(_file(app), {"version": _VERSION, "threads": moves})
    except (ConfigError, OSError) as error:
        app.warn(f"To go on later, load the session {session_id} in place of this thread. {explain(error)}")


def _file(app: App) -> Path:
    return app.state_dir / "editor-threads.json"


def _moves(app: App) -> Json:
    match {"version": _VERSION, "threads": {}} | read_json(_file(app)):
        case {"version": int(version), "threads": dict(moves)}:
            refuse_newer_format(_file(app), version, _VERSION)
            return moves
    raise ConfigError(f"{_file(app)} is damaged.")
