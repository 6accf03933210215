"""A workspace's running servers: started on first need, kept up to date, and left alone once they fail."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import App, LuxeError, explain, in_thread, one_line

from . import Disk
from .errors import Snapshot
from .finding import Launch, finder_of
from .watching import Watch

if TYPE_CHECKING:
    from .server import LanguageServer

_MOST_SERVERS = 4  # each can take a gigabyte, and a monorepo can call for dozens
_MOST_FAILURES = 3
_HUNG_SECS = 180


class Slot:
    """The server for one launch. It takes one comparison at a time, since each sets what the open files hold."""

    def __init__(self, app: App, launch: Launch) -> None:
        self._app, self._launch = app, launch
        self.lock = asyncio.Lock()
        self.has_answered = False
        self._server: LanguageServer | None = None
        self._watch = Watch(app, launch)
        self._scanned_at = 0

    async def compare(self, before: Mapping[Path, str], after: Mapping[Path, str]) -> tuple[Snapshot, Snapshot]:
        """The errors in two states of some files. The second is the one on disk."""
        edited = [path for path in {*before, *after} if before.get(path) != after.get(path)]
        server = await self._ready(edited)
        server.show(before)
        old = await server.errors()
        # ty takes no news of a file that is open, so it is told while the created and the deleted ones are closed.
        server.show({path: text for path, text in before.items() if path in after})
        server.changed_on_disk(self._watch.look_at(edited))
        server.show(after)
        server.saved(edited)
        new = await server.errors()
        self.has_answered = True
        return Snapshot(_lines(before), old), Snapshot(_lines(after), new)

    async def _ready(self, edited: list[Path]) -> "LanguageServer":
        """A server that knows of every change on disk, but for those to the edited files."""
        disturbances = self._app.shared(Disk).disturbances
        if self._server and self._server.has_ended:
            raise LuxeError(await self._server.channel.last_words())
        if self._server and self._watch.packages_have_changed():
            await self.close()
        if not self._server:
            await in_thread(lambda: import_module(".server", __package__))  # pygls takes a third of a second to load
            from .server import LanguageServer

            self._watch = Watch(self._app, self._launch)
            await self._watch.scan()
            self._server = LanguageServer(self._app, self._launch)
            await self._server.start()
        elif self._scanned_at != disturbances:
            self._server.changed_on_disk(await self._watch.scan(but_for=edited))
            self._server.forget_errors()  # it may watch some folders itself, as tsserver does node_modules
        self._server.changed_on_disk(self._watch.look_among(self._app.shared(Disk).written.difference(edited)))
        self._scanned_at = disturbances
        return self._server

    async def close(self) -> None:
        server, self._server = self._server, None
        if server:
            await server.close()


def _lines(texts: Mapping[Path, str]) -> dict[Path, list[str]]:
    return {path: text.split("\n") for path, text in texts.items()}


class Pool:
    """The servers of one workspace, which all of its sessions share."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._slots: dict[object, Slot] = {}  # the one used last comes last
        self._failures: Counter[Path] = Counter()  # by program
        self._named: set[str] = set()  # the servers whose trouble the user has heard of
        app.exits.push_async_callback(self._close)

    async def compare(
        self, launch: Launch, before: Mapping[Path, str], after: Mapping[Path, str]
    ) -> tuple[Snapshot, Snapshot] | None:
        """None if the server failed."""
        slot = self._slots.pop(launch.key, None) or Slot(self._app, launch)
        self._slots[launch.key] = slot
        async with slot.lock:
            await self._make_room()
            try:
                async with asyncio.timeout(_HUNG_SECS):
                    return await slot.compare(before, after)
            except TimeoutError:
                self._failed(launch, f"it gave no answer for {_HUNG_SECS // 60} minutes", for_good=True)
            except Exception as error:  # a reply of any shape can come
                self._app.log(f"The language server {launch.program} failed", error)
                is_misshapen = isinstance(error, LookupError | TypeError | AttributeError)
                why = "its answer did not follow the protocol" if is_misshapen else explain(error)
                self._failed(launch, why, for_good=not slot.has_answered)
            except asyncio.CancelledError:
                if not slot.has_answered:  # it may be half started
                    await slot.close()
                raise
            await slot.close()
            return None

    def has_answered(self, launch: Launch) -> bool:
        return launch.key in self._slots and self._slots[launch.key].has_answered

    def _failed(self, launch: Launch, why: str, *, for_good: bool) -> None:
        self._failures[launch.program] += 1
        outcome = "It is started again."
        if for_good or self._failures[launch.program] >= _MOST_FAILURES:
            finder_of(self._app).give_up_on(launch)
            outcome = "Edits go on without it."
        why = one_line(self._app.mask(why), 300)
        self.tell_once(launch, f"The language server {launch.kind.name} failed: {why}. {outcome}")

    def tell_once(self, launch: Launch, trouble: str) -> None:
        """A server gets one notice, whatever goes wrong with it later."""
        if launch.kind.name not in self._named:
            self._named.add(launch.kind.name)
            self._app.warn(trouble)

    async def _make_room(self) -> None:
        for key, slot in list(self._slots.items())[:-_MOST_SERVERS]:
            if key in self._slots and not slot.lock.locked():
                del self._slots[key]
                await slot.close()

    async def _close(self) -> None:
        await asyncio.gather(*(slot.close() for slot in self._slots.values()))
