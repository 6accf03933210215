"""What keys and clicks do while the conversation is on the screen."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.screen import Screen

from luxe_core import LuxeError, explain

from .conversation import TRY_AGAIN
from .feature import DOUBLE_ESCAPE
from .features import COMMANDS, KEYS
from .keys import APP_KEYS, EDITING_KEYS
from .menu import Menu
from .modes import pick_mode

if TYPE_CHECKING:
    from .app import LuxeApp

_DOUBLE_ESCAPE_SECS = 0.8
_QUIT_AGAIN_SECS = 3


class DoublePress:
    """Tells when a key is pressed twice within so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._first_key, self._first_at = "", 0.0

    def is_completed_by(self, key: str) -> bool:
        now = time.monotonic()
        is_second = key == self._first_key and now - self._first_at < self._seconds
        self._first_key, self._first_at = "" if is_second else key, now
        return is_second


class Controls(Screen[None]):
    """The app's first screen, and the composer's `Listener`. Its keys do nothing while a page covers it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding(key, action, priority=True) for key, action in APP_KEYS.items()]

    def __init__(self, ui: LuxeApp) -> None:
        super().__init__()
        self._ui = ui
        self._escapes, self._quit_keys = DoublePress(_DOUBLE_ESCAPE_SECS), DoublePress(_QUIT_AGAIN_SECS)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A key whose action does not apply goes on to the widget that has the focus."""
        composer = self._ui.composer
        if action == "end_of_input":
            return self.focused is composer and not composer.text
        if action in ("editor", "take_refused"):
            return self.focused is composer
        return True

    # Keys in the composer

    def submit(self, text: str, *, later: bool = False) -> None:
        ui, conversation = self._ui, self._ui.conversation
        if text:
            ui.submit(text, later=later)
        elif conversation.has_failed and not conversation.busy:
            ui.start(conversation.send(TRY_AGAIN))

    def takes_key(self, key: str) -> bool:
        """Some keys edit the draft when they can, and otherwise do something else."""
        composer, conversation = self._ui.composer, self._ui.conversation
        if key == "tab" and conversation.busy and composer.text.strip():
            composer.send(later=True)
        elif key == "up" and conversation.waiting and composer.is_on_first_row:
            conversation.take_back(conversation.waiting[-1])
        elif key == "ctrl+b" and conversation.awaits_command:
            conversation.let_command_go()
        elif key == "ctrl+b" and not composer.text:
            self.remark("No command is running that could go to the background.")
        elif key in KEYS and (key not in EDITING_KEYS or composer.cursor_at_end_of_text):
            self._ui.start(KEYS[key].run(self._ui))
        else:
            return False
        return True

    def just_refused(self) -> str:
        return self._ui.conversation.feed.last_refused_command(in_latest_turn=True)

    def remark(self, text: str) -> None:
        self._ui.status.flash(text)

    def action_take_refused(self) -> None:
        if command := self._ui.conversation.feed.last_refused_command():
            self._ui.composer.put(f"!{command}")

    def action_editor(self) -> None:
        self._ui.start(self._edit_the_draft())

    async def _edit_the_draft(self) -> None:
        """The agent works on meanwhile, and a turn that fails puts what was waiting in front of the draft."""
        composer = self._ui.composer
        draft = composer.whole_text
        edited = await self._ui.in_editor(draft)
        given_back = composer.whole_text.removesuffix(draft.lstrip(" ")).rstrip()
        composer.put(f"{given_back}\n{edited}" if given_back else edited)

    # Closing, stopping and quitting

    def action_stop(self) -> None:
        self._ui.conversation.stop()

    def action_escape(self) -> None:
        """Close the nearest thing. A question that a tool call waits on stops the turn as well."""
        ui, conversation = self._ui, self._ui.conversation
        if pending := ui.panel.pending:
            if ui.activity.asking and conversation.session.history.open_calls:
                conversation.stop()
            pending.give(None)
        elif ui.composer.dismiss_suggestions():
            pass
        elif conversation.busy:
            conversation.stop()
        elif self._escapes.is_completed_by("escape"):
            self._double_escape()

    def _double_escape(self) -> None:
        if self._ui.composer.text:
            self._ui.composer.clear_draft()
        else:
            self._ui.start(KEYS[DOUBLE_ESCAPE].run(self._ui))

    def action_interrupt(self) -> None:
        ui, composer = self._ui, self._ui.composer
        is_writing = composer.text and self.focused is composer
        if composer.is_searching:
            composer.dismiss_suggestions()
        elif is_writing and composer.selected_text:
            ui.start(ui.copy(composer.pastes.unfold(composer.selected_text)))
            composer.move_cursor(composer.cursor_location)  # so that the next ctrl+c does its usual work
        elif is_writing and ui.activity.asking and not ui.person.typed_answer:
            ui.person.set_draft_aside()
        elif is_writing:
            composer.clear_draft()
        elif ui.conversation.busy or ui.panel.pending:
            self.action_escape()
        else:
            self.quit_if_repeated("ctrl+c", "ctrl+c again quits.")

    def action_end_of_input(self) -> None:
        if self._ui.conversation.busy:
            self.quit_if_repeated("ctrl+d", "Work is under way. ctrl+d again stops it and quits.")
        elif self._ui.conversation.running_jobs:
            self.quit_if_repeated("ctrl+d", "A background job is running. ctrl+d again ends it and quits.")
        else:
            self._ui.exit()

    def quit_if_repeated(self, key: str, warning: str) -> None:
        if self._quit_keys.is_completed_by(key):
            self._ui.exit()
        else:
            self.remark(warning)

    # Menus and modes

    def action_menu(self, name: str) -> None:
        """Open the menu of modes, or that of the slash command with this name. If a menu is open, close it."""
        ui = self._ui
        if isinstance(self.focused, Menu):
            self.action_escape()
        elif not ui.panel.pending:
            ui.start(pick_mode(ui) if name == "mode" else COMMANDS[name].run(ui, ""))

    def action_toggle_plan(self) -> None:
        conversation = self._ui.conversation
        try:
            if name := self._ui.planning_toggle.mode_after(conversation.session.mode):
                conversation.session.set_mode(name)
            else:
                self.action_menu("mode")
        except LuxeError as error:
            conversation.tell(explain(error), warning=True)

    # Looking around

    def action_details(self) -> None:
        self._ui.conversation.feed.toggle_all()
        self._ui.show()

    def action_dock(self) -> None:
        self._ui.toggle_dock()

    def action_scroll(self, key: str) -> None:
        self._ui.transcript.scroll_by_key(key)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp | events.MouseScrollDown) -> None:
        """Wherever the pointer rests, unless what is under it scrolls."""
        self._ui.transcript.turn_wheel(event)

    on_mouse_scroll_down = on_mouse_scroll_up
