"""A session's events, turned into cards and the dock's lists."""

import re
import time
from collections import Counter
from collections.abc import Iterable

import luxe_core
from luxe_core import (
    Answered,
    AssistantMessage,
    CallDelta,
    Checklists,
    Compacted,
    Entry,
    Event,
    Note,
    Notice,
    Reasoning,
    Record,
    Retrying,
    Session,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolKind,
    ToolOutput,
    ToolResult,
    ToolStarted,
    TurnEnded,
    UserMessage,
    one_line,
)

from .cards import (
    AnswerCard,
    Card,
    ChecklistCard,
    Folding,
    NoticeCard,
    PluginCard,
    ReplyCard,
    ThinkingCard,
    ToolCard,
    UserCard,
)
from .checklist import Checklist
from .diff_rows import count_changes
from .own_command import recognise

_HEAD_CHARS = 300
_FIRST_ARGUMENT = r'\s*\{\s*"\w+"\s*:\s*"([^"\\]+)"'


class ArrivingCall:
    """A tool call whose arguments the model is still writing."""

    def __init__(self, name: str) -> None:
        self.name, self.size, self._head = name, 0, ""

    def append(self, text: str) -> None:
        self.size += len(text)
        self._head = (self._head + text)[:_HEAD_CHARS]

    @property
    def title(self) -> str:
        """The tool, and its first argument if that is short, as a path is."""
        first = re.match(_FIRST_ARGUMENT, self._head)
        return f"{self.name} {first[1]}" if first else self.name


