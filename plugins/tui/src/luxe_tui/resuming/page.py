"""The session picker's screen: a search line, the sessions, and the end of the current one."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from attrs import evolve
from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.worker import Worker

from luxe_core import (
    AssistantMessage,
    LuxeError,
    Record,
    SessionArchive,
    SessionInfo,
    UserMessage,
    explain,
    in_thread,
    one_line,
    plural,
)

from ..cards import Card, NoticeCard, ReplyCard, UserCard
from ..entry import after_typing, entry_line
from ..listing import Bar, Listing
from ..own_command import as_typed
from ..page import Page
from ..paint import key_hints
from ..transcript import Transcript

_SIDE_BY_SIDE_FROM_COLUMNS = 120
_PREVIEW_DELAY_SECS = 0.04  # so that a held arrow key reads no log
_INDEXED_AT_ONCE = 100
_AGES = ((86_400, "d"), (3600, "h"), (60, "min"))
_DATED_FROM_SECS = 14 * 86_400
_PICKING_KEYS = {"↑↓": "session", "enter": "go on with it", "ctrl+r": "name it", "pgup pgdn": "read", "esc": "back"}
_NOTHING_SAID = "There is nothing to show: it ends with a rewind, or with a long run of tool calls."
_NAMING_KEYS = {"enter": "save the name", "esc": "cancel"}


def _age(updated: float) -> str:
    seconds = time.time() - updated
    if seconds >= _DATED_FROM_SECS:
        return time.strftime("%Y-%m-%d", time.localtime(updated))
    return next((f"{seconds // size:.0f} {unit} ago" for size, unit in _AGES if seconds >= size), "just now")


def _describe(info: SessionInfo, width: int) -> tuple[Text, Text]:
    name = Text(f"{one_line(info.name)}  " if info.name else "", "name")
    return Text.assemble(name, one_line(info.title)), Text(_age(info.updated), "muted")


def _what_was_said(record: Record) -> Card | None:
    match record:
        case UserMessage(text):
            return UserCard(as_typed(text))
        case AssistantMessage() if record.text.strip():
            card = ReplyCard()
            card.finish(record.text)
            return card
    return None


class SessionsPage(Page[str]):
    """The sessions to search, preview and name. It is dismissed with the id of the one that is chosen."""

    DEFAULT_CSS = """
    SessionsPage > Container { height: 1fr; border-top: solid $border-blurred; border-bottom: solid $border-blurred; }
    SessionsPage Listing { height: 45%; border-bottom: solid $border-blurred; }
    SessionsPage.wide > Container { layout: horizontal; }
    SessionsPage.wide Listing { width: 45%; height: 100%; border-bottom: none; border-right: solid $border-blurred; }
    SessionsPage.wide Transcript { width: 1fr; }
    """

    def __init__(self, console: Console, archive: SessionArchive, sessions: Sequence[SessionInfo]) -> None:
        super().__init__()
        self._archive = archive
        self._sessions = {info.id: info for info in sessions}
        self._prompts: dict[str, str] = {}  # all that the user said in each, in lower case, once it has been read
        self._query = ""
        self._new_name: str | None = None  # while the current session is being named
        self._previewed = ""
        self._heading, self._entry, self._keys = Bar(console), Bar(console), Bar(console)
        self._list = Listing(console, _describe, self._on_move)
        self._preview = Transcript(console)

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._entry, Container(self._list, self._preview), self._keys)

    def on_mount(self) -> None:
        self.set_class(self.app.size.width >= _SIDE_BY_SIDE_FROM_COLUMNS, "wide")
        self._narrow()
        self._reading: Worker[None] = self.run_worker(self._read_prompts)

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= _SIDE_BY_SIDE_FROM_COLUMNS, "wide")

    # Searching

    async def _read_prompts(self) -> None:
        def read(session_ids: list[str]) -> None:
            for session_id in session_ids:
                with suppress(LuxeError, OSError):
                    self._prompts[session_id] = "\n".join(self._archive.prompts(session_id)).lower()

        ids = list(self._sessions)
        for start in range(0, len(ids), _INDEXED_AT_ONCE):
            await in_thread(partial(read, ids[start : start + _INDEXED_AT_ONCE]))
            if self._query:
                self._narrow(keep_current=True)

    def _narrow(self, *, keep_current: bool = False) -> None:
        """Sessions that match by their own row come before those that match only by a later prompt."""
        words, current = self._query.lower().split(), self._list.current
        by_row, by_prompts = [], []
        for info in self._sessions.values():
            row = f"{info.name} {info.title} {info.id}".lower()
            missing = [word for word in words if word not in row]
            if not missing:
                by_row.append(info)
            elif all(word in self._prompts.get(info.id, "") for word in missing):
                by_prompts.append(info)
        found = by_row + by_prompts
        ids = [info.id for info in found]
        self._list.offer(found, ids.index(current.id) if keep_current and current and current.id in ids else 0)

    # Showing

    def _on_move(self) -> None:
        current, found, total = self._list.current, len(self._list.items), plural(len(self._sessions), "session")
        count = f"  {found:,} of {total}" if self._query else f"  {total}"
        title = Text.assemble(("Go on with a session", "bold"), (count, "muted"))
        self._heading.say(title, Text(one_line(current.id) if current else "", "muted"))
        self._show_entry()
        if not current:
            self._previewed = ""
            self._preview.show([NoticeCard("No session matches.")])
        elif current.id != self._previewed:
            self._previewed = current.id
            show = partial(self._show_preview, current.id)
            self._previewing: Worker[None] = self.run_worker(show, group="preview", exclusive=True)

    def _show_entry(self) -> None:
        width = self.app.size.width - 2
        if self._new_name is None:
            self._entry.say(entry_line(self._query, "Search names, and all that you said", width))
        else:
            self._entry.say(Text.assemble(("Name ", "accent"), entry_line(self._new_name, "", width - 5)))
        self._keys.say(key_hints(_PICKING_KEYS if self._new_name is None else _NAMING_KEYS))

    async def _show_preview(self, session_id: str) -> None:
        await asyncio.sleep(_PREVIEW_DELAY_SECS)
        cards = await self._cards_of(session_id)
        if session_id == self._previewed:
            self._preview.show(cards)

    async def _cards_of(self, session_id: str) -> list[Card]:
        try:
            records = await in_thread(lambda: self._archive.glimpse(session_id))
        except (LuxeError, OSError) as error:
            return [NoticeCard(explain(error), "!", "literal")]
        return [card for record in records if (card := _what_was_said(record))] or [NoticeCard(_NOTHING_SAID)]

    # Keys

    def on_key(self, event: events.Key) -> None:
        current = self._list.current
        if self._new_name is not None:
            self._name_with(event, self._new_name)
        elif event.key == "enter":
            if current and self.is_current:
                self.dismiss(current.id)
        elif event.key == "ctrl+r" and current:
            self._new_name = current.name
            self._show_entry()
        elif event.key in ("pageup", "pagedown"):
            self._preview.scroll_by_key(event.key)
        elif not self._list.move_by_key(event.key):
            self._search_with(event)

    def on_paste(self, event: events.Paste) -> None:
        if self._new_name is None:
            self._search_with(event)
        else:
            self._name_with(event, self._new_name)

    def _search_with(self, event: events.Key | events.Paste) -> None:
        if (query := after_typing(self._query, event)) != self._query:
            self._query = query
            self._narrow()

    def _name_with(self, event: events.Key | events.Paste, name: str) -> None:
        if isinstance(event, events.Key) and event.key == "enter" and (current := self._list.current):
            self._save_name(current, name)
        else:
            self._new_name = after_typing(name, event)
            self._show_entry()

    def _save_name(self, info: SessionInfo, name: str) -> None:
        try:
            self._archive.rename(info.id, name)
        except (LuxeError, OSError) as error:
            self._keys.say(Text(f"The name was not saved: {one_line(explain(error), 300)}", "error"))
            return
        self._sessions[info.id], self._new_name = evolve(info, name=name.strip()), None
        self._narrow(keep_current=True)

    def action_leave(self) -> None:
        if self._new_name is None:
            super().action_leave()
        else:
            self._new_name = None
            self._show_entry()
