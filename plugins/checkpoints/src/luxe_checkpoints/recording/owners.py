"""Which session a step belongs to, and whether that session is still open in some Luxe."""

from typing import ClassVar

from attrs import frozen

from luxe_core import Session, try_to_lock

from ..journal import Step
from ..keeping.store import Store


@frozen
class RecordedTurn:
    """In a session's log, after a turn that changed files. It ties the turn to its steps, in a fork's log too."""

    stored_as: ClassVar[str] = "checkpoints.RecordedTurn"
    outlasts_rewind: ClassVar[bool] = True  # the files may stay when the conversation goes back

    turn: str  # as in `Step`, and also the key that it is stored under


def belongs_to(session: Session, step: Step) -> bool:
    """Whether a step is the session's own, or from before it was forked, or an undo of one of those."""
    turns = (step.turn, *(step.undoes or ()))
    return step.session == session.id or any(session.get(RecordedTurn, turn) for turn in turns)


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
