"""The app: its layout, its keys, and where what the user types goes."""

import asyncio
import re
import time
from collections.abc import Coroutine, Sequence
from importlib import import_module
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from luxe_core import (
    App,
    Event,
    LuxeError,
    Notice,
    TextDelta,
    ThinkingDelta,
    ToolOutput,
    explain,
    in_thread,
    one_line,
    suggest,
)

from . import AppSettings
from .asking import Person
from .cards import ToolCard
from .cards.base import count
from .code import is_diff
from .commands import OWN, every_command
from .completion import Completer
from .composer import Composer, Frame
from .conversation import Conversation, Typed
from .host import Host
from .images import images_in
from .menu import Choices, Item, Menu
from .palette import TONES, Palette, tone
from .panel import Panel, Pending
from .recall import Recall
from .status import Activity, Dock, StatusLine
from .terminal import DOCK_FROM_COLUMNS, Heard
from .transcript import Transcript

LONG_TURN_SECS = 20
_QUIT_AGAIN_SECS = 3
_KEYS = {
    "escape,ctrl+escape": "escape",
    "ctrl+c": "interrupt",
    "ctrl+d": "end_of_input",
    "ctrl+z": "suspend_process",
    "shift+tab": "next_mode",
    "ctrl+g": "editor",
    "ctrl+o": "details",
    "ctrl+r": "take_refused",
    "ctrl+t": "dock",
    "pageup": "page(-1)",
    "pagedown": "page(1)",
    "ctrl+home": "top",
    "ctrl+end": "bottom",
}


