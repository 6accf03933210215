"""The card for a tool call: what it was asked, its live output, and its result."""

import json
import re

from rich.text import Text

from luxe_core import ToolCall, ToolKind, ToolResult, one_line, plural, printable

from ..code import highlight
from ..diff_rows import DiffRow, diff_rows, is_diff, paint_diff, tally
from ..paint import Line, Painter, styled
from .base import Folding, left_out

_DIFF_LINES, _OUTPUT_LINES, _COMMAND_LINES = 16, 5, 4
_WORTH_FOLDING_LINES = 3
_LIVE_CHARS = 20_000
_COMPASS = "🧭"
_OVERDRAWN = r"(?m)^.*\r(?=[^\r\n])|\r"  # a progress bar draws over its line, and only its last state counts


def _as_shown(output: str) -> str:
    """Without colour codes and a progress bar's earlier states, which live output has and a result may not."""
    return printable(re.sub(_OVERDRAWN, "", output))


class ToolCard(Folding):
    """One call, shown in the way that suits its tool's kind."""

    stacks = True

    def __init__(self, call: ToolCall, kind: ToolKind, summary: str) -> None:
        self._call, self._kind, self._summary = call, kind, summary
        self.diff: list[DiffRow] = []
        self._result: ToolResult | None = None
        self._preview = ""
        self._live = ""

    @property
    def command(self) -> str:
        """The shell command, for a tool that runs programs and takes one as its main argument."""
        command = self._call.arguments.get("command")
        if self._kind != "execute" or not isinstance(command, str):
            return ""
        is_main_argument = self._summary == one_line(command) or len(self._text_arguments) == 1
        return command if is_main_argument else ""

    @property
    def refused_command(self) -> str:
        return self.command if self._result and self._result.refused else ""

    @property
    def _text_arguments(self) -> list[str]:
        return [value for value in self._call.arguments.values() if isinstance(value, str)]

    @property
    def _task(self) -> str:
        """What a sub-agent was asked to do, whatever its tool calls that argument."""
        return max(self._text_arguments, key=len, default="")

    def set_preview(self, preview: str) -> None:
        """Show this, whole, while the call waits for approval."""
        self._preview = preview
        self.changed()

    def append(self, text: str) -> None:
        self._live = (self._live + text)[-_LIVE_CHARS:]
        self.changed()

    def finish(self, result: ToolResult) -> None:
        # The result of a call that was stopped lacks what it had printed.
        lacks_output = result.is_error and _as_shown(self._live).strip()[-20:] not in _as_shown(result.text)
        self._live = f"{self._live.rstrip()}\n" if lacks_output else ""
        self._result = result
        self.diff = list(diff_rows(result.diff)) if result.diff else []
        self.changed()

    def searchable(self, painter: Painter) -> str:
        title = self.command or f"{self._call.name} {self._summary}"
        if self._kind == "delegate":
            title = self._task
        if self.diff:
            return "\n".join([title, *(row.text for row in self.diff)])
        return f"{title}\n{self._live}{self._result.text if self._result else ''}"

    def paint(self, painter: Painter) -> list[Line]:
        if self.diff or is_diff(self._preview):
            return self._title(painter) + painter.indent(self._diff(painter.inset(2)), "  ")
        bar = Text("  │ ", "faint")
        return self._title(painter) + painter.indent(self._body(painter.inset(4)), bar, bar)

    def _mark(self) -> Text:
        if not self._result:
            return Text("○ ", "accent")
        if self._result.refused:
            return Text("⊘ ", "error")
        return Text("✗ ", "error") if self._result.is_error else Text("● ", "ok")

    def _title(self, painter: Painter) -> list[Line]:
        if self.command:
            inner = painter.inset(4)
            lines = inner.verbatim(highlight(self.command, "bash"))
            if not (self.is_open or self._preview):
                lines = lines[:_COMMAND_LINES] + left_out(inner, len(lines) - _COMMAND_LINES)
            return painter.indent(lines, self._mark() + Text("$ ", "bold"))
        if self._kind == "delegate":
            task = self._task if self.is_open else one_line(self._task, 200)
            return painter.marked(self._mark() + f"{_COMPASS} ", styled(task))
        name = Text(one_line(self._call.name), "bold")
        return [painter.row(Text.assemble(self._mark(), name, " ", self._summary, "  ", self._extent()))]

    def _extent(self) -> Text:
        """How many lines the call changed, or gave."""
        if self.diff:
            signs = [row.sign for row in self.diff]
            return tally(signs.count("+"), signs.count("-"))
        if self._result and not self._result.is_error and "\n" in self._result.text:
            return Text(plural(self._result.text.count("\n") + 1, "line"), "muted")
        return Text()

    def _diff(self, painter: Painter) -> list[Line]:
        rows = self.diff or list(diff_rows(self._preview))
        is_long = len(rows) >= _DIFF_LINES + _WORTH_FOLDING_LINES
        shown = rows[:_DIFF_LINES] if is_long and not (self.is_open or self._preview) else rows
        return paint_diff(painter, shown) + left_out(painter, len(rows) - len(shown))

    def _body(self, painter: Painter) -> list[Line]:
        result = self._result
        if self._preview:
            return painter.verbatim(styled(self._preview)) if self._preview != self.command else []
        if result and result.refused:
            lines = painter.prose(styled(result.text.strip(), "error"))
            if self.command:
                lines.append(painter.row(Text("alt+r puts it in the composer, for you to run", "muted")))
            return lines
        output = re.sub(_OVERDRAWN, "", self._live + (result.text if result else "")).strip("\n")
        if self.is_open:
            return self._arguments(painter) + self._output(painter, output)
        went_well = result and not result.is_error
        if not output or (went_well and self._kind not in ("execute", "delegate")):
            return []
        return self._glimpse(painter, output.split("\n"))

    def _arguments(self, painter: Painter) -> list[Line]:
        if len(self._call.arguments) < 2 or self.command:
            return []
        return painter.verbatim(highlight(json.dumps(self._call.arguments, ensure_ascii=False), "json"))

    def _output(self, painter: Painter, text: str) -> list[Line]:
        wrap = painter.verbatim if self._kind == "execute" else painter.prose
        return wrap(styled(text, "muted"))

    def _glimpse(self, painter: Painter, rows: list[str]) -> list[Line]:
        """The end of a command's output, where its verdict is, and the start of anything else."""
        from_end = not self._result or self._kind == "execute"
        kept = rows[-_OUTPUT_LINES:] if from_end else rows[:_OUTPUT_LINES]
        room = _OUTPUT_LINES * painter.width
        lines = self._output(painter, "\n".join(row[:room] for row in kept))
        more = left_out(painter, len(rows) - len(kept) + max(0, len(lines) - _OUTPUT_LINES))
        return more + lines[-_OUTPUT_LINES:] if from_end else lines[:_OUTPUT_LINES] + more
