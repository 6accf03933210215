"""The run's screen: its phases, their cards or the report, and a field that steers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.content import Content

from luxe_core import LuxeError, one_line
from luxe_core.runs import PhaseView, RunView

from ..errands import Errands
from ..keys import SCROLLING_KEYS
from ..listing import Bar
from ..page import Page
from ..paint import key_hints
from ..slash import every_command, parse_command
from . import WATCHING
from .desk import Desk
from .panes import MOST_PANES, Panes
from .phases import PhaseTable
from .remarks import Remarks
from .steering import Steering
from .wording import heading, invitation, is_done

if TYPE_CHECKING:
    from .following import Night

_ROWS_FOR_THE_REST, _FEWEST_TABLE_ROWS = 18, 3
_ORDERS = {"/pause": "pause", "/loop pause": "pause", "/stop": "stop", "/loop stop": "stop"}  # they act on this screen


class RunPage(Page[str]):
    """The screen of a run. It is dismissed with what was typed here for the conversation, if anything was."""

    AUTO_FOCUS = "Field"

    def __init__(self, night: Night, *, report: bool) -> None:
        super().__init__()
        self._night, self._ui, console = night, night.ui, night.ui.palette.console
        self._shows_report = report
        self._heading, self._hints, self._remarks = Bar(console), Bar(console), Remarks(console, night)
        self._table = PhaseTable(console, night.run, self._moved)
        self._panes = Panes(night.ui, night.runs)
        self._desk = Desk(night.ui, self._take_key, self._make_room_for_a_question)
        self._steering = Steering(night, self._desk, self._remarks.say, self._table.choose)
        # A failure is told here, since the conversation is out of sight.
        self._errands = Errands(lambda error: self._remarks.say(night.ui.luxe.report(error)))
        self._reported: object = None  # how the run stood when the report was read
        self._was_seen = False

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._table, self._panes, self._remarks, self._desk, self._hints)

    def on_mount(self) -> None:
        if _has_ended(self._night.run):  # asked only now, as the page hears of no change before it is mounted
            self._shows_report = True
        self._fit(self.app.size.width, self.app.size.height)
        if self._shows_report:
            self._choose_for_the_report()
        self._mark_seen()
        self._draw()

    def on_unmount(self) -> None:
        self._errands.cancel()

    def on_screen_suspend(self) -> None:
        self._table.keep_time(is_in_view=False)

    def on_screen_resume(self) -> None:
        self._table.keep_time(is_in_view=True)
        self.point_to_question(self._ui.activity.asking)  # it may have come while a diff was on top

    def on_resize(self, event: events.Resize) -> None:
        self._fit(*event.size)

    def _fit(self, columns: int, rows: int) -> None:
        self._table.most_rows = max(_FEWEST_TABLE_ROWS, min(rows - _ROWS_FOR_THE_REST, rows // 3))
        self._table.repaint()
        self._panes.arrange_for(columns, rows)
        self._draw_words()

    def _make_room_for_a_question(self, is_asking: bool) -> None:
        self._hints.display = not is_asking  # a question lists its own keys
        self._remarks.is_asking = is_asking
        self._remarks.repaint()

    # Drawing

    def take(self, before: RunView, newly_parked: Sequence[PhaseView]) -> None:
        """The run has changed."""
        run, steering = self._night.run, self._steering
        self._desk.withdraw_if_outdated()
        is_free = self.is_current and not self._desk.panel.pending and not self._desk.field.text
        if run.is_running and not before.is_running:
            self._shows_report, self._table.chosen_number = False, None
        elif before.is_running and not run.is_running:
            self._shows_report, self._was_seen = True, False
            if is_free:
                self._choose_for_the_report()
        if run.is_running != before.is_running:
            self._reported = None
            self._panes.report.clear()
        if steering.owes_a_start():
            self._errands.start(steering.go_on(again=True))
        elif newly_parked and is_free:
            self._errands.start(steering.answer(newly_parked[0]))
        self._draw()

    def _choose_for_the_report(self) -> None:
        """Choose the phase to look at first. An unfinished run may have none, and a message is then for all of it."""
        run = self._night.run
        worth_a_look = [phase for phase in run.phases if phase.needs_attention]
        if run.state == "finished":
            worth_a_look += run.phases
        self._table.chosen_number = worth_a_look[0].number if worth_a_look else None

    def _moved(self) -> None:
        self._panes.report.go_to(self._table.chosen)
        self._draw()

    def _draw(self) -> None:
        run = self._night.run
        self._table.show(run, self._night.heard_at)
        self._table.keep_time(is_in_view=self.is_active)
        self._remarks.repaint()
        self._panes.show_phases([] if self._shows_report else self._phases_to_show())
        run_stands_at = (run.state, run.why, [phase.status for phase in run.phases])
        if self._panes.report.display and run_stands_at != self._reported:
            self._reported = run_stands_at
            self._errands.start(self._read_the_report())
        self._draw_words()

    async def _read_the_report(self) -> None:
        asked_for = self._reported
        sections = await self._night.runs.report()
        if asked_for is self._reported:  # else a newer one is being read
            self._panes.report.fill(sections)

    def _phases_to_show(self) -> Sequence[PhaseView]:
        """Between two phases the last stays, so that the screen does not blink."""
        phases = self._night.run.phases
        if chosen := self._table.chosen:
            return [chosen]
        at_work = [phase for phase in phases if phase.status == "working"]
        on_screen = [phase for phase in phases if phase.number in self._panes.phase_numbers]
        still_open = [phase for phase in phases if phase.status in ("waiting", "parked")]
        return at_work[:MOST_PANES] or on_screen or still_open[:1] or phases[-1:]

    def _draw_words(self) -> None:
        run, field = self._night.run, self._desk.field
        self._heading.say(*heading(run, self.app.size.width))
        phase = self._addressee
        field.border_title = Content(f"phase {one_line(phase.label)}" if phase else "loop")
        field.placeholder = Content(invitation(run, phase))
        self._hints.say(Text(" ") + key_hints(self._keys()))

    @property
    def _addressee(self) -> PhaseView | None:
        """The phase that a message typed now is for. None is the whole run."""
        phase = self._table.chosen
        return phase if phase and not is_done(phase) else None

    def _keys(self) -> dict[str, str]:
        run, phase = self._night.run, self._table.chosen
        keys = {"↑↓": "phase"}
        if phase:
            keys["enter"] = "answer" if phase.status == "parked" else "diff"
        if phase and run.is_running:
            keys["←"] = "all"
        if self.app.size.width >= 100 and any(one.needs_attention for one in run.phases):
            keys["→"] = "next to need you"
        keys["tab"] = "cards" if self._shows_report else "report"
        if run.is_running:
            keys["ctrl+p"] = "pause, stop"
        elif run.state != "finished":
            keys["ctrl+p"] = "start" if run.state == "new" else "go on"
        return keys | ({"ctrl+c": "leave"} if self._is_watching else {"esc": "back"})

    # Keys

    @property
    def _is_watching(self) -> bool:
        return bool(self._ui.luxe.flags.get(WATCHING))

    def _mark_seen(self) -> None:
        """A run that ends on this screen may do so at night, so that is seen only with the next key."""
        if not self._was_seen and not self._night.run.is_running:
            self._was_seen = True
            self._night.runs.mark_seen()

    def on_key(self, event: events.Key) -> None:
        """The keys that a question has no use for."""
        self._mark_seen()
        if self._scroll(event.key):
            event.stop()

    def _take_key(self, key: str) -> bool:
        self._mark_seen()
        self._remarks.say("")
        field, is_asking = self._desk.field, self._desk.panel.pending is not None
        match key:
            case "escape" | "ctrl+l":
                self.action_leave()
            case "ctrl+c" | "ctrl+d" if self._is_watching and not field.text:
                self._ui.exit()
            case "ctrl+c" if field.text:
                field.put("")
            case "ctrl+c":
                self.action_leave()
            case "enter":
                self._enter()
            case "up" if "\n" not in field.text:
                self._table.step(-1)
            case "down" if "\n" not in field.text:
                self._table.step(1)
            case "left" if not field.text:
                self._table.choose(None)
            case "right" if not field.text:
                self._table.step_to_attention()
            case "tab":
                self._shows_report, self._reported = not self._shows_report, None
                self._draw()
            case "ctrl+p" if not is_asking:
                self._errands.start(self._steering.control())
            case _:
                return self._scroll(key)
        return True

    def _scroll(self, key: str) -> bool:
        if key == "ctrl+o":
            self._panes.toggle_details()
            return True
        if not self._desk.scroll_question(key):
            for pane in self._panes.shown:
                pane.scroll_by_key(key)
        return key in SCROLLING_KEYS

    def action_leave(self) -> None:
        """A question is closed first. A draft is taken along, so that it is not lost."""
        if pending := self._desk.panel.pending:
            pending.give(None)
        elif self.is_current:
            self._ui.give_back(self._desk.field.text)
            self.dismiss(None)

    def _enter(self) -> None:
        text, phase = self._desk.field.text.strip(), self._table.chosen
        self._desk.field.put("")
        if self._desk.typed_answer:
            self._desk.typed_answer.take(text)
        elif text:
            self._errands.start(self._send(text))
        elif phase and phase.status == "parked":
            self._errands.start(self._steering.answer(phase))
        elif phase:
            self._errands.start(self._steering.show_changes(phase))

    async def _send(self, text: str) -> None:
        name, argument = parse_command(text)
        try:
            if order := _ORDERS.get(" ".join(text.lower().split())):
                await self._night.command(order)
            elif name in every_command(self._ui.luxe) or text.startswith("!") or self._night.run.state == "finished":
                self.dismiss(text)
            elif name and not argument:
                raise LuxeError(f"There is no /{name}.")
            elif not await self._steering.send(text, self._addressee):
                self.dismiss(text)
        except LuxeError:
            if text not in self._night.run.unread:
                self._desk.field.put(text)
            raise


def _has_ended(run: RunView) -> bool:
    return not run.is_running and run.state != "new"
