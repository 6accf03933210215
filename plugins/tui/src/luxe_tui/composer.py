"""Where the user types."""

from collections.abc import Callable

from textual import events
from textual.containers import Horizontal
from textual.widgets import Static, TextArea

from luxe_core import printable

from .completion import Completer
from .keys import EDITING_KEYS, NEW_LINE_KEYS
from .menu import Choices
from .recall import Recall


class Composer(TextArea):
    """The field for messages. `send` gets what was typed, with the composer already empty."""

    def __init__(self, suggestions: Choices, completer: Completer, recall: Recall, send: Callable[[str], None]) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False  # an idle app draws nothing
        self._suggestions, self._completer, self._recall, self._send = suggestions, completer, recall, send
        self._word = ""

    def put(self, text: str) -> None:
        """Replace the draft, in a way that can be undone."""
        self.replace(printable(text), (0, 0), self.document.end)
        self.move_cursor(self.document.end)
        self.dismiss_suggestions()

    def dismiss_suggestions(self) -> bool:
        """Close the list of suggestions. False if there was none."""
        if not self._suggestions.items:
            return False
        self._suggestions.offer(())
        return True

    async def _on_key(self, event: events.Key) -> None:
        """Keys act here, in order. As bindings they would act later, and a burst of typing would overtake them."""
        event.stop()
        event.prevent_default()
        match key := event.key:
            case "up" | "down" if self._suggestions.items:
                self._suggestions.step(1 if key == "down" else -1)
            case "up" if self.navigator.is_first_wrapped_line(self.cursor_location):
                self.put(self._recall.step(self.text, 1))
            case "down" if self.navigator.is_last_wrapped_line(self.cursor_location):
                self.put(self._recall.step(self.text, -1))
            case "tab" if self._suggestions.items:
                self._accept()
            case "enter":
                self._enter()
            case _ if key in NEW_LINE_KEYS:
                self._type("\n")
                self.dismiss_suggestions()
            case _ if event.is_printable:
                self._type(event.character or "")
                self._suggest()
            case _ if key in EDITING_KEYS:
                await self.run_action(EDITING_KEYS[key])
                if key == "backspace":
                    self._suggest()
                else:
                    self.dismiss_suggestions()

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self._type(printable(event.text.replace("\r\n", "\n").replace("\r", "\n")))
        self.dismiss_suggestions()

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _enter(self) -> None:
        offered = self._suggestions
        if offered.items and offered.items[offered.index].chosen != self._word:
            is_file = self._word.startswith("@")
            self._accept()
            if is_file:
                return
        row, column = self.cursor_location
        if self.document[row][:column].endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column), maintain_selection_offset=False)
            return
        text = self.text.rstrip().lstrip("\n")
        self.put("")
        if text:
            self._recall.add(text)
        self._send(text)

    def _accept(self) -> None:
        row, column = self.cursor_location
        chosen = printable(self._suggestions.items[self._suggestions.index].chosen)
        self.replace(f"{chosen} ", (row, column - len(self._word)), (row, column), maintain_selection_offset=False)
        self._suggest()

    def _suggest(self, look_for_files: bool = True) -> None:
        row, column = self.cursor_location
        self._word, items = self._completer.complete(self.document[row][:column], is_first_line=row == 0)
        if items or self._suggestions.items:
            self._suggestions.offer(items)
        if self._word == "@" and look_for_files:
            self.run_worker(self._find_files(), exclusive=True)

    async def _find_files(self) -> None:
        await self._completer.find_files()
        self._suggest(look_for_files=False)


class StopButton(Static):
    async def on_click(self) -> None:
        await self.run_action("app.stop")


class Frame(Horizontal):
    """The composer's border, whose title is the mode."""

    def __init__(self, composer: Composer) -> None:
        self.stop_button = StopButton("■ Stop", markup=False)
        super().__init__(composer, self.stop_button)

    async def on_click(self, event: events.Click) -> None:
        if event.screen_y == self.region.y:
            await self.run_action("app.menu('mode')")
