"""The picker. Only the app asks for it, so Textual is there whenever this is imported."""

import re
from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from luxe_core import Question, one_line, printable

_LONGEST_LABEL = 300
_ROWS_AROUND_OPTIONS = 12  # the question, the frame, the keys, and a little of the conversation
_ROWS_FOR_A_DOCUMENT = 16
_END_OF_QUESTION = r"(?<=\?)(?=\s)|(?=\n)"


class AnswerField(Input):
    """Has the focus all along, so typing can start anywhere. The picker sees each key first."""

    def __init__(self, picker: "Picker", placeholder: str) -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self._picker, self.cursor_blink = picker, False

    async def _on_key(self, event: events.Key) -> None:
        if self._picker.take(event):
            event.stop()
            event.prevent_default()
        elif event.key == "backspace":
            self.action_delete_left()  # now: as a binding, it would be overtaken by the next letter
            event.stop()

    def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self._picker.move_to(self._picker.field_row)
        self.insert_text_at_cursor(printable(" ".join(event.text.splitlines())))


class Picker(Vertical):
    """A question with its numbered options, and a field for the user's own answer. A number picks at once."""

    DEFAULT_CSS = """
    Picker {
        height: auto;
        & > .asked { margin-bottom: 1; }
        & > .keys { color: $text-muted; margin-top: 1; }
        & > .row { height: auto; }
        .mark { width: auto; }
        .words { width: 1fr; }
        .row > AnswerField { width: 1fr; padding: 0; background: transparent; }
        .row > AnswerField > .input--placeholder { color: $text; text-style: none; }
        .row > AnswerField > .input--cursor { color: $text; background: transparent; text-style: none; }
        .current > AnswerField > .input--placeholder { color: $accent; text-style: bold; }
        .current > AnswerField > .input--cursor { color: $accent; text-style: reverse; }
    }
    Picker:disabled > .keys { visibility: hidden; }
    Screen.-short Picker > .asked, Screen.-short Picker > .keys { margin: 0; }
    """
    SCOPED_CSS = False

    def __init__(self, question: Question, answer: Callable[[tuple[str, ...]], None]) -> None:
        super().__init__()
        self._question, self._answer = question, answer
        self._labels = [option.label for option in question.options]
        self.field_row = len(self._labels)
        self._index = 0
        self._ticked: set[int] = set()
        if question.recommended in self._labels:
            self._index = self._labels.index(question.recommended)
            if question.multiple:
                self._ticked.add(self._index)
        self._field = self._make_field()
        self.can_focus = not self._field
        self._words = [Static(classes="words") for _ in self._labels]
        bodies: list[Widget] = [*self._words, self._field] if self._field else [*self._words]
        self._marks = [Static(classes="mark") for _ in bodies]
        self._rows = [Horizontal(mark, body, classes="row") for mark, body in zip(self._marks, bodies, strict=True)]

    def _make_field(self) -> AnswerField | None:
        if self._question.free_text or not self._labels:
            return AnswerField(self, "Type your own answer")
        return None

    def compose(self) -> ComposeResult:
        # The question itself is in bold, and what explains it is not.
        asked, *explanation = re.split(_END_OF_QUESTION, printable(self._question.question).strip(), maxsplit=1)
        yield Static(Content.assemble((asked, "bold"), *explanation), classes="asked")
        yield from self._rows
        yield Static(Content(" · ".join([*self._ways_to_choose(), "enter sends", "esc cancels"])), classes="keys")

    def _ways_to_choose(self) -> list[str]:
        if not self._labels:
            return []
        return ["↑↓ move", "space or a number ticks" if self._question.multiple else "a number picks"]

    # Drawing

    def on_mount(self) -> None:
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def on_input_changed(self) -> None:
        self._draw()

    def _draw(self) -> None:
        for index, (row, mark) in enumerate(zip(self._rows, self._marks, strict=True)):
            is_lit = index == self._current or self._is_ticked(index)
            mark.update(Content.styled(self._mark(index), "$accent" if is_lit else "$text-muted"))
            row.set_class(index == self._current, "current")
        room = (self.size.width or self.app.size.width) - len(self._mark(0))
        for words, content in zip(self._words, self._options(room), strict=True):
            words.update(content)

    def _mark(self, index: int) -> str:
        pointer = "❯" if index == self._current else " "
        digits = len(str(len(self._rows)))
        mark = f"{pointer} {index + 1:>{digits}}. "
        if self._question.multiple:
            mark += "[x] " if self._is_ticked(index) else "[ ] "
        return mark

    def _options(self, room: int) -> list[Content]:
        """Reasons stand beside their labels if all fit, else under them. With too few rows, most are cut short."""
        titles = [self._title(index) for index in range(len(self._labels))]
        reasons = [one_line(option.reason, _LONGEST_LABEL) for option in self._question.options]
        column = max((title.cell_length for title in titles), default=0) + 2
        all_fit_beside = all(column + len(reason) <= room for reason in reasons)
        if not all_fit_beside:
            column = min(column, room // 2)
        rows_if_under = sum(2 + len(reason) // max(1, room) for reason in reasons)
        other_rows = _ROWS_AROUND_OPTIONS + (_ROWS_FOR_A_DOCUMENT if self._question.document else 0)
        all_fit_under = rows_if_under + other_rows <= self.app.size.height
        options = []
        for index, (title, reason) in enumerate(zip(titles, reasons, strict=True)):
            muted = Content.styled(reason, "$text-muted")
            gap = max(2, column - title.cell_length)
            beside = Content.assemble(title, " " * gap, muted)
            is_wanted_whole = index == self._current and beside.cell_length > room
            if not reason:
                options.append(title)
            elif all_fit_beside or not (all_fit_under or is_wanted_whole):
                options.append(beside.truncate(room, ellipsis=True))
            else:
                options.append(Content.assemble(title, "\n", muted))
        return options

    def _title(self, index: int) -> Content:
        label = self._labels[index]
        title = Content.styled(one_line(label, _LONGEST_LABEL), "bold $accent" if index == self._current else "")
        return Content.assemble(title, (" (recommended)", "$success")) if label == self._question.recommended else title

    # Choosing

    @property
    def _current(self) -> int:
        """The row that enter sends."""
        return self._index

    @property
    def _typed(self) -> str:
        return self._field.value.strip() if self._field else ""

    def _is_ticked(self, index: int) -> bool:
        if not self._question.multiple:
            return False
        return bool(self._typed) if index == self.field_row else index in self._ticked

    def move_to(self, index: int) -> None:
        index %= len(self._rows)
        if index != self._index:
            self._index = index
            self._draw()
            self._rows[index].scroll_visible(animate=False)

    def take(self, event: events.Key) -> bool:
        """Act on a key. False leaves it to the field."""
        on_an_option = self._index != self.field_row
        character = event.character or ""
        match event.key:
            case "up":
                self.move_to(self._index - 1)
            case "down" | "tab":
                self.move_to(self._index + 1)
            case "enter":
                self._send()
            case "space" if on_an_option:
                if self._question.multiple:
                    self._pick(self._index)
            case _ if on_an_option and character.isdecimal() and 0 < int(character) <= len(self._rows):
                self._pick(int(character) - 1)
            case _:
                if self._field and event.is_printable:
                    self.move_to(self.field_row)
                return False
        return True

    def _pick(self, index: int) -> None:
        self.move_to(index)
        if index == self.field_row:
            return
        if self._question.multiple:
            self._ticked ^= {index}
            self._draw()
        else:
            self._answer((self._labels[index],))

    def _send(self) -> None:
        chosen = [self._labels[index] for index in sorted(self._ticked)]
        if self._typed and (self._question.multiple or self._current == self.field_row):
            chosen.append(self._typed)
        if not chosen and self._current != self.field_row:
            chosen = [self._labels[self._current]]
        if chosen:
            self._answer(tuple(chosen))

    def on_key(self, event: events.Key) -> None:
        if not self._field and self.take(event):
            event.stop()
            event.prevent_default()

    def on_click(self, event: events.Click) -> None:
        for index, row in enumerate(self._rows):
            if row.region.contains_point(event.screen_offset):
                self._pick(index)


class ConsentPicker(Picker):
    """The picker for a question of consent. No key acts before enter, and then the whole typed text decides."""

    def _make_field(self) -> AnswerField:
        return AnswerField(self, "Type your own answer" if self._question.free_text else "Type a number")

    def _ways_to_choose(self) -> list[str]:
        return ["↑↓ or a number chooses"]

    def _mark(self, index: int) -> str:
        mark = super()._mark(index)
        return re.sub(r"[\d.]", " ", mark) if index == self.field_row else mark

    @property
    def _current(self) -> int:
        if not self._typed:
            return self._index
        numbers = [str(number) for number in range(1, len(self._labels) + 1)]
        return numbers.index(self._typed) if self._typed in numbers else self.field_row

    def take(self, event: events.Key) -> bool:
        if event.key == "enter":
            if self._question.free_text or self._current != self.field_row:
                self._send()
            return True
        if event.key in ("up", "down"):
            return bool(self._typed) or super().take(event)
        if event.is_printable:
            self.move_to(self.field_row)
        return event.key == "tab"