class LuxeApp(Host):
    """Call `open` before running it."""

    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, action, priority=True) for key, action in _KEYS.items()]
    AUTO_FOCUS = "Composer"

    def __init__(self, luxe: App, heard: Heard, prompt: str = "") -> None:
        super().__init__(luxe.settings(AppSettings), heard)
        self.luxe, self._prompt = luxe, prompt
        self.palette = Palette(
            self._settings.theme, heard.background, truecolor=self.console.color_system == "truecolor"
        )
        for name in TONES:
            self.register_theme(self.palette.theme(name))
        self.person = Person(self)
        self.conversation = Conversation(luxe, self.person, self)
        self._errands: set[asyncio.Task[Any]] = set()
        self._wants_dock: bool | None = None
        self._interrupted = 0.0
        self._drawn, self._print_warning = False, luxe.on_warning

    async def open(self) -> None:
        """Open the session while an error in doing so can still be an ordinary message and exit code."""
        luxe = self.luxe
        luxe.on_warning = lambda text: None  # all so far are shown below
        await self.conversation.open(luxe.flags.get("resume"))
        self.theme = tone(self.conversation.session.mode)
        luxe.on_warning = lambda text: self.conversation.tell(text, warning=True)
        for text in luxe.warnings:
            luxe.on_warning(text)

    def compose(self) -> ComposeResult:
        console, conversation = self.palette.console, self.conversation
        suggestions, completer = Choices(console), Completer(self.luxe, every_command(self.luxe))
        self.transcript, self.activity = Transcript(console), Activity(console, conversation)
        self.composer = Composer(suggestions, completer, Recall(self.luxe), self.submit)
        self.panel, self.frame = Panel(self.composer), Frame(self.composer)
        self.status, self.dock = StatusLine(console, conversation), Dock(console, conversation)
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

    async def on_unmount(self) -> None:
        self._drawn, self.luxe.on_warning = False, self._print_warning
        for task in self._errands:
            task.cancel()
        await self.conversation.close()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[object]:
        """Run something beside the app. If it fails, the conversation says why."""

        def ended(task: asyncio.Task[object]) -> None:
            self._errands.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.conversation.tell(self.luxe.report(error), warning=True)

        self._errands.add(task := asyncio.create_task(work))
        task.add_done_callback(ended)
        return task

    # Showing the conversation

    def show(self, event: Event | None = None) -> None:
        if not self._drawn:
            return
        self.transcript.show(self.conversation.feed.cards)
        if isinstance(event, TextDelta | ThinkingDelta | ToolOutput):
            return
        if isinstance(event, Notice) and is_diff(event.text):
            self.transcript.reveal(-1)
        mode, busy = self.conversation.session.mode, self.conversation.busy
        self.theme = tone(mode)
        self.frame.border_title = Content(one_line(mode.name))
        self.frame.stop_button.display = busy
        self.composer.placeholder = Content("Steer the agent…" if busy else f"Type here · {one_line(mode.summary)}")
        for widget in (self.activity, self.status, self.dock):
            widget.repaint()

    def give_back(self, text: str) -> None:
        if text and self._drawn:
            self.composer.put("\n".join(filter(None, (text, self.composer.text))))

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
        self.transcript.follow()
        if self.person.typed_answer:
            self.person.typed_answer.take(text)
        elif text.strip() != "!":
            self.start(self._route(text))

    async def _route(self, text: str) -> None:
        command = re.fullmatch(r"(?s)/([\w:-]+)(?:\s+(.*))?", text)
        if command and (name := command[1].lower()) in OWN:
            await OWN[name].run(self, (command[2] or "").strip())
            return
        try:
            if command and name not in self.luxe.slash_commands:
                raise LuxeError(f"There is no /{name}.{suggest(name, every_command(self.luxe))} /help lists them all.")
            images = () if text.startswith("!") else images_in(self.luxe, text)
        except (LuxeError, OSError):
            self.give_back(text)
            raise
        if not (command or text.startswith("!") or self.conversation.session.selection.name):
            from .models import pick_model

            self.give_back(text)
            if not await pick_model(self):
                return
            self.composer.put(self.composer.text.removeprefix(text).lstrip("\n"))
        await self.conversation.send(Typed(text, images))

    async def choose(self, title: str, items: Sequence[Item], current: str | None = None) -> str | None:
        pending = Pending[str]()
        return await self.panel.run(title, Menu(self.palette.console, pending.give, items, current=current), pending)

    async def copy(self, text: str) -> None:
        await self.set_clipboard(text)
        self.status.flash(f"Copied {count(len(text), 'character')}.")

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

    def on_transcript_selected(self, event: Transcript.Selected) -> None:
        if event.text:
            self.start(self.copy(event.text))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "end_of_input":
            return self.focused is self.composer and not self.composer.text
        return action not in ("editor", "take_refused") or self.focused is self.composer

    def action_menu(self, name: str) -> None:
        if isinstance(self.focused, Menu):
            self.action_escape()
        elif not self.panel.pending:
            self.start(self._mode_menu() if name == "mode" else OWN[name].run(self, ""))

    def action_escape(self) -> None:
        """Close the nearest thing. A question that a tool call waits on stops the turn as well."""
        if pending := self.panel.pending:
            if self.activity.asking and self.conversation.session.history.open_calls:
                self.conversation.stop()
            pending.give(None)
        elif not self.composer.dismiss_suggestions():
            self.conversation.stop()

    def action_interrupt(self) -> None:
        if self.composer.text and not self.panel.pending:
            self.composer.put("")
        elif self.conversation.busy or self.panel.pending:
            self.action_escape()
        elif time.monotonic() - self._interrupted < _QUIT_AGAIN_SECS:
            self.exit()
        else:
            self._interrupted = time.monotonic()
            self.status.flash("ctrl+c again quits.")

    def action_end_of_input(self) -> None:
        self.exit()

    def action_next_mode(self) -> None:
        """Round the guarded modes, with plan right after build."""
        session = self.conversation.session
        names = [mode.name for mode in self.luxe.modes.values() if mode.guarded]
        ring: list[str] = [name for name in ("build", "plan") if name in names]
        ring += [name for name in reversed(names) if name not in ring]
        try:
            session.set_mode(ring[(ring.index(session.mode.name) + 1) % len(ring) if session.mode.name in ring else 0])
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
