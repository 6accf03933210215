"""`/export`: the conversation as Markdown."""

import json
from collections.abc import Iterable, Iterator

from luxe_core import (
    AssistantMessage,
    Compacted,
    ConfigError,
    Note,
    Record,
    Session,
    ToolResult,
    UserMessage,
    markdown_block,
    write_file,
)

from .log import log_path
from .store import Store


async def export(session: Session, name: str) -> str:
    """Write the conversation beside its log, unless a file is named."""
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


def _markdown(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        match record:
            case UserMessage(text) | Note(steering=str(text)):
                yield from ("## You", text, "## Luxe")
            case AssistantMessage():
                yield record.text
                for call in record.calls:
                    yield f"**{call.name}**\n{markdown_block(json.dumps(call.arguments, ensure_ascii=False), 'json')}"
            case ToolResult():
                yield markdown_block(record.diff, "diff") if record.diff else markdown_block(record.text)
            case Compacted():
                yield "*Here the conversation was summarised, to make room.*"
