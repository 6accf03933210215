"""Reducing output that was drawn for a terminal to the text that would be left on it."""

import re

# Colours, titles, links and the like: every escape sequence but those that `_MOVE` follows.
_DECORATION = (
    r"\x1b\[(?!\d{0,9}[ABDEFGJK])[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-9A-Z]|\x1b[78=>]"
)
_MOVE = r"(\r|\x08+|\x1b\[\d{0,9}[ABDEFGJK])"


def as_last_shown(output: str) -> str:
    """The output without colour codes, and with only the last frame of whatever was redrawn."""
    output = output.replace("\r\n", "\n")
    if "\x1b" in output:
        output = re.sub(_DECORATION, "", output)
    if not any(control in output for control in "\r\x08\x1b"):
        return output
    screen = _Screen()
    first_text, *rest = re.split(_MOVE, output)
    screen.write(first_text)
    for move, text in zip(rest[::2], rest[1::2], strict=True):
        screen.move(move)
        screen.write(text)
    return "\n".join(screen.lines)


class _Screen:
    """Lines and a cursor. It has no columns: text that is written from a line's start replaces the whole line."""

    def __init__(self) -> None:
        self.lines = [""]
        self._row = 0
        self._at_line_start = True

    def write(self, text: str) -> None:
        for index, piece in enumerate(text.split("\n")):
            if index > 0:
                self._go_to_row(self._row + 1)
            if piece:
                self.lines[self._row] = piece if self._at_line_start else self.lines[self._row] + piece
                self._at_line_start = False

    def move(self, code: str) -> None:
        if code == "\r":
            self._at_line_start = True
        elif code.startswith("\x08"):
            self._go_left(len(code))
        else:
            self._follow_escape(letter=code[-1], number=int(code[2:-1] or 0))

    def _follow_escape(self, letter: str, number: int) -> None:
        match letter:
            case "A" | "F":  # up
                self._go_to_row(max(0, self._row - max(number, 1)))
            case "B" | "E":  # down
                self._go_to_row(min(len(self.lines), self._row + max(number, 1)))
            case "D":  # left
                self._go_left(max(number, 1))
            case "G" if number <= 1:  # to the first column
                self._at_line_start = True
            case "K" if number > 0 or self._at_line_start:  # erase the line
                self.lines[self._row] = ""
            case "J" if number == 0:  # erase what is below
                del self.lines[self._row + 1 :]

    def _go_to_row(self, row: int) -> None:
        if row == len(self.lines):
            self.lines.append("")
        self._row, self._at_line_start = row, True

    def _go_left(self, count: int) -> None:
        line = self.lines[self._row]
        if count >= len(line):
            self._at_line_start = True
        elif not self._at_line_start:
            self.lines[self._row] = line[:-count]
