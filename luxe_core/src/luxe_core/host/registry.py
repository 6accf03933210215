"""Finding plugins, importing them and checking their hooks."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import takewhile
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy
from attrs import define

from ..basics.errors import ConfigError, LuxeError, explain
from ..basics.text import suggest
from ..spec import hooks
from ..system.deadlines import Alarm

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

# The plugin API that this Luxe has. A plugin that sets `LUXE_API` to another is not loaded.
API_VERSION = 1
GUARD_GROUP, PLUGIN_GROUP = "luxe.guards", "luxe.plugins"

Warn = Callable[[str, BaseException | None], None]


@define
class Plugin:
    """One plugin, loaded or not."""

    name: str
    entry_point: EntryPoint | None = None  # None if a program passed it in
    module: object = None  # None if it is disabled, or failed
    error: str = ""  # why it failed
    seconds: float = 0.0  # how long it took to load

    @property
    def is_guard(self) -> bool:
        """Whether Luxe must not go on without it."""
        return self.entry_point is not None and self.entry_point.group == GUARD_GROUP


class Implementation(NamedTuple):
    """One plugin's function for a hook, with the names of the arguments that it takes."""

    plugin: Plugin
    function: Callable[..., Any]
    argument_names: tuple[str, ...]
    is_async: bool


class _Manager(pluggy.PluginManager):
    """Reads a module's marks directly. Pluggy's careful look at each name adds milliseconds to a start."""

    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        if not isinstance(plugin, ModuleType):
            return super().parse_hookimpl_opts(plugin, name)
        value = vars(plugin).get(name)
        return getattr(value, "luxe_impl", None) if type(value) in (FunctionType, MethodType) else None

    def parse_hookspec_opts(self, module_or_class: Any, name: str) -> pluggy.HookspecOpts | None:
        return getattr(vars(module_or_class).get(name), "luxe_spec", None)

    def marked_hooks(self, plugin: object) -> dict[str, pluggy.HookimplOpts]:
        """What is marked `@hookimpl` in a plugin: each hook's name, with the marker's options."""
        marked = ((name, self.parse_hookimpl_opts(plugin, name)) for name in dir(plugin))
        return {options.get("specname") or name: options for name, options in marked if options is not None}


