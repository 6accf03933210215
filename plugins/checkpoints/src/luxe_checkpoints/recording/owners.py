"""Which session a step belongs to, and whether that session is still open in some Luxe."""

from luxe_core import Session

from ..keeping.store import Store, try_to_lock


def owner_of(session: Session) -> Session:
    """The session that the user talks to, for which its sub-agents and phases work."""
    while session.parent and session.parent.workspace is session.workspace:
        session = session.parent
    return session


def claim_steps(session: Session) -> str:
    """The id under which a session's steps go. Until the session closes, no other takes them for its own."""
    owner = owner_of(session)
    if owner is not session:
        return owner.shared(claim_steps)
    path = Store(session.app).folder / "sessions" / session.id
    lock = session.exits.enter_context(path.open("wb"))
    session.exits.callback(path.unlink, missing_ok=True)
    try_to_lock(lock)
    return session.id


def is_open(store: Store, session_id: str) -> bool:
    try:
        with (store.folder / "sessions" / session_id).open("rb") as lock:
            return not try_to_lock(lock)
    except OSError:
        return False
