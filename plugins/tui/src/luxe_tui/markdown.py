"""Markdown as lines, painted a block at a time so that a stream costs the same however long it gets."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from rich import box
from rich.table import Table
from rich.text import Text
from textual.strip import Strip

from luxe_core import printable

from .cards import Card
from .code import highlight
from .paint import BLANK, Line, Painter, styled

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "code_inline": "name", "link": "underline"}
_MOST_OPEN_LINES = 30


def code_blocks(source: str) -> list[str]:
    return [token.content.rstrip("\n") for token in _PARSER.parse(source) if token.type in ("fence", "code_block")]


def paint_markdown(painter: Painter, source: str) -> list[Line]:
    """Indented, to stand under the words of the cards that start with a mark."""
    return painter.indent(_blocks(painter.inset(2), SyntaxTreeNode(_PARSER.parse(printable(source))).children), "  ")


class MarkdownCard(Card):
    """A finished piece of a document."""

    def __init__(self, source: str) -> None:
        self._source = source

    def paint(self, painter: Painter) -> list[Line]:
        return paint_markdown(painter, self._source) or [BLANK]


class Section(NamedTuple):
    """A heading, and all up to the next. What comes before the first has level 0."""

    level: int
    title: str
    source: str


def split_at_headings(source: str) -> list[Section]:
    source = printable(source)
    rows, starts = source.split("\n"), {0: (0, "")}
    for token, inline in pairwise(_PARSER.parse(source)):
        if token.type == "heading_open" and token.level == 0 and token.map:
            starts[token.map[0]] = (int(token.tag[1]), "".join(part.content for part in inline.children or ()))
    spans = pairwise([*starts, len(rows)])
    sections = (Section(*starts[first], "\n".join(rows[first:end])) for first, end in spans)
    return [section for section in sections if section.source.strip()]


class Stream:
    """Markdown that is still arriving. Blocks that can no longer change are painted once."""

    def __init__(self, painter: Painter) -> None:
        self.painter = painter
        self._settled: list[Line] = []
        self._tail, self._seen = "", 0

    def paint(self, source: str) -> list[Line]:
        self._tail += source[self._seen :].replace("\r", "")
        self._seen = len(source)
        if "\n" in self._tail:
            self._settle()
        return self._settled + paint_markdown(self.painter, self._tail)

    def _settle(self) -> None:
        rows = self._tail.split("\n")
        # The last row is left out: until it is whole, it may look like the start of a block that it is not.
        starts = [token for token in _PARSER.parse("\n".join(rows[:-1])) if token.map and _starts_a_block(token)]
        if not starts:
            return
        last = starts[-1]
        first_row, end_row = last.map or (0, 0)
        if first_row:  # all before the last block is final
            self._settled += paint_markdown(self.painter, "\n".join(rows[:first_row]))
            between_items = all(token.type == "list_item_open" for token in starts[-2:])
            if not between_items:
                self._settled.append(BLANK)
            self._tail = "\n".join(rows[first_row:])
            return
        cut = end_row - 2
        if last.type in ("fence", "paragraph_open") and cut > _MOST_OPEN_LINES:  # one long block is settled in parts
            self._settled += paint_markdown(self.painter, "\n".join(rows[:cut]) + "\n")
            opening_fence = rows[:1] if last.type == "fence" else []
            self._tail = "\n".join(opening_fence + rows[cut:])


def _starts_a_block(token: Token) -> bool:
    """Whether it opens a block at the top of the document, or an item of a list there."""
    return token.level == (1 if token.type == "list_item_open" else 0)


def _blocks(painter: Painter, nodes: Iterable[SyntaxTreeNode], *, tight: bool = False) -> list[Line]:
    lines: list[Line] = []
    for node in nodes:
        if lines and not tight:
            lines.append(BLANK)
        lines += _block(painter, node)
    return lines


def _block(painter: Painter, node: SyntaxTreeNode) -> list[Line]:
    match node.type:
        case "heading":
            return painter.prose(
                Text.assemble(_inline(node, "bold"), style="accent" if node.tag in ("h1", "h2") else "")
            )
        case "fence" | "code_block":
            language, *_ = node.info.split() or [""]
            code = highlight(node.content.removesuffix("\n"), language)
            return painter.tint(painter.indent(painter.inset(2).verbatim(code), " "), "panel")
        case "blockquote":
            bar = Text("▎ ", "faint")
            return painter.indent(_blocks(painter.inset(2), node.children), bar, bar)
        case "bullet_list" | "ordered_list":
            return list(_items(painter, node))
        case "table":
            return _table(painter, node)
        case "hr":
            return [painter.row(Text("─" * painter.width, "faint"))]
    return painter.prose(_inline(node))


def _items(painter: Painter, node: SyntaxTreeNode) -> Iterator[Line]:
    for number, item in enumerate(node.children, start=int(node.attrs.get("start", 1))):
        mark = Text(f"{number}. " if node.type == "ordered_list" else "• ", "muted")
        first, *rest = painter.indent(_blocks(painter.inset(len(mark)), item.children, tight=True) or [BLANK], mark)
        yield first._replace(lead=mark.plain.replace("•", "-") + first.lead)
        for line in rest:
            is_inner_item = line.lead.strip()
            yield line._replace(lead=" " * len(mark) + line.lead) if is_inner_item else line


def _table(painter: Painter, node: SyntaxTreeNode) -> list[Line]:
    head, *body = (row.children for section in node.children for row in section.children)
    table = Table(box=box.ROUNDED, border_style="faint", header_style="bold")
    for cell in head:
        to_right = cell.attrs.get("style") == "text-align:right"
        table.add_column(_inline(cell), overflow="fold", justify="right" if to_right else "left")
    for row in body:
        table.add_row(*map(_inline, row))
    options = painter.console.options.update_width(painter.width)
    return [Line(Strip(row)) for row in painter.console.render_lines(table, options, pad=False)]


def _inline(node: SyntaxTreeNode, style: str = "") -> Text:
    if node.type in ("softbreak", "hardbreak"):
        return Text("\n")
    inner = [_inline(child) for child in node.children] or [styled(node.content if node.token else "")]
    text = Text.assemble(*inner, style=style or _INLINE_STYLES.get(node.type, ""))
    # A link's address is shown, not hidden behind its words.
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    return Text.assemble(text, styled(f" ({address})", "muted")) if address not in ("", text.plain) else text
