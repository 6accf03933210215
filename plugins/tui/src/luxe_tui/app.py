"""The app: its parts, how they show the conversation, and what it does for its features.

Its keys are in `controls.py`, and `routing.py` decides where what the user sends goes.
"""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen

from luxe_core import (
    PICK_SESSION,
    App,
    CallDelta,
    Event,
    Notice,
    TextDelta,
    ThinkingDelta,
    ToolOutput,
    in_thread,
    one_line,
    plural,
)

from . import AppSettings
from .activity import Activity
from .asking import Person
from .branch import Branch
from .cards import UserCard
from .completion import Completer
from .composer import Composer
from .controls import Controls
from .conversation import Conversation
from .diff_rows import is_diff
from .dock import Dock
from .errands import Errands
from .extensions import Extensions
from .features import FEATURES, KEYS
from .frame import Frame
from .host import Host
from .keys import SUSPEND_KEY, TAKEN_KEYS
from .menu import Choices, Item, Menu
from .modes import PlanningToggle
from .page import Page
from .palette import TONES, Palette, tone
from .panel import Panel, Pending
from .recall import Recall
from .routing import Router
from .slash import is_command
from .status import StatusLine
from .terminal import DOCK_FROM_COLUMNS, Heard
from .transcript import Transcript

T = TypeVar("T")

LONG_TURN_SECS = 20
_SHORT_BELOW_ROWS = 32


