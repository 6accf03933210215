"""The app: its layout, its keys, and where what the user types goes."""

import asyncio
import re
import time
from collections.abc import Coroutine, Sequence
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import Screen

from luxe_core import (
    App,
    CallDelta,
    Event,
    LuxeError,
    Notice,
    TextDelta,
    ThinkingDelta,
    ToolOutput,
    explain,
    in_thread,
    one_line,
    plural,
    suggest,
)

from . import AppSettings
from .asking import Person
from .cards import ToolCard
from .code import is_diff
from .completion import Completer
from .composer import Composer, Frame
from .conversation import TRY_AGAIN, Conversation, Typed
from .dock import Dock
from .extensions import Extensions
from .feature import DOUBLE_ESCAPE
from .features import COMMANDS, FEATURES, KEYS
from .host import Host
from .images import images_in
from .keys import APP_KEYS, TAKEN_KEYS
from .menu import Choices, Item, Menu
from .palette import TONES, Palette, tone
from .panel import Panel, Pending
from .recall import Recall
from .slash import app_commands, every_command, plugin_commands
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
        self._errands: set[asyncio.Task[Any]] = set()
        self._wants_dock: bool | None = None  # None leaves it to the terminal's width
        self._quit_key, self._quit_key_at = "", 0.0
        self._escaped_at = 0.0  # when esc last had nothing to do
        self._taken_for_typo = ""
        self._drawn = False
        self._print_warning = luxe.on_warning

    async def open(self) -> None:
        """Open the session while an error in doing so can still be an ordinary message and exit code."""
        luxe = self.luxe
        luxe.on_warning = lambda text: None  # all so far are shown below
        await self.conversation.open(luxe.options.resume)
        self.extensions = Extensions(luxe, {*TAKEN_KEYS, *KEYS})
        self.theme = tone(self.conversation.session.mode)
        luxe.on_warning = lambda text: self.conversation.tell(text, warning=True)
        for text in luxe.warnings:
            luxe.on_warning(text)

    def compose(self) -> ComposeResult:
        console, conversation = self.palette.console, self.conversation
        suggestions, completer = Choices(console), Completer(self.luxe)
        self.transcript, self.activity = Transcript(console), Activity(console, conversation)
        self.composer = Composer(suggestions, completer, Recall(self.luxe), self.submit)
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
        if self._prompt.strip():
            self.submit(self._prompt)

    def on_ready(self) -> None:
        in_thread(lambda: import_module(".markdown", __package__))  # ready by the first reply
        for feature in FEATURES:
            if feature.on_open:
                self.start(feature.on_open(self))

    async def on_unmount(self) -> None:
        self._drawn, self.luxe.on_warning = False, self._print_warning
        for task in self._errands:
            task.cancel()
        self.extensions.close()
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
        self.frame.stop_button.display = busy
        self.composer.placeholder = Content(self._invitation())
        self.activity.repaint()
        self._repaint_figures()
        self.extensions.update(self.conversation.session, self._repaint_figures)

    def _invitation(self) -> str:
        """What the empty composer says."""
        if self.conversation.busy:
            return "Steer the agent…"
        if self.conversation.has_failed:
            return "enter tries again · or type a message"
        return f"Type here · {one_line(self.conversation.session.mode.summary)}"

    def _repaint_figures(self) -> None:
        self.status.repaint()
        self.dock.repaint()

    def give_back(self, text: str) -> None:
        if text and self._drawn:
            draft = self.composer.text
            self.composer.put(f"{text}\n{draft}" if draft else text)

    def finished(self, seconds: float) -> None:
        self.start(self.conversation.recount_files())
        if seconds >= LONG_TURN_SECS:
            self.alert("The turn has ended.")

    def wait_for_user(self, question: str | None) -> None:
        self.activity.asking = bool(question)
        if question:
            self.alert(question)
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

    def submit(self, text: str) -> None:
        """Act on enter in the composer, which may have been empty."""
        if not text:
            if self.conversation.has_failed and not self.conversation.busy:
                self.start(self.conversation.send(TRY_AGAIN))
            return
        self.transcript.follow()
        if self.person.typed_answer:
            self.person.typed_answer.take(text)
        elif text.strip() != "!":
            self.start(self._route(text))

    async def _route(self, text: str) -> None:
        command = re.fullmatch(r"(?s)/([\w:-]+)(?:\s+(.*))?", text)
        name, argument = (command[1].lower(), (command[2] or "").strip()) if command else ("", "")
        if apps_own := app_commands(self.luxe).get(name):
            await apps_own.run(self, argument)
            return
        if plugins_own := plugin_commands(self.luxe).get(name):
            await self.conversation.send(Typed(f"/{plugins_own.name} {argument}".rstrip()))
            return
        try:
            if name:
                self._refuse_if_mistyped(text, name, argument)
            typed = Typed(text, () if text.startswith("!") else images_in(self.luxe, text))
        except (LuxeError, OSError):
            self.give_back(text)
            raise
        if not self.conversation.is_message(typed):
            await self.conversation.send(typed)
        elif await self._has_model_for(text):
            await self.conversation.send(typed)
            self.person.sent_a_message()

    def _refuse_if_mistyped(self, text: str, name: str, argument: str) -> None:
        """`/hlep` and `/modle x` are slips, while `/api returns 500` is a message. So is anything sent twice."""
        nearest = suggest(name, every_command(self.luxe))
        is_sentence = argument and not nearest
        if is_sentence or text == self._taken_for_typo:
            return
        self._taken_for_typo = text
        raise LuxeError(f"There is no /{name}.{nearest} /help lists them all, and enter again sends this as a message.")

    async def _has_model_for(self, text: str) -> bool:
        """With no model chosen, the user picks one, while the message waits in the composer."""
        if self.conversation.session.selection.name:
            return True
        from .models import pick_model

        self.give_back(text)
        if not await pick_model(self):
            return False
        self.composer.put(self.composer.text.removeprefix(text).lstrip("\n"))
        return True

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
            if event.key in KEYS and self.focused is self.composer:
                self.start(KEYS[event.key].run(self))
                return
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
            self.composer.put("")
        elif DOUBLE_ESCAPE in KEYS:
            self.start(KEYS[DOUBLE_ESCAPE].run(self))

    def action_interrupt(self) -> None:
        is_writing = self.composer.text and self.focused is self.composer
        if is_writing and self.activity.asking and not self.person.typed_answer:
            self.person.set_draft_aside()
        elif is_writing:
            self.composer.put("")
        elif self.conversation.busy or self.panel.pending:
            self.action_escape()
        else:
            self._quit_if_repeated("ctrl+c", "ctrl+c again quits.")

    def action_end_of_input(self) -> None:
        if self.conversation.busy:
            self._quit_if_repeated("ctrl+d", "Work is under way. ctrl+d again stops it and quits.")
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

    def action_next_mode(self) -> None:
        session = self.conversation.session
        try:
            session.set_mode(_mode_after(self.luxe, session.mode.name))
        except LuxeError as error:
            self.conversation.tell(explain(error), warning=True)

    def action_editor(self) -> None:
        async def edit() -> None:
            self.composer.put(await self.in_editor(self.composer.text))

        self.start(edit())

    def action_stop(self) -> None:
        self.conversation.stop()

    def action_details(self) -> None:
        self.conversation.feed.toggle_all()
        self.show()

    def action_take_refused(self) -> None:
        cards = (card for card in reversed(self.conversation.feed.cards) if isinstance(card, ToolCard))
        if command := next((card.refused_command for card in cards if card.refused_command), ""):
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


def _mode_after(app: App, current: str) -> str:
    """The next of the guarded modes: the default, the loosest that only reads, and the rest from loose to strict."""
    loosest_first = [mode for mode in reversed(app.modes.values()) if mode.guarded]
    default = [mode for mode in loosest_first if mode.default]
    read_only = [mode for mode in loosest_first if mode.read_only]
    ring = list(dict.fromkeys(mode.name for mode in [*default, *read_only[:1], *loosest_first]))
    if current not in ring:
        return ring[0]
    return ring[(ring.index(current) + 1) % len(ring)]
