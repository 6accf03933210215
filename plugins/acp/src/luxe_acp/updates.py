"""Luxe's events as session updates."""

from collections.abc import Iterable, Iterator
from typing import Any

from acp import schema

from luxe_core import (
    AssistantMessage,
    Card,
    ChecklistItem,
    Checklists,
    Effect,
    Entry,
    Event,
    ModeChanged,
    Notice,
    Read,
    Reasoning,
    Record,
    Retrying,
    Session,
    Text,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolKind,
    ToolOutput,
    ToolResult,
    ToolStarted,
    UserMessage,
    Write,
    printable,
)

from .content import as_block, as_content, diffs, fenced

_KINDS: dict[ToolKind, schema.ToolKind] = {
    "read": "read",
    "search": "search",
    "edit": "edit",
    "execute": "execute",
    "fetch": "fetch",
    "delegate": "think",
    "track": "think",
}
_PLAN_STATUSES: dict[str, schema.PlanEntryStatus] = {"pending": "pending", "doing": "in_progress", "done": "completed"}
_LIVE_CHARS = 4000


class Translator:
    """Turns one session's events into the updates that an editor shows."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._output: dict[str, str] = {}  # the end of each running call's output
        self._checklist: tuple[ChecklistItem, ...] = ()

    def live(self, event: Event) -> Iterator[object]:
        match event:
            case TextDelta(text):
                yield schema.AgentMessageChunk(content=as_block(text))
            case ThinkingDelta(text):
                yield schema.AgentThoughtChunk(content=as_block(text))
            case Notice(text):
                yield as_notice(text)
            case Retrying():
                yield as_notice(str(event))
            case ToolStarted(call, summary):
                yield self._started(call, summary)
            case ToolOutput(call_id, text):
                # Each update replaces the call's content.
                tail = self._output[call_id] = (self._output.get(call_id, "") + text)[-_LIVE_CHARS:]
                yield schema.ToolCallProgress(tool_call_id=call_id, content=[as_content(fenced(tail))])
            case ToolResult():
                self._output.pop(event.call_id, None)
                yield self._finished(event)
            case Card(title, text):
                mask = self._session.app.mask
                yield _aside(fenced(mask(f"{title}\n\n{text}")))
            case Entry():
                yield from self.plan()
            case ModeChanged(mode):
                yield schema.CurrentModeUpdate(current_mode_id=mode)

    def replay(self, records: Iterable[Record]) -> Iterator[object]:
        for record in records:
            match record:
                case UserMessage(text, images):
                    yield schema.UserMessageChunk(content=as_block(text))
                    yield from (schema.UserMessageChunk(content=as_block(image)) for image in images)
                case AssistantMessage(parts):
                    for part in parts:
                        yield from self.live(self._as_streamed(part))
                case ToolResult():
                    yield from self.live(record)
        yield from self.plan()

    def plan(self) -> Iterator[schema.AgentPlanUpdate]:
        """The agent's checklist, if it has changed."""
        checklists = self._session.app.service(Checklists)
        items = tuple(checklists.items(self._session)) if checklists else ()
        if items != self._checklist:
            self._checklist = items
            entries = [
                schema.PlanEntry(content=item.text, priority="medium", status=_PLAN_STATUSES[item.status])
                for item in items
            ]
            yield schema.AgentPlanUpdate(entries=entries)

    def _started(self, call: ToolCall, summary: str) -> schema.ToolCallStart:
        tool = self._session.tools.get(call.name)
        return schema.ToolCallStart(
            tool_call_id=call.id,
            title=f"{call.name} {summary}".strip(),
            kind=_KINDS.get(tool.kind, "other") if tool else "other",
            status="pending",
            raw_input=call.arguments,
        )

    def _as_streamed(self, part: Text | Reasoning | ToolCall) -> Event:
        if isinstance(part, ToolCall):
            tool = self._session.tools.get(part.name)
            return ToolStarted(part, tool.summary(part.arguments) if tool else "")
        return TextDelta(part.text) if isinstance(part, Text) else ThinkingDelta(part.text)

    def _finished(self, result: ToolResult) -> schema.ToolCallProgress:
        content: list[Any] = [*diffs(result.diff, self._session.workspace.root), *map(as_content, result.images)]
        return schema.ToolCallProgress(
            tool_call_id=result.call_id,
            status="failed" if result.is_error else "completed",
            content=[*content, as_content(fenced(result.text))],
        )


def as_notice(text: str) -> schema.AgentMessageChunk:
    """Luxe's own words. The protocol has no place for them but the agent's message."""
    return _aside(fenced(text) if "\n" in text else printable(text))


def _aside(markdown: str) -> schema.AgentMessageChunk:
    return schema.AgentMessageChunk(content=as_block(f"\n\n{markdown}\n\n"))


def running(call_id: str, effects: Iterable[Effect]) -> schema.ToolCallProgress:
    """The locations let an editor follow the agent from file to file."""
    paths = dict.fromkeys(str(effect.path) for effect in effects if isinstance(effect, Read | Write))
    locations = [schema.ToolCallLocation(path=path) for path in paths]
    return schema.ToolCallProgress(tool_call_id=call_id, status="in_progress", locations=locations)
