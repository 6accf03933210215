"""`/sessions`, `/fork` and `/rename`."""

import time
from itertools import islice

from luxe_core import (
    ConfigError,
    Handoff,
    Option,
    Question,
    Session,
    SessionInfo,
    one_line,
)

from .store import Store

_MOST_OFFERED = 20


async def resume(session: Session, wanted: str) -> str | None:
    """`/sessions`: have the frontend go on with the session that is named, or that the user picks."""
    store = session.app.shared(Store)
    if not wanted:
        if not session.user:
            raise ConfigError(
                "Nobody is here to pick a session. Pass --resume ID, with one that `luxe sessions` lists."
            )
        others = (info for info in store.recent() if info.id != session.id)
        id_by_label = {_label(info): info.id for info in islice(others, _MOST_OFFERED)}
        if not id_by_label:
            return "There is no other session in this workspace."
        options = tuple(map(Option, id_by_label))
        answer = await session.ask(Question("Go on with which session?", options, free_text=False))
        wanted = id_by_label.get(answer[0], "") if answer else ""
    if wanted:
        session.emit(Handoff(resume=store.find(wanted).stem))
    return None


def _label(info: SessionInfo) -> str:
    return f"{time.strftime('%b %d %H:%M:%S', time.localtime(info.updated))}  {describe(info)[:50]}"


def describe(info: SessionInfo) -> str:
    """A session as lists show it: its name, if it has one, and its first prompt."""
    return one_line(f"[{info.name}] {info.title}" if info.name else info.title, 150)


async def fork(session: Session, name: str) -> str:
    """`/fork`: have the frontend go on in a copy."""
    if not session.history.messages:
        raise ConfigError("There is nothing to fork yet.")
    copy_id = session.app.shared(Store).fork(session.id, name)
    session.emit(Handoff(resume=copy_id, mode=session.mode.name if session.mode.guarded else None))
    return f"Forked to the session {copy_id}. The original stays as {session.id}."


async def rename(session: Session, name: str) -> str:
    if not name:
        raise ConfigError("Give the name, as in /rename login bug.")
    session.app.shared(Store).rename(session.id, name)
    return f"This session is now named {one_line(name, 70)}."
