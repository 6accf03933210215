"""A text field with readline's editing keys."""

import re

from textual import events
from textual.document._document import Location
from textual.widgets import TextArea
from textual.widgets.text_area import Selection

from ..keys import EDITING_KEYS
from ..words import word_at

_KILLS_BACKWARD = ("delete_to_start_of_line", "delete_word_left", "delete_to_space")
_KILLS_FORWARD = ("delete_to_end_of_line_or_delete_line", "delete_word_right", "delete_line")
_YANKS = ("yank", "yank_older")
_MOST_KILLS = 20


class Field(TextArea):
    """Keeps what its keys delete, for ctrl+y to put back."""

    def __init__(self) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False  # an idle app draws nothing
        self.last_action = ""  # that of the key before this one, if it was an editing key
        self._kills: list[str] = []  # the latest is last
        self._yanked_from: Location = (0, 0)

    @property
    def before_cursor(self) -> str:
        """The line's text up to the cursor."""
        row, column = self.cursor_location
        return self.document[row][:column]

    def type_in(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def replace_before_cursor(self, characters: int, text: str) -> None:
        row, column = self.cursor_location
        self.replace(text, (row, column - characters), (row, column), maintain_selection_offset=False)

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            row, column = self.cursor_location
            start, end = word_at(self.document[row], column)
            self.selection = Selection((row, start), (row, end))

    async def press_editing_key(self, key: str, previous_action: str) -> None:
        action, before = EDITING_KEYS[key], self.text
        if action == "yank_older" and previous_action not in _YANKS:
            return
        await self.run_action(action)
        self.last_action = action
        if action in (*_KILLS_BACKWARD, *_KILLS_FORWARD, "cut") and (count := len(before) - len(self.text)):
            start = len(self.get_text_range((0, 0), self.cursor_location))
            self._keep(before[start : start + count], previous_action)

    def _keep(self, killed: str, previous_action: str) -> None:
        """Kills in a row come back as one."""
        if self._kills and previous_action in (*_KILLS_BACKWARD, *_KILLS_FORWARD):
            earlier = self._kills.pop()
            killed = killed + earlier if self.last_action in _KILLS_BACKWARD else earlier + killed
        self._kills = [*self._kills, killed][-_MOST_KILLS:]

    def action_delete_to_space(self) -> None:
        before = self.before_cursor
        if not before or not self.selection.is_empty:
            self.action_delete_left()
            return
        word = re.match(r"\s*\S*", before[::-1])  # backwards, since a search from the left is quadratic
        row, column = self.cursor_location
        self.delete((row, column - (word.end() if word else 0)), (row, column), maintain_selection_offset=False)

    def action_yank(self) -> None:
        if self._kills:
            self._yanked_from = min(self.selection)
            self.type_in(self._kills[-1])

    def action_yank_older(self) -> None:
        if self._kills:
            self._kills.insert(0, self._kills.pop())
            self.replace(self._kills[-1], self._yanked_from, self.cursor_location, maintain_selection_offset=False)
