"""`/sessions` and `/export`."""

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
    ToolResult,
    UserMessage,
    write_file,
)

from .log import read_records
from .store import Store

_MOST_OFFERED = 20


async def resume(session: Session, wanted: str) -> str | None:
    if not wanted:
        others = (one for one in session.app.shared(Store).recent() if one.id != session.id)
        ids = {
            Option(f"{time.strftime('%b %d %H:%M:%S', time.localtime(one.updated))}  {one.title[:50]}"): one.id
            for one in islice(others, _MOST_OFFERED)
        }
        if not ids:
            return "There is no other session in this workspace."
        answer = await session.ask(Question("Go on with which session?", tuple(ids), free_text=False))
        wanted = next((one for option, one in ids.items() if (option.label,) == answer), "")
    if wanted:
        session.emit(Handoff(resume=wanted))
    return None


async def export(session: Session, name: str) -> str:
    app = session.app
    if not session.history.messages:
        raise ConfigError("There is nothing to export yet.")
    path = app.resolve(name) if name else app.current_workspace.private_path("sessions", f"{session.id}.md")
    if name and path.exists():
        raise ConfigError(f"{path} is already there. Name another file.")
    records = read_records(app.current_workspace.private_path("sessions", f"{session.id}.jsonl"), app.warn)
    text = "\n\n".join([f"# Luxe session {session.id}", *filter(None, _markdown(records))])
    write_file(path, app.mask(f"{text}\n").encode(errors="replace"))
    return f"Exported to {path}"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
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
