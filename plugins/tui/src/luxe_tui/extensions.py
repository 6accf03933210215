"""What other plugins put in the app: dock panels, status items and keys."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from textual.keys import KEY_ALIASES, Keys

from luxe_core import App, DockPanel, KeyBinding, LuxeError, Session, StatusItem, explain, hooks, in_thread, one_line

T = TypeVar("T")

SLOW_SECS = 2
_MOST_LINES = 200
_MODIFIERS = ("alt", "ctrl", "shift", "super")
_NAMED_KEYS = {key.value for key in Keys if "+" not in key.value}
_SENT_AS = {alias: key for key, aliases in KEY_ALIASES.items() for alias in aliases} | {"ctrl+h": "backspace"}


class Readout:
    """One plugin's lines of text, as they last were.

    The plugin is asked in a thread, one call at a time, so that it can be slow without holding up the screen.
    """

    def __init__(self, app: App, plugin: str, title: str, read: Callable[[Session], Iterable[str] | str | None]):
        self.title = title
        self.lines: list[str] = []
        self._app, self._plugin, self._read = app, plugin, read
        self._wanted_for: Session | None = None
        self._reading: asyncio.Task[None] | None = None

    def update(self, session: Session, changed: Callable[[], None]) -> None:
        """Ask the plugin again, and call `changed` if its answer differs."""
        self._wanted_for = session
        if not self._reading or self._reading.done():
            self._reading = asyncio.create_task(self._catch_up(changed))

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()

    async def _catch_up(self, changed: Callable[[], None]) -> None:
        while session := self._wanted_for:
            self._wanted_for = None
            lines = await self._ask(session)
            if lines != self.lines:
                self.lines = lines
                changed()

    async def _ask(self, session: Session) -> list[str]:
        slow = f'Plugin {self._plugin} takes over {SLOW_SECS} s to give "{self.title}", so that may be out of date.'
        timer = asyncio.get_running_loop().call_later(SLOW_SECS, self._app.warn, slow)
        try:
            answer = await in_thread(partial(self._lines_or_error, session))
        finally:
            timer.cancel()
        if isinstance(answer, BaseException):
            self._app.warn(f'Plugin {self._plugin} failed to give "{self.title}": {explain(answer)}', answer)
            return []
        return answer

    def _lines_or_error(self, session: Session) -> list[str] | BaseException:
        """An error is returned, since a `SystemExit` that reached the event loop would end it."""
        try:
            answer = self._read(session) or ()
            lines = answer.splitlines() if isinstance(answer, str) else answer
            return [one_line(self._app.mask(str(line)), 300) for line in islice(lines, _MOST_LINES)]
        except (Exception, SystemExit) as error:
            return error


class Extensions:
    """The plugins' panels, status items and keys. `taken_keys` are those that the app itself uses."""

    def __init__(self, app: App, taken_keys: Collection[str]) -> None:
        self._app = app
        self.panels = [
            Readout(app, plugin, one_line(str(panel.title)), panel.lines)
            for plugin, panel in self._gather(hooks.luxe_dock_panels, DockPanel)
        ]
        self._status_items = [
            Readout(app, plugin, one_line(str(item.name)), item.text)
            for plugin, item in self._gather(hooks.luxe_status_items, StatusItem)
        ]
        self.keys: dict[str, KeyBinding] = {}
        self._key_owners = dict.fromkeys(taken_keys, "the app")
        self._running_keys: set[str] = set()
        for plugin, binding in self._gather(hooks.luxe_keys, KeyBinding):
            self._bind(plugin, binding)

    def _gather(self, hook: Callable[[App], Iterable[T]], kind: type[T]) -> Iterator[tuple[str, T]]:
        try:
            contributions = self._app.plugins.contributions(hook, self._app)
        except LuxeError as error:
            self._app.warn(f"A plugin refused in {hook.__name__}, so none of those are shown: {error}")
            return
        for plugin, thing in contributions:
            if isinstance(thing, kind):
                yield plugin, thing
            else:
                self._app.warn(
                    f"Plugin {plugin} gave a {type(thing).__name__} in {hook.__name__}, not a {kind.__name__}."
                )

    def _bind(self, plugin: str, binding: KeyBinding) -> None:
        key = _canonical_key(str(binding.name))
        problem = f'Plugin {plugin} cannot have the key "{binding.name}"'
        if not key:
            self._app.warn(f"{problem}: name one like f6, ctrl+b or alt+k.")
        elif key in self._key_owners:
            self._app.warn(f"{problem}: it is taken by {self._key_owners[key]}.")
        else:
            self.keys[key], self._key_owners[key] = binding, f"plugin {plugin}"

    @property
    def status_words(self) -> list[str]:
        return [" ".join(item.lines) for item in self._status_items if item.lines]

    def update(self, session: Session, changed: Callable[[], None]) -> None:
        for readout in (*self.panels, *self._status_items):
            readout.update(session, changed)

    def close(self) -> None:
        for readout in (*self.panels, *self._status_items):
            readout.close()

    async def press(self, key: str, session: Session) -> str:
        """Run a plugin's key, and return what to show. Raises `LuxeError`, naming the plugin, if it fails."""
        owner = self._key_owners[key]
        if key in self._running_keys:
            raise LuxeError(f"The last {key}, of {owner}, is still running.")
        self._running_keys.add(key)
        try:
            return self._app.mask(str(await self.keys[key].run(session) or ""))
        except (Exception, SystemExit) as error:
            self._app.log(f"{key} failed", error)
            raise LuxeError(f"The key {key}, of {owner}, failed: {explain(error)}") from error
        finally:
            self._running_keys.discard(key)


def _canonical_key(name: str) -> str | None:
    """The name under which the app hears a key. None if it is no key, or one that types a character."""
    *modifiers, key = name.lower().replace(" ", "").split("+")
    if not set(modifiers) <= set(_MODIFIERS):
        return None
    is_character = key == "space" or re.fullmatch("[a-z0-9]", key)
    if is_character and set(modifiers) <= {"shift"}:
        return None
    if not is_character and key not in _NAMED_KEYS:
        return None
    canonical = "+".join([*sorted(modifiers), key])
    return _SENT_AS.get(canonical, canonical)
