"""The diff viewer's screen: the list of files, and the current one's changes."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from luxe_core import one_line, plural

from ..cards import Card, NoticeCard
from ..diff_rows import tally
from ..listing import Bar, Listing
from ..page import Page
from ..paint import end_of, key_hints
from ..transcript import Transcript
from .cards import cards_of
from .files import FileDiff

_SIDE_BY_SIDE_FROM_COLUMNS = 110
_FILES_ABOVE = 5
_KEYS = {"←→": "file", "↑↓": "scroll", "space": "read on", "home end": "top, bottom", "esc": "back"}
_MARKS = {
    "added": ("A", "ok"),
    "deleted": ("D", "error"),
    "changed": ("M", "accent"),
    "renamed": ("R", "plan"),
    "copied": ("C", "plan"),
}


def _describe(file: FileDiff, width: int) -> tuple[Text, Text]:
    extent = Text("binary", "muted") if file.is_binary else tally(file.added, file.removed)
    name, room = one_line(file.name, 1000), max(2, width - extent.cell_len - 3)
    return Text.assemble(_MARKS[file.status], " ", end_of(name, room)), extent


class DiffPage(Page[None]):
    """The files are beside the changes on a wide screen, and above them on a narrow one."""

    DEFAULT_CSS = """
    DiffPage > Container { height: 1fr; border-top: solid $border-blurred; border-bottom: solid $border-blurred; }
    DiffPage Listing { border-bottom: solid $border-blurred; }
    DiffPage.wide > Container { layout: horizontal; }
    DiffPage.wide Listing { width: 28%; border-bottom: none; border-right: solid $border-blurred; }
    DiffPage.wide Transcript { width: 1fr; }
    """

    def __init__(self, console: Console, title: str, files: Sequence[FileDiff]) -> None:
        super().__init__()
        self._inks, self._files = console, files
        extent = tally(sum(file.added for file in files), sum(file.removed for file in files))
        self._title = Text.assemble((one_line(title), "bold"), (f"  {plural(len(files), 'file')}  ", "muted"), extent)
        self._heading = Bar(console)
        self._list = Listing(console, _describe, self._show_file)
        self._changes = Transcript(console, is_document=True)
        self._cards: dict[int, list[Card]] = {}  # of the files that have been shown

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Container(self._list, self._changes)
        yield Bar(self._inks, key_hints(_KEYS))

    def on_mount(self) -> None:
        self._arrange(self.app.size.width)
        self._list.offer(self._files)

    def on_resize(self, event: events.Resize) -> None:
        self._arrange(event.size.width)

    def _arrange(self, columns: int) -> None:
        is_wide = columns >= _SIDE_BY_SIDE_FROM_COLUMNS
        self.set_class(is_wide, "wide")
        self._list.styles.height = "100%" if is_wide else min(len(self._files), _FILES_ABOVE) + 1

    def _show_file(self) -> None:
        file, index = self._list.current, self._list.index
        if index not in self._cards:
            self._cards[index] = cards_of(file) if file else [NoticeCard("No file has changed.")]
        self._changes.show(self._cards[index])
        self._changes.reveal(0)
        self._heading.say(self._title, Text(f"{index + 1:,} of {len(self._files):,}" if file else "", "muted"))

    def on_key(self, event: events.Key) -> None:
        match event.key:
            case "right" | "tab" | "n" | "l":
                self._list.step(1)
            case "left" | "shift+tab" | "p" | "h":
                self._list.step(-1)
            case "space" | "pagedown" if self._changes.is_at_end:
                self._list.step(1)
            case "q":
                self.action_leave()
            case key:
                self._changes.scroll_as_a_pager(key)