class LuxeApp(Host):
    """The terminal app, and its conversation's `View`. Call `open` before running it."""

    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(SUSPEND_KEY, "suspend_process", priority=True)]
    AUTO_FOCUS = "Composer"
    VERTICAL_BREAKPOINTS = [(0, "-short"), (_SHORT_BELOW_ROWS, "-tall")]  # noqa: RUF012

    def __init__(self, luxe: App, heard: Heard, prompt: str = "") -> None:
        super().__init__(luxe.settings(AppSettings), heard)
        self.luxe, self._prompt = luxe, prompt
        truecolor = self.console.color_system == "truecolor"
        self.palette = Palette(self._settings.theme, heard.background, truecolor=truecolor)
        for name in TONES:
            self.register_theme(self.palette.theme(name))
        self.person = Person(self)
        self.conversation = Conversation(luxe, self.person, self)
        self.router = Router(self)
        self.planning_toggle = PlanningToggle(luxe)
        self._branch = Branch(luxe.workspace, lambda name: self.frame.show_branch(name))
        self._errands = Errands(lambda error: self.conversation.tell(luxe.report(error), warning=True))
        self._wants_dock: bool | None = None  # None leaves it to the terminal's width
        self._has_widgets = self._has_drawn_a_frame = False
        self._print_warning = luxe.on_warning

    async def open(self) -> None:
        """Open the session while an error in doing so can still be an ordinary message and exit code."""
        luxe = self.luxe
        luxe.on_warning = lambda text: None  # all so far are shown below
        is_picking = luxe.options.resume == PICK_SESSION
        await self.conversation.open(None if is_picking else luxe.options.resume)
        self.extensions = Extensions(luxe, {*TAKEN_KEYS, *KEYS})
        self.theme = tone(self.conversation.session.mode)
        luxe.on_warning = lambda text: self.conversation.tell(text, warning=True)
        for text in luxe.warnings:
            luxe.on_warning(text)

    def get_default_screen(self) -> Screen[None]:
        self._controls = Controls(self)
        return self._controls

    def compose(self) -> ComposeResult:
        console, conversation = self.palette.console, self.conversation
        suggestions, completer = Choices(console), Completer(self.luxe)
        self.transcript, self.activity = Transcript(console), Activity(console, conversation)
        self.composer = Composer(suggestions, completer, Recall(self.luxe), self._controls)
        self.composer.label_style = console.get_style("name")
        self.panel, self.frame = Panel(self.composer), Frame(self.composer)
        self.status = StatusLine(console, conversation, self.extensions)
        self.dock = Dock(console, conversation, self.extensions)
        yield Vertical(self.transcript, self.activity, self.panel, suggestions, self.frame, self.status, id="main")
        yield self.dock

    # Starting and ending

    def on_mount(self) -> None:
        self._has_widgets = True
        self.screen.set_focus(self.composer)
        self._place_dock(self.size.width)
        self.show()
        if self.luxe.options.resume == PICK_SESSION:
            self.give_back(self._prompt)  # it waits for the session to be picked
        elif self._prompt.strip():
            self.submit(self._prompt)

    def on_ready(self) -> None:
        in_thread(lambda: import_module(".markdown", __package__))  # ready by the first reply
        self._has_drawn_a_frame = True
        self._check_branch()
        for feature in FEATURES:
            if feature.on_open:
                self.start(feature.on_open(self))

    async def on_unmount(self) -> None:
        self._has_widgets, self.luxe.on_warning = False, self._print_warning
        self.composer.keep_drafts(self.person.drafts_aside)
        self._errands.cancel()
        self.extensions.close()
        self._branch.close()
        await self.conversation.close()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        """Run something beside the app. If it fails, the conversation says why."""

        return self._errands.start(work)

    # Showing the conversation

    def show(self, event: Event | None = None) -> None:
        if not self._has_widgets:
            return
        self.transcript.show(self.conversation.feed.cards)
        if isinstance(event, TextDelta | ThinkingDelta | CallDelta | ToolOutput):
            return
        for feature in FEATURES:
            if event and feature.on_event:
                feature.on_event(self, event)
        if isinstance(event, Notice) and is_diff(event.text):
            self.transcript.reveal(-1)
        mode = self.conversation.session.mode
        self.theme = tone(mode)
        self.planning_toggle.notice(mode)
        self.set_window_title(self._window_words())
        self._check_branch()
        self.frame.show(self.conversation)
        self.activity.repaint()
        self._repaint_figures()
        self.extensions.update(self.conversation.session, self._repaint_figures)

    def _window_words(self) -> str:
        """The state comes first, since a tab shows only the start of its title."""
        state = "? " if self.activity.asking else "● " if self.conversation.busy else ""
        first_message = next((card.text for card in self.conversation.feed.cards if isinstance(card, UserCard)), "")
        words = (f"{state}Luxe", self.luxe.workspace.name, one_line(first_message, 40))
        return " · ".join(filter(None, words))

    def on_app_focus(self) -> None:
        self._check_branch()

    def _check_branch(self) -> None:
        if self._has_drawn_a_frame:  # which must not wait for git
            self._branch.check()

    def _repaint_figures(self) -> None:
        self.status.repaint()
        self.dock.repaint()

    def give_back(self, text: str) -> None:
        if not (text and self._has_widgets):
            return
        draft = self.composer.text
        if draft and is_command(self.luxe, text):  # joined to it, the draft would run as a part of the command
            self.conversation.tell(f"Not run: {one_line(text, 200)}. ↑ finds it.")
        else:
            self.composer.put(f"{text}\n{draft}" if draft else text)

    def finished(self, seconds: float) -> None:
        self.start(self.conversation.recount_files())
        if seconds >= LONG_TURN_SECS:
            self.alert("The turn has ended.")

    def wait_for_user(self, question: str | None) -> None:
        """Draw the user's attention to a question or, with None, go back to the work."""
        self.activity.asking = bool(question)
        if self._has_widgets and isinstance(self.screen, Page):
            self.screen.point_to_question(bool(question))
        if question:
            self.alert(question)
            if not self.composer.text:
                self.composer.dismiss_suggestions()  # a search that has not begun makes room
            self.call_after_refresh(self.transcript.reveal, -1)  # the last card is what it is about
        else:
            self.transcript.follow()
        self.show()

    def on_resize(self, event: events.Resize) -> None:
        if self._has_widgets:
            self._place_dock(event.size.width)

    def toggle_dock(self) -> None:
        self._wants_dock = not self.dock.display
        self._place_dock(self.size.width)

    def _place_dock(self, width: int) -> None:
        docked = width >= DOCK_FROM_COLUMNS if self._wants_dock is None else self._wants_dock
        self.dock.display = self.status.docked = docked
        self.status.repaint()

    # For the controls and the features

    def submit(self, text: str, *, later: bool = False) -> None:
        """Act on a text that the user has sent. With `later`, it waits for the turn's end."""
        self.transcript.follow()
        if self.person.typed_answer and not later:
            self.person.typed_answer.take(text)
        elif text.strip() != "!":
            self.start(self.router.route(text, later=later))

    async def choose(self, title: str, items: Sequence[Item], current: str | None = None) -> str | None:
        pending = Pending[str]()
        return await self.panel.run(title, Menu(self.palette.console, pending.give, items, current=current), pending)

    async def visit(self, page: Screen[T]) -> T | None:
        """Show a page in place of the conversation, until it is dismissed."""
        pending = Pending[T]()
        await self.push_screen(page, pending.give)
        try:
            return await pending.result
        finally:
            self.last_key = time.monotonic()  # a question that came meanwhile is only now seen

    @property
    def is_covered(self) -> bool:
        """Whether a page hides the conversation."""
        return len(self.screen_stack) > 1

    @property
    def is_away(self) -> bool:
        """Whether the user is on a page or in their editor, and cannot see a question."""
        return self.is_covered or self.is_editing

    async def copy(self, text: str) -> None:
        await self.set_clipboard(text)
        self.status.flash(f"Copied {plural(len(text), 'character')}.")

    # Keys and clicks that are not the controls'

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and not event.is_forwarded and not self.is_covered:
            if event.key in self.extensions.keys:
                self.start(self._press_plugin_key(event.key))
                return
            if self.person.holds_back(event):
                return
        await super().on_event(event)

    async def _press_plugin_key(self, key: str) -> None:
        if answer := await self.extensions.press(key, self.conversation.session):
            self.conversation.tell(answer)
        self.show()

    def on_transcript_selected(self, event: Transcript.Selected) -> None:
        if event.text:
            self.start(self.copy(event.text))

    async def action_quit(self) -> None:
        """Textual's own ctrl+q."""
        self._controls.quit_if_repeated("ctrl+q", "ctrl+q again quits.")
