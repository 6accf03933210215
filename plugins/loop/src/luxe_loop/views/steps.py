"""What a run prints: a banner and timed step lines, or one JSON object a line."""

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import click

from luxe_core import (
    App,
    Compacted,
    Event,
    Json,
    Notice,
    Retrying,
    ToolResult,
    ToolStarted,
    duration,
    one_line,
    printable,
    unstructure,
)

from ..phrasing import titled
from ..records import events
from ..records.events import LoopEvent
from ..records.log import as_json
from .banner import banner_lines
from .wording import phases_named, spend_block

LINE_CHARS = 400
_MOST_FINDINGS, _FINDING_LINES = 10, 7
_FAILURES = (1, 2)  # the exit codes whose reason goes to stderr too
_ENDING_COLOURS = {0: "green", 3: "yellow"}  # by exit code


class Line(NamedTuple):
    """One step. A `minor` one is a detail of the last, and is indented."""

    text: str
    minor: bool = False
    colour: str | None = None  # click's name for it, used on a terminal


def step_lines(event: LoopEvent) -> Iterator[Line]:
    phase = f"phase {event.label}"
    match event:
        case events.PhaseStarted(title):
            yield Line(titled(f"working on {phase}", title), colour="cyan")
        case events.AgentActed(ToolResult(is_error=True, refused=False) as result):
            last_line = result.text.strip().rpartition("\n")[2]  # where a command's exit code is
            yield Line(f"✗ {result.name} failed: {last_line.strip('[]')}", minor=True, colour="red")
        case events.AgentActed(ToolResult(refused=True) as result):
            yield Line(result.text, minor=True, colour="red")
        case events.AgentActed(inner) if text := _activity(inner, event.at):
            yield Line(text, minor=True)
        case events.AnsweredByDefault(text):
            yield Line(text, minor=True)
        case events.PhaseClaimed():
            yield Line(f"{phase} claimed complete{' — running the gate' if event.has_gates else ''}")
        case events.Remark(text, minor, findings):
            yield Line(text, minor, "yellow" if findings else None)
            yield from finding_lines(findings)
        case events.MergeConflicted(files):
            yield Line(
                f"{phase} conflicts with accepted work in {', '.join(files)} — back to its agent", colour="yellow"
            )
        case events.PhaseEscalated(reason, model):
            yield Line(f"{phase} starts again on {model}: {reason}", colour="yellow")
        case events.PhaseParked():
            yield Line(f"{phase} parked: {event.reason}", colour="yellow")
            if event.holds_up:
                yield Line(f"it holds up {phases_named(event.holds_up)}", minor=True)
        case events.PhaseAccepted():
            yield from _acceptance_lines(event)
        case events.RunEnded():
            yield Line(event.why, colour=_ENDING_COLOURS.get(event.exit_code, "red"))


def _activity(event: Event, at: float) -> str | None:
    match event:
        case ToolStarted(call, summary) if not call.name.startswith("phase_"):
            return f"{call.name} {summary}"
        case Retrying(reason, seconds):
            wake = time.strftime("%H:%M:%S", time.localtime(at + seconds))
            return f"waiting {duration(max(1, seconds))}, until {wake}, to try again: {reason}"
        case Compacted():
            return "compacted the context"
        case Notice(text):
            return text
    return None


def finding_lines(findings: Sequence[str]) -> Iterator[Line]:
    for finding in findings[:_MOST_FINDINGS]:
        lines = [line for line in finding.splitlines() if line.strip(" \t|^~")]  # those only point
        if len(lines) > _FINDING_LINES:  # the last line stays, as it often names the cause
            lines = [*lines[: _FINDING_LINES - 2], "… `luxe loop report` has the rest", lines[-1]]
        yield from (Line(line, minor=True) for line in lines)


def _acceptance_lines(event: events.PhaseAccepted) -> Iterator[Line]:
    following = f" — now on phase {event.next_label}" if event.next_label else ""
    caveat = "" if event.checked else " (unverified: taken on the agent's word)"
    yield Line(f"phase {event.label} accepted{following}{caveat}", colour="yellow" if event.attention else "green")
    if event.commit is not None:
        yield Line(f"committed {event.commit[:7]}" if event.commit else "nothing to commit", minor=True)
    unexplained = [name for name in event.left_out if not any(name in sentence for sentence in event.attention)]
    if unexplained:
        yield Line(f"left out of the commit: {', '.join(unexplained)}", minor=True)
    for text in event.attention:
        yield from finding_lines([f"needs attention: {text}"])


class Steps:
    """Prints each event of a run that it is called with."""

    def __init__(self, app: App, *, quiet: bool = False) -> None:
        self._mask, self._quiet = app.mask, quiet
        self._as_json = app.options.format == "json"
        self._started_at: float | None = None
        self._side_by_side = False
        wants_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._has_colour = wants_colour and not self._as_json and sys.stdout.isatty()

    def __call__(self, event: LoopEvent) -> None:
        if isinstance(event, events.RunEnded) and self._started_at is None:
            self._show_end_without_start(event)
            return
        self._started_at = self._started_at or event.at
        if isinstance(event, events.RunStarted):
            self._side_by_side = event.setup.jobs > 1
            text = "\n".join(banner_lines(event.setup))
            self._print(f"{text}\n", {"type": "banner", "text": text, "setup": unstructure(event.setup)})
        elif not self._quiet:
            self._show_steps(event, event.at - self._started_at)
        if isinstance(event, events.RunEnded):
            self._show_end(event)

    def _show_steps(self, event: LoopEvent, seconds: float) -> None:
        if self._as_json and isinstance(event, events.AgentActed):
            self._print("", {**unstructure(event.event), "phase": event.phase})
            return
        for index, line in enumerate(step_lines(event)):
            text = one_line(self._mask(line.text), LINE_CHARS)
            data = {"type": "step", "seconds": round(seconds, 1), "text": text, "phase": event.phase}
            if self._as_json and index == 0:
                data["event"] = as_json(event)
            indent = "  " if line.minor else ""
            whose = f"[{event.label}] " if self._side_by_side and event.label else ""
            clock, words = f"{duration(seconds):>9}", f"{indent}{whose}{text}"
            if self._has_colour:
                coloured = click.style(words, fg=line.colour, bold=(bool(line.colour) and not line.minor) or None)
                _write(f"{click.style(clock, dim=True)}  {coloured}")
            else:
                self._print(f"{clock}  {words}", data)

    def _show_end(self, event: events.RunEnded) -> None:
        if self._as_json or not self._quiet:
            self._print("\n".join(["", *spend_block(event.spend), f"  Next: {event.next}"]), _result(event))
        if event.exit_code and (self._quiet or event.exit_code in _FAILURES):
            with suppress(OSError):
                print(f"luxe: {one_line(self._mask(event.why), LINE_CHARS)}", file=sys.stderr)

    def _show_end_without_start(self, event: events.RunEnded) -> None:
        """There was nothing to do, as the plan is finished or the loop is paused."""
        self._print(event.why, _result(event))

    def _print(self, text: str, data: Json) -> None:
        _write(self._mask(json.dumps(data) if self._as_json else printable(text)))


def _write(line: str) -> None:
    with suppress(OSError):  # the terminal may be gone, and the run goes on
        print(line, flush=True)


def _result(event: events.RunEnded) -> Json:
    return {
        "type": "result",
        "text": event.why,
        "session": event.session,
        "usage": event.usage,
        "phase": event.phase,
        "finished": event.outcome == "finished",
        "outcome": event.outcome,
        "next": event.next,
    }
