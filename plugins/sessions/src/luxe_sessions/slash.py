"""`/sessions`, `/fork`, `/rename` and `/export`."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from itertools import islice

from luxe_core import (
    AssistantMessage,
    Compacted,
    ConfigError,
    Handoff,
    Note,
    Option,
    Question,
    Record,
    Session,
    SessionInfo,
    ToolResult,
    UserMessage,
    one_line,
    write_file,
)

from .log import log_path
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


async def export(session: Session, name: str) -> str:
    """`/export`: write the conversation as Markdown, beside its log unless a file is named."""
    app = session.app
    if not session.history.messages:
        raise ConfigError("There is nothing to export yet.")
    log = log_path(app, session.id)
    path = app.resolve(name) if name else log.with_suffix(".md")
    if name and path.exists():
        raise ConfigError(f"{path} is already there. Name another file.")
    records = app.shared(Store).records(session.id)
    text = "\n\n".join([f"# Luxe session {session.id}", *filter(None, _markdown(records))])
    write_file(path, app.mask(f"{text}\n").encode(errors="replace"))
    return f"Exported to {path}"


def _fenced(text: str, language: str = "") -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _markdown(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        match record:
            case UserMessage(text) | Note(steering=str(text)):
                yield from ("## You", text, "## Luxe")
            case AssistantMessage():
                yield record.text
                for call in record.calls:
                    yield f"**{call.name}**\n{_fenced(json.dumps(call.arguments, ensure_ascii=False), 'json')}"
            case ToolResult():
                yield _fenced(record.diff, "diff") if record.diff else _fenced(record.text)
            case Compacted():
                yield "*Here the conversation was summarised, to make room.*"
