"""The app: its layout, its keys, and where what the user types goes."""

import asyncio
import time
from collections.abc import Coroutine, Iterable, Sequence
from importlib import import_module
from itertools import takewhile
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import Screen

from luxe_core import (
    PICK_SESSION,
    App,
    CallDelta,
    Event,
    LuxeError,
    Mode,
    Notice,
    TextDelta,
    ThinkingDelta,
    ToolOutput,
    explain,
    in_thread,
    one_line,
    plural,
)

from . import AppSettings
from .asking import Person
from .branch import Branch
from .cards import Card, ToolCard, UserCard
from .code import is_diff
from .completion import Completer
from .composer import Composer, Frame
from .conversation import TRY_AGAIN, Conversation, Typed
from .dock import Dock
from .extensions import Extensions
from .feature import DOUBLE_ESCAPE
from .features import COMMANDS, FEATURES, KEYS
from .host import Host
from .keys import APP_KEYS, EDITING_KEYS, TAKEN_KEYS
from .menu import Choices, Item, Menu
from .page import Page
from .palette import TONES, Palette, tone
from .panel import Panel, Pending
from .recall import Recall
from .routing import Router
from .slash import is_command
from .status import Activity, StatusLine
from .terminal import DOCK_FROM_COLUMNS, Heard
from .transcript import Transcript

T = TypeVar("T")

LONG_TURN_SECS = 20
_DOUBLE_PRESS_SECS = 0.8
_QUIT_AGAIN_SECS = 3
_SHORT_BELOW_ROWS = 32