class Registry:
    """The plugins of one application, by name in `found`, and their implementations of each hook."""

    def __init__(self, warn: Warn, alarm: Alarm) -> None:
        self.found: dict[str, Plugin] = {}
        self.manager = _Manager("luxe")
        self.manager.add_hookspecs(hooks)
        self._warn, self._alarm = warn, alarm
        self._implementations: dict[str, list[Implementation]] = {}

    def discover(self, disabled: Collection[str]) -> None:
        """Load the installed plugins."""
        from importlib.metadata import entry_points

        installed = entry_points()
        for entry in (*installed.select(group=GUARD_GROUP), *installed.select(group=PLUGIN_GROUP)):
            # A standard plugin that is also installed alone is listed twice, with one target.
            first = self.found.setdefault(entry.name, Plugin(entry.name, entry)).entry_point
            if first and first.value != entry.value:
                self._warn(f'Two plugins are named "{entry.name}": {first.value} is used, not {entry.value}.', None)
        for name in set(disabled) - self.found.keys():
            self._warn(f'plugins.disabled: there is no plugin "{name}".{suggest(name, self.found)}', None)
        names = sorted(self.found.keys() - set(disabled), reverse=True)  # pluggy calls the last one registered first
        self._load([self.found[name] for name in names])

    def add(self, modules: Collection[object]) -> None:
        """Load modules, or any objects with hook methods. One that cannot be loaded raises `ConfigError`."""
        plugins = []
        for module in modules:
            if isinstance(module, str):
                raise ConfigError(f'A plugin is a module or an object, not a name. Import "{module}", and pass that.')
            if not self.manager.is_registered(module):  # which it is, if it is installed too
                name = getattr(module, "__name__", type(module).__name__)
                if name in self.found:
                    name += f"-{len(self.found)}"
                self.found[name] = Plugin(name, module=module)
                plugins.append(self.found[name])
        self._load(plugins)

    def remove(self, module: object) -> None:
        if name := self.manager.get_name(module):
            self.manager.unregister(name=name)
            del self.found[name]
            self._implementations.clear()

    def _load(self, plugins: list[Plugin]) -> None:
        # In two passes, since a plugin may implement a hook that a later one declares.
        for plugin in plugins:
            with self._loading(plugin):
                if plugin.entry_point:
                    plugin.module = plugin.entry_point.load()
                _check_api(plugin.module)
                self._declare_hooks(plugin.module)
        for plugin in plugins:
            if not plugin.error:
                with self._loading(plugin):
                    self._check_hooks(plugin.module)
                    self._warn_of_unmarked_hooks(plugin)
                    self.manager.register(plugin.module, plugin.name)
        self._implementations.clear()

    @contextmanager
    def _loading(self, plugin: Plugin) -> Iterator[None]:
        """Time a step of loading a plugin, and make a failure that plugin's alone."""
        started = time.perf_counter()
        try:
            with self._alarm:
                yield
        except (Exception, SystemExit) as error:
            if self.manager.has_plugin(plugin.name):
                self.manager.unregister(name=plugin.name)
            plugin.module, plugin.error = None, explain(error)
            if plugin.is_guard:
                problem = f"Luxe will not start without its guard {plugin.name}: {plugin.error}"
                raise ConfigError(f"{problem}. Mend it, or name it in plugins.disabled.") from error
            if not plugin.entry_point:
                raise ConfigError(f"Plugin {plugin.name} cannot be loaded: {plugin.error}") from error
            self._warn(f"Plugin {plugin.name} was skipped: {plugin.error}", error)
        plugin.seconds += time.perf_counter() - started

    def _declare_hooks(self, module: object) -> None:
        declare = getattr(module, hooks.luxe_hookspecs.__name__, None)
        for spec in declare() if declare else ():
            if not inspect.isroutine(spec) or not hasattr(spec, "luxe_spec"):
                raise LuxeError(f"luxe_hookspecs gave {spec!r}, which is not a function marked @hookspec.")
            self.manager.add_hookspecs(SimpleNamespace(**{spec.__name__: spec}))  # type: ignore[arg-type]

    def _check_hooks(self, module: object) -> None:
        for hook, options in self.manager.marked_hooks(module).items():
            if not self._is_declared(hook) and not options.get("optionalhook"):
                raise LuxeError(f'there is no hook "{hook}".{suggest(hook, self.declared_hooks())}')
            if options.get("wrapper") or options.get("hookwrapper"):
                raise LuxeError(f"{hook} is a wrapper, and Luxe's hooks cannot be wrapped.")

    def _warn_of_unmarked_hooks(self, plugin: Plugin) -> None:
        for name in vars(self.manager.hook).keys() & dir(plugin.module):
            function = getattr(plugin.module, name)
            is_marked = hasattr(function, "luxe_impl") or hasattr(function, "luxe_spec")
            if inspect.isroutine(function) and not is_marked:
                self._warn(f"Plugin {plugin.name}: {name} is not called, since it is not marked @hookimpl.", None)

    def _is_declared(self, hook: str) -> bool:
        caller = getattr(self.manager.hook, hook, None)
        return caller is not None and caller.has_spec()

    def declared_hooks(self) -> list[str]:
        """The core's hooks, and those that the loaded plugins declare."""
        return [hook for hook in vars(self.manager.hook) if self._is_declared(hook)]

    def hooks_of(self, plugin: Plugin) -> list[str]:
        """The hooks that a plugin implements, declared or not."""
        return sorted(self.manager.marked_hooks(plugin.module)) if plugin.module else []

    def implementations(self, hook: str) -> list[Implementation]:
        """A hook's implementations, in the order in which they are called."""
        if hook not in self._implementations:
            caller = getattr(self.manager.hook, hook, None)
            self._implementations[hook] = [
                Implementation(
                    self.found[impl.plugin_name],
                    impl.function,
                    _arguments_for(impl, caller),
                    inspect.iscoroutinefunction(impl.function),
                )
                for impl in reversed(caller.get_hookimpls() if caller else ())
            ]
        return self._implementations[hook]


def _arguments_for(implementation: pluggy.HookImpl, caller: pluggy.HookCaller | None) -> tuple[str, ...]:
    """The hook's arguments that a function names. Pluggy would leave out one with a default, as in `end=None`."""
    offered = caller.spec.argnames if caller and caller.spec else ()
    return (*implementation.argnames, *takewhile(offered.__contains__, implementation.kwargnames))


def _check_api(module: object) -> None:
    wanted = getattr(module, "LUXE_API", API_VERSION)
    if wanted != API_VERSION:
        raise LuxeError(f"it was written for plugin API {wanted}, and this Luxe has API {API_VERSION}.")