class Feed:
    """One session's conversation, as the app shows it."""

    def __init__(self, session: Session, *, shows_checklist: bool = True) -> None:
        self.cards: list[Card] = []
        self.checklist: Checklist = ()
        self.current_step = ""  # the checklist's item in hand, if this turn has set it
        self.files: dict[str, Counter[str]] = {}  # each changed file's `+` and `-` lines
        self.running: dict[str, ToolCard] = {}  # by the call's id
        self.arriving: ArrivingCall | None = None
        self.retry_at = 0.0  # on the monotonic clock
        self._session, self._mask = session, session.app.mask
        self._checklists = session.app.service(Checklists) if shows_checklist else None
        self._all_open = False
        self._checklist_card: ChecklistCard | None = None
        self._open_calls: dict[str, ToolCall] = {}  # the last reply's, until their results or answers are shown
        self._streaming: dict[type, ThinkingCard | ReplyCard] = {}

    def add(self, card: Card) -> None:
        if self._all_open and isinstance(card, Folding):
            card.set_open(True)
        self.cards.append(card)

    def toggle_all(self) -> None:
        self._all_open = not self._all_open
        for card in self.cards:
            if isinstance(card, Folding):
                card.set_open(self._all_open)

    def last_refused_command(self, *, in_latest_turn: bool = False) -> str:
        for card in reversed(self.cards):
            if isinstance(card, ToolCard) and card.refused_command:
                return card.refused_command
            if in_latest_turn and isinstance(card, UserCard):
                break
        return ""

    def replay(self, records: Iterable[Record]) -> None:
        """Show a resumed session's past. Only the checklist's latest state is known, so that comes last."""
        for record in records:
            if not isinstance(record, Entry):
                self.take(record)
        self._read_checklist()
        self.current_step = ""

    def take(self, event: Event) -> None:
        if isinstance(event, AssistantMessage | Retrying | TurnEnded):
            self.arriving = None
        match event:
            case TextDelta(text):
                self._stream(ReplyCard).append(text)
            case ThinkingDelta(text):
                self._stream(ThinkingCard).append(text)
            case CallDelta(name, text):
                # Inside a JSON string a quote is escaped, so only another call's arguments begin like this.
                if not self.arriving or self.arriving.name != name or text.startswith('{"'):
                    self.arriving = ArrivingCall(name)
                self.arriving.append(text)
            case AssistantMessage():
                self._show_reply(event)
            case UserMessage(text, images):
                self.add(recognise(text) or UserCard(text, len(images)))
            case Note(steering=str(text)):
                self.add(UserCard(text))
            case ToolStarted(call, summary) if self._has_own_card(call):
                self.running[call.id] = self._add_tool_card(call, summary)
            case ToolOutput(call_id, text) if call_id in self.running:
                self.running[call_id].append(text)
            case ToolResult():
                self._show_result(event)
            case Answered(question, answer):
                self._open_calls = {key: call for key, call in self._open_calls.items() if self._kind(call) != "ask"}
                self.add(AnswerCard(one_line(question.question, 200), ", ".join(answer)))
            case Entry():
                self._read_checklist()
            case TurnEnded():
                self._end_turn(event)
            case _:
                self._show_remark(event)

    def _show_remark(self, event: Event) -> None:
        match event:
            case Retrying(_, seconds):
                self._drop_streaming()
                self.retry_at = time.monotonic() + seconds
                self.add(NoticeCard(str(event), "↻", "literal"))
            case Notice(text, "warning"):
                self.add(NoticeCard(text, "!", "literal"))
            case Notice(text):
                self.add(NoticeCard(text, ink="none"))
            case luxe_core.Card(title, text, tone):
                self.add(PluginCard(self._mask(str(title)), self._mask(str(text)), tone))
            case Compacted():
                self.add(NoticeCard("The conversation so far was summarised, to make room."))

    def _end_turn(self, end: TurnEnded) -> None:
        self.retry_at, self.current_step = 0.0, ""
        for card in self._streaming.values():
            card.finish(card.text)
        self._streaming.clear()
        if end.detail and end.reason == "error":
            self.add(NoticeCard(end.detail, "✗", "error"))
        elif end.detail:
            self.add(NoticeCard(end.detail, "■", "muted"))

    # Replies

    def _stream(self, kind: type[ThinkingCard | ReplyCard]) -> ThinkingCard | ReplyCard:
        if kind not in self._streaming:
            self._streaming[kind] = kind()
            self.add(self._streaming[kind])
        return self._streaming[kind]

    def _drop_streaming(self) -> None:
        for card in self._streaming.values():
            self.cards.remove(card)
        self._streaming.clear()

    def _show_reply(self, reply: AssistantMessage) -> None:
        """The message replaces what was streamed, which may have held a tool call written as text."""
        thinking = "\n\n".join(part.text for part in reply.parts if isinstance(part, Reasoning))
        for kind, text in ((ThinkingCard, thinking), (ReplyCard, reply.text)):
            if text.strip():
                self._stream(kind).finish(text)
                del self._streaming[kind]
        self._drop_streaming()
        self._open_calls = {call.id: call for call in reply.calls}

    # Tool calls

    def _kind(self, call: ToolCall) -> ToolKind:
        tool = self._session.tools.get(call.name)
        return tool.kind if tool else "other"

    def _has_own_card(self, call: ToolCall) -> bool:
        """A question is shown by its answer, and a change to the checklist by the list."""
        if self._kind(call) == "track":
            return self._checklists is None
        return self._kind(call) != "ask"

    def _summary(self, call: ToolCall) -> str:
        tool = self._session.tools.get(call.name)
        return self._mask(tool.summary(call.arguments)) if tool else ""

    def _add_tool_card(self, call: ToolCall, summary: str) -> ToolCard:
        masked = {key: self._mask(value) if isinstance(value, str) else value for key, value in call.arguments.items()}
        card = ToolCard(ToolCall(call.id, call.name, masked), self._kind(call), summary)
        self.add(card)
        return card

    def _show_result(self, result: ToolResult) -> None:
        call = self._open_calls.pop(result.call_id, None)
        card = self.running.pop(result.call_id, None)
        if call and not card:  # it is being replayed, or has had no card so far
            if result.is_error or self._has_own_card(call):
                card = self._add_tool_card(call, self._summary(call))
            elif self._kind(call) == "ask":
                asked = self._summary(call) or self._mask("\n".join(_first_texts(call.arguments)))
                self.add(AnswerCard(asked, result.text))
        if card:
            card.finish(result)
            for path, signs in count_changes(card.diff).items():
                self.files.setdefault(path, Counter()).update(signs)

    def _read_checklist(self) -> None:
        checklist = tuple(self._checklists.items(self._session)) if self._checklists else ()
        if checklist == self.checklist:
            return
        if self._checklist_card:
            self._checklist_card.set_open(self._all_open)
        self.checklist, self._checklist_card = checklist, ChecklistCard(checklist)
        self.current_step = next((item.text for item in checklist if item.status == "doing"), "")
        self.add(self._checklist_card)


def _first_texts(value: object) -> list[str]:
    """What a call asked, whatever the shape of its arguments: the first text of each item in a list."""
    match value:
        case str():
            return [one_line(value, 200)]
        case list():
            return [text for item in value for text in _first_texts(item)]
        case dict():
            return next(filter(None, map(_first_texts, value.values())), [])
    return []