class LuxeApp(Host):
    """The terminal app. Call `open` before running it."""

    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, action, priority=True) for key, action in APP_KEYS.items()]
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
        self.branch = Branch(luxe.workspace, self._show_branch)
        self._errands: set[asyncio.Task[Any]] = set()
        self._wants_dock: bool | None = None  # None leaves it to the terminal's width
        self._quit_key, self._quit_key_at = "", 0.0
        self._escaped_at = 0.0  # when esc last had nothing to do
        self._mode_before_planning = ""  # where shift+tab goes back to, if not to the default
        self._drawn = self._is_ready = False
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

    def compose(self) -> ComposeResult:
        console, conversation = self.palette.console, self.conversation
        suggestions, completer = Choices(console), Completer(self.luxe)
        self.transcript, self.activity = Transcript(console), Activity(console, conversation)
        self.composer = Composer(suggestions, completer, Recall(self.luxe), self)
        self.composer.label_style = console.get_style("name")
        self.panel, self.frame = Panel(self.composer), Frame(self.composer)
        self.status = StatusLine(console, conversation, self.extensions)
        self.dock = Dock(console, conversation, self.extensions)
        yield Vertical(self.transcript, self.activity, self.panel, suggestions, self.frame, self.status, id="main")
        yield self.dock

    # Starting and ending

    def on_mount(self) -> None:
        self._drawn = True
        self.screen.set_focus(self.composer)
        self._place_dock(self.size.width)
        self.show()
        if self.luxe.options.resume == PICK_SESSION:
            self.give_back(self._prompt)  # it waits for the session to be picked
        elif self._prompt.strip():
            self.submit(self._prompt)

    def on_ready(self) -> None:
        in_thread(lambda: import_module(".markdown", __package__))  # ready by the first reply
        self._is_ready = True
        self.branch.check()
        for feature in FEATURES:
            if feature.on_open:
                self.start(feature.on_open(self))

    async def on_unmount(self) -> None:
        self._drawn, self.luxe.on_warning = False, self._print_warning
        self.composer.keep_drafts(self.person.drafts_aside)
        for task in self._errands:
            task.cancel()
        self.extensions.close()
        self.branch.close()
        await self.conversation.close()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        """Run something beside the app. If it fails, the conversation says why."""

        def ended(task: asyncio.Task[object]) -> None:
            self._errands.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.conversation.tell(self.luxe.report(error), warning=True)

        task = asyncio.create_task(work)
        self._errands.add(task)
        task.add_done_callback(ended)
        return task

    # Showing the conversation

    def show(self, event: Event | None = None) -> None:
        if not self._drawn:
            return
        self.transcript.show(self.conversation.feed.cards)
        if isinstance(event, TextDelta | ThinkingDelta | CallDelta | ToolOutput):
            return
        for feature in FEATURES:
            if event and feature.on_event:
                feature.on_event(self, event)
        if isinstance(event, Notice) and is_diff(event.text):
            self.transcript.reveal(-1)
        mode, busy = self.conversation.session.mode, self.conversation.busy
        self.theme = tone(mode)
        self.frame.border_title = Content(one_line(mode.name))
        if not mode.read_only:
            self._mode_before_planning = mode.name if mode.guarded else ""
        self.set_window_title(self._window_words())
        if self._is_ready:
            self.branch.check()
        self.frame.stop_button.display = busy
        self.composer.placeholder = Content(self._invitation())
        self.activity.repaint()
        self._repaint_figures()
        self.extensions.update(self.conversation.session, self._repaint_figures)

    def _window_words(self) -> str:
        """The state comes first, since a tab shows only the start of its title."""
        state = "? " if self.activity.asking else "● " if self.conversation.busy else ""
        first_message = next((card.text for card in self.conversation.feed.cards if isinstance(card, UserCard)), "")
        words = (f"{state}Luxe", self.luxe.workspace.name, one_line(first_message, 40))
        return " · ".join(filter(None, words))

    def _show_branch(self) -> None:
        self.frame.border_subtitle = Content(f"git: {self.branch.name}" if self.branch.name else "")

    def on_app_focus(self) -> None:
        if self._is_ready:
            self.branch.check()

    def _invitation(self) -> str:
        """What the empty composer says."""
        if self.conversation.busy:
            return "Steer the agent… enter sends now · tab queues"
        if self.conversation.has_failed:
            return "enter tries again · or type a message"
        return f"Type here · {one_line(self.conversation.session.mode.summary)}"

    def _repaint_figures(self) -> None:
        self.status.repaint()
        self.dock.repaint()

    def give_back(self, text: str) -> None:
        if not (text and self._drawn):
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
        self.activity.asking = bool(question)
        if self._drawn and isinstance(self.screen, Page):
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
        if self._drawn:
            self._place_dock(event.size.width)

    def _place_dock(self, width: int) -> None:
        docked = width >= DOCK_FROM_COLUMNS if self._wants_dock is None else self._wants_dock
        self.dock.display = self.status.docked = docked
        self.status.repaint()

    # What the user sends

    def submit(self, text: str, *, later: bool = False) -> None:
        """Act on enter in the composer, which may have been empty. With `later`, the text waits for the turn's end."""
        if not text:
            if self.conversation.has_failed and not self.conversation.busy:
                self.start(self.conversation.send(TRY_AGAIN))
            return
        self.transcript.follow()
        if self.person.typed_answer and not later:
            self.person.typed_answer.take(text)
        elif text.strip() != "!":
            self.start(self.router.route(text, later=later))

    def takes_key(self, key: str) -> bool:
        """Some keys edit the draft when they can, and otherwise do something else."""
        composer, conversation = self.composer, self.conversation
        if key == "tab" and conversation.busy and composer.text.strip():
            composer.send(later=True)
        elif (
            key == "up" and conversation.waiting and composer.navigator.is_first_wrapped_line(composer.cursor_location)
        ):
            conversation.take_back(conversation.waiting[-1])
        elif key == "ctrl+b" and conversation.awaits_command:
            conversation.let_command_go()
        elif key == "ctrl+b" and not composer.text:
            self.remark("No shell command is running that could go to the background.")
        elif key in KEYS and (key not in EDITING_KEYS or composer.cursor_at_end_of_text):
            self.start(KEYS[key].run(self))
        else:
            return False
        return True

    def just_refused(self) -> str:
        latest_turn = takewhile(lambda card: not isinstance(card, UserCard), reversed(self.conversation.feed.cards))
        return _first_refused(latest_turn)

    def remark(self, text: str) -> None:
        self.status.flash(text)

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

    async def _mode_menu(self) -> None:
        session, modes = self.conversation.session, self.luxe.modes
        items = [Item(mode.name, mode.summary) for mode in modes.values()]
        if not (name := await self.choose("Mode", items, session.mode.name)):
            return
        if modes[name].guarded or name not in self.luxe.slash_commands:
            session.set_mode(name)
        else:
            await self.conversation.send(Typed(f"/{name}"))  # its command asks for consent

    # Keys and clicks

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

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.is_covered:
            return action in ("suspend_process", "quit", "focus_next", "focus_previous")
        if action == "end_of_input":
            return self.focused is self.composer and not self.composer.text
        if action in ("editor", "take_refused"):
            return self.focused is self.composer
        return True

    def action_menu(self, name: str) -> None:
        if isinstance(self.focused, Menu):
            self.action_escape()
        elif not self.panel.pending:
            self.start(self._mode_menu() if name == "mode" else COMMANDS[name].run(self, ""))

    def action_escape(self) -> None:
        """Close the nearest thing. A question that a tool call waits on stops the turn as well."""
        if pending := self.panel.pending:
            if self.activity.asking and self.conversation.session.history.open_calls:
                self.conversation.stop()
            pending.give(None)
        elif self.composer.dismiss_suggestions():
            pass
        elif self.conversation.busy:
            self.conversation.stop()
        else:
            self._escape_at_rest()

    def _escape_at_rest(self) -> None:
        now = time.monotonic()
        if now - self._escaped_at > _DOUBLE_PRESS_SECS:
            self._escaped_at = now
            return
        self._escaped_at = 0.0
        if self.composer.text:
            self.composer.clear_draft()
        elif DOUBLE_ESCAPE in KEYS:
            self.start(KEYS[DOUBLE_ESCAPE].run(self))

    def action_interrupt(self) -> None:
        is_writing = self.composer.text and self.focused is self.composer
        if self.composer.is_searching:
            self.composer.dismiss_suggestions()
        elif is_writing and self.activity.asking and not self.person.typed_answer:
            self.person.set_draft_aside()
        elif is_writing:
            self.composer.clear_draft()
        elif self.conversation.busy or self.panel.pending:
            self.action_escape()
        else:
            self._quit_if_repeated("ctrl+c", "ctrl+c again quits.")

    def action_end_of_input(self) -> None:
        if self.conversation.busy:
            self._quit_if_repeated("ctrl+d", "Work is under way. ctrl+d again stops it and quits.")
        elif self.conversation.running_jobs:
            self._quit_if_repeated("ctrl+d", "A background job is running. ctrl+d again ends it and quits.")
        else:
            self.exit()

    async def action_quit(self) -> None:
        """Textual's own ctrl+q."""
        self._quit_if_repeated("ctrl+q", "ctrl+q again quits.")

    def _quit_if_repeated(self, key: str, warning: str) -> None:
        now = time.monotonic()
        if key == self._quit_key and now - self._quit_key_at < _QUIT_AGAIN_SECS:
            self.exit()
        else:
            self._quit_key, self._quit_key_at = key, now
            self.status.flash(warning)

    def action_toggle_plan(self) -> None:
        session = self.conversation.session
        planning = _planning_mode(self.luxe)
        try:
            if not planning:
                self.action_menu("mode")
            elif session.mode.name != planning.name:
                session.set_mode(planning.name)
            else:
                session.set_mode(self._mode_before_planning or self.luxe.default_mode.name)
        except LuxeError as error:
            self.conversation.tell(explain(error), warning=True)

    def action_editor(self) -> None:
        async def edit() -> None:
            self.composer.put(await self.in_editor(self.composer.whole_text))

        self.start(edit())

    def action_stop(self) -> None:
        self.conversation.stop()

    def action_details(self) -> None:
        self.conversation.feed.toggle_all()
        self.show()

    def action_take_refused(self) -> None:
        if command := _first_refused(reversed(self.conversation.feed.cards)):
            self.composer.put(f"!{command}")

    def action_dock(self) -> None:
        self._wants_dock = not self.dock.display
        self._place_dock(self.size.width)

    def action_page(self, direction: int) -> None:
        self.transcript.move(direction * max(1, self.transcript.size.height - 2))

    def action_top(self) -> None:
        self.transcript.reveal(0)

    def action_bottom(self) -> None:
        self.transcript.follow()


def _planning_mode(app: App) -> Mode | None:
    """The loosest of the modes that only read."""
    return next((mode for mode in reversed(app.modes.values()) if mode.guarded and mode.read_only), None)


def _first_refused(cards: Iterable[Card]) -> str:
    return next((card.refused_command for card in cards if isinstance(card, ToolCard) and card.refused_command), "")
