"""The cards for what is said: by the user, the model and Luxe."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from luxe_core import clip, one_line, plural

from ..checklist import Checklist, paint_checklist, progress
from ..composing.excerpts import detach
from ..diff_rows import diff_rows, is_diff, paint_diff
from ..paint import BLANK, Line, Painter, key_hints, styled
from .base import Card, Folding, left_out

if TYPE_CHECKING:
    from ..markdown import Stream

_USER_LINES, _USER_CHARS, _USER_LAST_CHARS = 12, 3000, 300
_LIVE_THINKING_CHARS, _GLIMPSE_CHARS = 4000, 400
_PLUGIN_CHARS = 20_000
_TONE_INKS = {"plain": "name", "good": "ok", "warning": "literal", "bad": "error"}
_NAME = ("█   █ █ █ █ █▀▀", "█   █ █ ▄▀▄ █▀ ", "▀▀▀ ▀▀▀ ▀ ▀ ▀▀▀")
_FIRST_KEYS = {"/": "commands", "@": "files", "!": "shell", "shift+tab": "plan"}


class WelcomeCard(Card):
    """The name, the folder and the first keys to know."""

    def __init__(self, folder: Path) -> None:
        home = Path.home()
        self._folder = Path("~", folder.relative_to(home)) if folder.is_relative_to(home) else folder

    def paint(self, painter: Painter) -> list[Line]:
        beside = (styled(str(self._folder), "bold"), key_hints(_FIRST_KEYS), Text())
        rows = (Text.assemble("  ", (row, "accent"), "   ", words) for row, words in zip(_NAME, beside, strict=True))
        return [BLANK, *map(painter.row, rows)]


class UserCard(Folding):
    """A message that the user sent."""

    def __init__(self, text: str, images: int = 0) -> None:
        typed, self._excerpts = detach(text)
        self.text, self._images = typed.strip("\n"), images

    def searchable(self, painter: Painter) -> str:
        return self.text

    def paint(self, painter: Painter) -> list[Line]:
        inner, text = painter.inset(3), self.text
        shown = text if self.is_open else "\n".join(text[:_USER_CHARS].split("\n")[:_USER_LINES])
        lines = inner.prose(styled(shown))
        if shown != text:  # the last line stays in view, since a question often follows a paste
            hidden = text[len(shown) :]
            last_line = hidden[-_USER_LAST_CHARS:].rpartition("\n")[2]
            if skipped := hidden.removesuffix(last_line).strip("\n"):
                lines += left_out(inner, skipped.count("\n") + 1)
            lines += inner.prose(styled(last_line))
        if self._images:
            lines.append(inner.row(Text(f"▣ {plural(self._images, 'image')} attached", "name")))
        lines += [inner.row(styled(f"▣ {title} attached", "name")) for title in self._excerpts]
        return painter.quoted(lines, "accent")


class Streamed(Card):
    """Text that arrives in pieces, until `finish` gives the whole."""

    def __init__(self) -> None:
        self.text, self.whole = "", False

    def searchable(self, painter: Painter) -> str:
        return self.text

    def append(self, text: str) -> None:
        self.text += text
        self.changed()

    def finish(self, text: str) -> None:
        self.text, self.whole = text, True
        self.changed()


class ReplyCard(Streamed):
    """The model's reply, as Markdown."""

    _stream: Stream | None = None

    def paint(self, painter: Painter) -> list[Line]:
        from ..markdown import Stream, paint_markdown

        if self.whole:
            self._stream = None
            return paint_markdown(painter, self.text)
        if not self._stream or self._stream.painter != painter:
            self._stream = Stream(painter)
        return self._stream.paint(self.text)


class ThinkingCard(Streamed, Folding):
    """The model's thinking: one line of it, until it is opened."""

    stacks = True

    def paint(self, painter: Painter) -> list[Line]:
        title = Text("∴ Thought" if self.whole else "∴ Thinking", "muted")
        if self.is_open:
            text = self.text if self.whole else self.text[-_LIVE_THINKING_CHARS:]
            body = painter.marked("  ", Text.assemble(styled(text.strip(), "italic"), style="muted"))
            return [painter.row(title), *body]
        latest_line = self.text[-_GLIMPSE_CHARS:].rstrip().split("\n")[-1]
        glimpse = one_line(self.text if self.whole else latest_line, _GLIMPSE_CHARS).replace("**", "")
        return [painter.row(Text.assemble(title, "  ", (glimpse, "italic"), style="muted"))]


class NoticeCard(Card):
    """Luxe's own words, in the `ink` of how serious they are. A diff in them is shown as one."""

    stacks = True

    def __init__(self, text: str, mark: str = "·", ink: str = "muted") -> None:
        self._text, self._mark, self._ink = text.rstrip("\n"), mark, ink

    def searchable(self, painter: Painter) -> str:
        return self._text

    def paint(self, painter: Painter) -> list[Line]:
        if is_diff(self._text):
            return painter.indent(paint_diff(painter.inset(2), list(diff_rows(self._text)), name_files=True), "  ")
        return painter.marked(Text(f"{self._mark} ", self._ink), styled(self._text, self._ink))


class AnswerCard(Card):
    """A question, with what the user answered."""

    def __init__(self, question: str, answer: str) -> None:
        self._question, self._answer = question, answer

    def paint(self, painter: Painter) -> list[Line]:
        answer = styled(self._answer, "bold") if self._answer else Text("Not answered", "muted")
        inner = painter.inset(3)
        lines = inner.prose(styled(self._question, "muted")) + inner.marked(Text("→ ", "plan"), answer)
        return painter.quoted(lines, "plan")


class ChecklistCard(Folding):
    """The agent's checklist at one moment."""

    stacks = is_open = True

    def __init__(self, checklist: Checklist) -> None:
        self._checklist = checklist

    def searchable(self, painter: Painter) -> str:
        return "\n".join(item.text for item in self._checklist)

    def paint(self, painter: Painter) -> list[Line]:
        title = Text.assemble(("● ", "ok"), ("to do", "bold"), (f"  {progress(self._checklist)}", "muted"))
        items = paint_checklist(painter.inset(2), self._checklist) if self.is_open else []
        return [painter.row(title), *painter.indent(items, "  ")]


class PluginCard(Card):
    """A plugin's titled block of plain text."""

    def __init__(self, title: str, text: str, tone: str) -> None:
        self._title, self._text, self._ink = title, clip(text.strip("\n"), _PLUGIN_CHARS), _TONE_INKS.get(tone, "name")

    def paint(self, painter: Painter) -> list[Line]:
        inner, bar = painter.inset(2), Text("▎ ", self._ink)
        lines = inner.prose(Text.assemble((one_line(self._title, 300), "bold"), style=self._ink))
        if self._text:
            lines += inner.prose(styled(self._text))
        return painter.indent(lines, bar, bar)


class SheetCard(Card):
    """Titled lists of terms and what they mean."""

    def __init__(self, sections: Mapping[str, Mapping[str, str]]) -> None:
        self._sections = sections

    def paint(self, painter: Painter) -> list[Line]:
        lines: list[Line] = []
        for title, terms in self._sections.items():
            if lines:
                lines.append(BLANK)
            lines.append(painter.row(Text(f"  {title}", "bold")))
            column = max(map(len, terms))
            for term, meaning in terms.items():
                lines += painter.marked(styled(f"  {term:<{column}}  ", "accent"), styled(meaning))
        return lines
