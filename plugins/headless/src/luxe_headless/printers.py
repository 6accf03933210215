"""How a headless run is printed: as text for a person, or as JSON lines for a program."""

import json
import sys
from contextlib import suppress
from textwrap import indent

from luxe_core import (
    Answered,
    AssistantMessage,
    CallDelta,
    Card,
    Event,
    Handoff,
    Json,
    Notice,
    Retrying,
    Session,
    ToolResult,
    ToolStarted,
    TurnEnded,
    one_line,
    printable,
    unstructure,
)


class TextPrinter:
    """Prints activity to stderr, and only the last reply to stdout."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def print_event(self, event: Event) -> None:
        if line := _activity_line(event):
            print_aside(self._session.app.mask(line))

    def print_result(self, end: TurnEnded) -> None:
        if end.text and end.reason not in ("error", "cancelled"):
            print(printable(self._session.app.mask(end.text)))


class JsonPrinter:
    """Prints each event as a line of JSON, and then one line for the result."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def print_event(self, event: Event) -> None:
        if isinstance(event, CallDelta):  # the whole call follows, in the reply
            return
        try:
            print(self._as_line(unstructure(event)), flush=True)
        except BrokenPipeError:
            self._session.cancel()  # nobody is listening any more

    def print_result(self, end: TurnEnded) -> None:
        session = self._session
        by_model = {name: {**unstructure(spent.usage), "cost": spent.cost} for name, spent in session.ledger.items()}
        totals = {"type": "result", "session": session.id, "usage": session.usage(), "models": by_model}
        print(self._as_line(unstructure(end) | totals))

    def _as_line(self, data: Json) -> str:
        return self._session.app.mask(json.dumps(data))


def print_aside(text: str) -> None:
    """Print to stderr. If that has been closed, the run goes on."""
    with suppress(OSError):
        print(printable(text), file=sys.stderr)


def _activity_line(event: Event) -> str | None:
    match event:
        case AssistantMessage() if event.calls:
            return event.text.strip()
        case ToolStarted(call, summary):
            return f"  {one_line(call.name)} {summary}".rstrip()
        case Answered(question, answer):
            taken = ", ".join(answer) or "no answer"
            return "    " + one_line(f"{question.question} Took: {taken}", 300)
        case ToolResult(refused=True):
            return f"    {one_line(event.text, 300)}"
        case ToolResult(is_error=True):
            last_line = event.text.rstrip().split("\n")[-1]
            return f"    {one_line(last_line, 200)}"
        case Retrying():
            return f"  {event}"
        case Notice(text, is_result=False):
            return text
        case Handoff(resume=str(session_id)):
            return f"To go on in that session, pass --resume {session_id}."
        case Card(title, text):
            return f"{one_line(title, 300)}\n{indent(text, '  ')}".rstrip()
    return None
