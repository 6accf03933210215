"""The table of phases. A long plan shows the rows around the chosen phase, or around the work."""

import time
from collections.abc import Callable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text
from textual import events
from textual.timer import Timer

from luxe_core import dollars, duration, one_line
from luxe_core.runs import PhaseView, RunView

from ..paint import Line, Painted, Painter
from .wording import phase_state

_LABEL_CELLS, _STATE_CELLS, _TIME_CELLS, _COST_CELLS = 8, 10, 6, 7
_TITLE_STYLES = {"muted": "muted", "accent": "bold"}  # by the ink of the phase's state


class PhaseTable(Painted):
    """Each phase's state, evidence, time and cost. `on_choose` hears of each move of the user's."""

    DEFAULT_CSS = "PhaseTable { padding: 0 1; }"

    def __init__(self, console: Console, run: RunView, on_choose: Callable[[], None]) -> None:
        super().__init__(console)
        self.run, self._on_choose = run, on_choose
        self.chosen_number: int | None = None
        self.most_rows = 5
        self._heard_at = time.monotonic()
        self._tick: Timer | None = None

    def show(self, run: RunView, heard_at: float) -> None:
        self.run, self._heard_at = run, heard_at
        self.repaint()

    def keep_time(self, *, is_in_view: bool) -> None:
        """A clock that stands still reads as a hang. With no phase at work, or out of sight, there is no timer."""
        is_needed = is_in_view and any(map(self._is_at_work, self.run.phases))
        if is_needed and not self._tick:
            self._tick = self.set_interval(1, self.repaint)
        elif self._tick and not is_needed:
            self._tick.stop()
            self._tick = None

    def _is_at_work(self, phase: PhaseView) -> bool:
        return self.run.is_running and phase.status == "working"

    @property
    def chosen(self) -> PhaseView | None:
        return next((phase for phase in self.run.phases if phase.number == self.chosen_number), None)

    @property
    def _index(self) -> int:
        """The chosen phase's, or else that of the first which is at work or still open."""
        phases = self.run.phases
        at_work = (phase for phase in phases if phase.status == "working")
        still_open = (phase for phase in phases if phase.status in ("waiting", "parked"))
        phase = self.chosen or next(at_work, None) or next(still_open, None)
        return phases.index(phase) if phase else 0

    def choose(self, phase: PhaseView | None) -> None:
        self.chosen_number = phase.number if phase else None
        self.repaint()
        self._on_choose()

    def step(self, by: int) -> None:
        if phases := self.run.phases:
            index = self._index + by if self.chosen else self._index
            self.choose(phases[max(0, min(index, len(phases) - 1))])

    def step_to_attention(self) -> None:
        needy = [phase for phase in self.run.phases if phase.needs_attention]
        later = [phase for phase in needy if self.chosen_number is not None and phase.number > self.chosen_number]
        if needy:
            self.choose((later or needy)[0])

    @property
    def _window(self) -> range:
        count = len(self.run.phases)
        if count <= self.most_rows:
            return range(count)
        rows = self.most_rows - 1  # the last says what is left out
        above = rows // 2 if self.chosen else max(0, (rows - 4) // 2)
        first = max(0, min(self._index - above, count - rows))
        return range(first, first + rows)

    def paint(self, painter: Painter) -> list[Line]:
        phases, window = self.run.phases, self._window
        label_cells = min(_LABEL_CELLS, max((cell_len(phase.label) for phase in phases), default=0))
        longest_title = max((cell_len(phase.title) for phase in phases), default=0)
        title_cells = min(longest_title, painter.width * 3 // 10)
        lines = [self._row(painter, phases[index], label_cells, title_cells) for index in window]
        hidden = {"↑": window.start, "↓": len(phases) - window.stop}
        if words := "  ".join(f"{arrow} {count} more" for arrow, count in hidden.items() if count):
            lines.append(painter.row(Text(f"    {words}", "muted")))
        return lines

    def _row(self, painter: Painter, phase: PhaseView, label_cells: int, title_cells: int) -> Line:
        mark, state, ink = phase_state(phase, is_running=self.run.is_running)
        left = Text.assemble(
            (f"{mark} ", ink),
            (f"{one_line(phase.label, label_cells):>{label_cells}} ", "muted"),
            _fitted(phase.title, title_cells, _TITLE_STYLES.get(ink, "")),
            (f"  {state:<{_STATE_CELLS}}  ", ink),
            (one_line(phase.evidence, 200), "muted"),
        )
        seconds = phase.seconds + (time.monotonic() - self._heard_at if self._is_at_work(phase) else 0)
        figures = f"{duration(seconds) if seconds else '':>{_TIME_CELLS}}"
        if any(one.cost for one in self.run.phases):
            figures += f" {dollars(phase.cost) if phase.cost else '':>{_COST_CELLS}}"
        return painter.list_row(left, Text(figures, "muted"), is_current=phase.number == self.chosen_number)

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._window):
            phase = self.run.phases[self._window[event.y]]
            self.choose(None if phase is self.chosen else phase)

    def on_mouse_scroll_up(self) -> None:
        self.step(-1)

    def on_mouse_scroll_down(self) -> None:
        self.step(1)


def _fitted(words: str, cells: int, style: str) -> Text:
    text = Text(one_line(words, 200), style)
    text.truncate(cells, overflow="ellipsis", pad=True)
    return text
