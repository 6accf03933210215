"""Calling hooks, so that one plugin's failure stays that plugin's.

A hook is named by its spec, the function marked `@hookspec`. That lets a type checker compare each call's arguments
and result with the spec's signature.
"""

import asyncio
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from ..basics.errors import ConfigError, LuxeError, explain
from ..spec import hooks
from ..spec.tools import parameters_of
from ..system import deadlines
from .answers import checked
from .registry import Implementation, Plugin, Registry, Warn
from .standard import Belonging, StandardPlugins


class Named(Protocol):
    @property
    def name(self) -> str | None: ...


P = ParamSpec("P")
R = TypeVar("R")
N = TypeVar("N", bound=Named)


class PluginRefusal(LuxeError):
    """A plugin's `LuxeError`, where it came too late to stop anything. See `Plugins.call_all`."""

    def __init__(self, plugin: str, error: LuxeError) -> None:
        super().__init__(str(error))
        self.plugin = plugin


class Plugins:
    """An application's plugins, and the ways to call their hooks."""

    def __init__(self, warn: Warn, timeout: float) -> None:
        self._warn, self._timeout = warn, timeout
        self._alarm = deadlines.Alarm(timeout)
        self._registry = Registry(warn, self._alarm)

    # Which there are

    @property
    def found(self) -> Mapping[str, Plugin]:
        """Every plugin by name, those that are disabled or have failed included."""
        return self._registry.found

    def __contains__(self, name: str) -> bool:
        """Whether a plugin of this name is loaded."""
        return name in self.found and self.found[name].module is not None

    def discover(self, disabled: Collection[str]) -> None:
        """Load the installed plugins."""
        self._registry.discover(disabled)

    def add(self, *modules: object) -> None:
        """Load modules, or any objects with hook methods."""
        self._registry.add(modules)

    def remove(self, module: object) -> None:
        """Unload what `add` loaded, so that its hooks are no longer called."""
        self._registry.remove(module)

    def hooks_of(self, plugin: Plugin) -> list[str]:
        """The names of the hooks that a plugin implements. Those not in `declared_hooks` are never called."""
        return self._registry.hooks_of(plugin)

    def declared_hooks(self) -> list[str]:
        """The names of the core's hooks, and of those that the loaded plugins declare."""
        return self._registry.declared_hooks()

    @cached_property
    def standard(self) -> StandardPlugins:
        """What the plugins that Luxe ships say that they own."""
        return StandardPlugins()

    def missing_owners(self, belonging: Belonging) -> dict[str, str]:
        """The commands, modes or such of the standard plugins that are not loaded, each with its plugin's name."""
        return {thing: owner for thing, owner in self.standard.owners(belonging).items() if owner not in self}

    def missing_owner(self, belonging: Belonging, thing: str) -> str | None:
        """The standard plugin that would provide a command, a mode or such, if it is not loaded."""
        return self.missing_owners(belonging).get(thing)

    # Collecting answers

    def call(self, hook: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """Each plugin's answer, without the Nones."""
        name, arguments = _bind(hook, args, kwargs)
        answers = (self._run(name, one, arguments) for one in self._registry.implementations(name))
        return [answer for answer in answers if answer is not None]

    async def call_async(self, hook: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """The same for a hook whose implementations may be async."""
        name, arguments = _bind(hook, args, kwargs)
        answers = [await self._run_async(name, one, arguments) for one in self._registry.implementations(name)]
        return [answer for answer in answers if answer is not None]

    async def call_all(
        self, hook: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs
    ) -> tuple[list[R], list[PluginRefusal]]:
        """Like `call_async`, for what has already happened: a refusal is returned, and the others still run."""
        name, arguments = _bind(hook, args, kwargs)
        answers, refusals = [], []
        for one in self._registry.implementations(name):
            try:
                answers.append(await self._run_async(name, one, arguments))
            except LuxeError as error:
                refusals.append(PluginRefusal(one.plugin.name, error))
        return [answer for answer in answers if answer is not None], refusals

    def notify(self, hook: Callable[P, None], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Call a hook that only observes. Whatever a plugin raises is a warning."""
        name, arguments = _bind(hook, args, kwargs)
        with self._alarm:
            for plugin, function, argument_names, _ in self._registry.implementations(name):
                try:
                    _not_async(function(*[arguments[argument] for argument in argument_names]))
                except (Exception, SystemExit, asyncio.CancelledError) as error:
                    self._warn(f"Plugin {plugin.name} failed in {name}: {explain(error)}", error)
                    self._alarm.restart()

    # Passing a value from plugin to plugin

    def rewrite(self, hook: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """The hook's last argument, after each plugin has had its turn to replace it."""
        name, arguments = _bind(hook, args, kwargs)
        subject = _last_parameter(hook)
        for one in self._registry.implementations(name):
            self._replace(name, one, arguments, subject, self._run(name, one, arguments))
        return cast(R, arguments[subject])

    async def rewrite_async(self, hook: Callable[P, R | None], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """The same for a hook whose implementations may be async."""
        name, arguments = _bind(hook, args, kwargs)
        subject = _last_parameter(hook)
        for one in self._registry.implementations(name):
            self._replace(name, one, arguments, subject, await self._run_async(name, one, arguments))
        return cast(R, arguments[subject])

    def _replace(self, hook: str, one: Implementation, arguments: dict[str, Any], subject: str, answer: object) -> None:
        expected = type(arguments[subject])
        if isinstance(answer, expected):
            arguments[subject] = answer
        elif answer is not None:
            self._blame(one.plugin, hook, TypeError(f"it returned {type(answer).__name__}, not {expected.__name__}"))

    # Collecting objects

    def contributions(
        self, hook: Callable[P, Iterable[R]], /, *args: P.args, **kwargs: P.kwargs
    ) -> list[tuple[str, R]]:
        """Each object that a hook yields, after its plugin's name."""
        name, arguments = _bind(hook, args, kwargs)
        found: list[tuple[str, R]] = []
        for one in self._registry.implementations(name):
            items = self._run(name, one, arguments, finish=partial(_listed, name))
            found += [(one.plugin.name, item) for item in items or ()]
        return found

    def named(self, hook: Callable[P, Iterable[N]], /, *args: P.args, **kwargs: P.kwargs) -> dict[str, N]:
        """A hook's objects by name. Two with one name is an error, so load order never chooses."""
        return {name: sole(name, rivals) for name, rivals in self.claims(hook, *args, **kwargs).items()}

    def claims(
        self, hook: Callable[P, Iterable[N]], /, *args: P.args, **kwargs: P.kwargs
    ) -> dict[str, list[tuple[str, N]]]:
        """For each name, the objects that a hook yields with it, each after its plugin's name."""
        claims: dict[str, list[tuple[str, N]]] = {}
        for plugin, item in self.contributions(hook, *args, **kwargs):
            if isinstance(name := getattr(item, "name", None), str):
                claims.setdefault(name, []).append((plugin, item))
            else:
                self._blame(self.found[plugin], hook.__name__, TypeError(f"it gave {item!r}, which has no name"))
        return claims

    # Running one implementation

    def _run(
        self,
        hook: str,
        one: Implementation,
        arguments: Mapping[str, Any],
        finish: Callable[[Any], Any] | None = None,
    ) -> Any:
        """Its answer, or None if it failed and is skipped. `finish` runs what the answer leaves undone."""
        try:
            with self._alarm:
                answer = one.function(*[arguments[name] for name in one.argument_names])
                return finish(answer) if finish else checked(hook, _not_async(answer))
        except (Exception, SystemExit, KeyboardInterrupt, asyncio.CancelledError) as error:
            if isinstance(error, KeyboardInterrupt) and not self._alarm.was_stuck:
                raise  # ctrl+c only happened to land here
            self._blame(one.plugin, hook, error)
            return None

    async def _run_async(self, hook: str, one: Implementation, arguments: Mapping[str, Any]) -> Any:
        try:
            values = [arguments[name] for name in one.argument_names]
            if one.is_async:  # none of its code runs before it is awaited, so it needs no alarm
                answer = one.function(*values)
            else:
                with self._alarm:
                    answer = one.function(*values)
            if answer is not None and inspect.isawaitable(answer):
                answer = await deadlines.awaited(answer, self._timeout)
            return checked(hook, answer)
        except asyncio.CancelledError as error:
            if _is_being_cancelled():
                raise
            self._blame(one.plugin, hook, error)  # it awaited a cancelled task of its own
            return None
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            self._blame(one.plugin, hook, error)
            return None

    def _blame(self, plugin: Plugin, hook: str, error: BaseException) -> None:
        """Name a plugin that failed. Returns if it can be skipped, and raises if not."""
        if isinstance(error, LuxeError):
            raise error
        if isinstance(error, KeyboardInterrupt):
            self._warn(f"Plugin {plugin.name} was stuck in {hook}.", error)
            raise error
        problem = f"Plugin {plugin.name} failed in {hook}: {explain(error)}"
        self._warn(problem, error)
        if hook in hooks.CRASH_IS_A_REFUSAL or plugin.is_guard:
            raise LuxeError(problem) from error


def sole(name: str, rivals: list[tuple[str, N]], advice: str = "Turn one off with plugins.disabled.") -> N:
    """The one object that claims a name. Raises `ConfigError` if several plugins have one."""
    (first, item), *others = rivals
    if others:
        second, _ = others[0]
        raise ConfigError(
            f'Plugins {first} and {second} both have "{name}", as a {type(item).__name__.lower()}. {advice}'
        )
    return item


def _bind(hook: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A hook's name, and a call's arguments by name."""
    if args:
        kwargs |= zip(parameters_of(hook), args, strict=False)
    return hook.__name__, kwargs


def _last_parameter(hook: Callable[..., Any]) -> str:
    return list(parameters_of(hook))[-1]


def _listed(hook: str, answer: Iterable[R] | None) -> list[R]:
    return [checked(hook, item) for item in answer or () if item is not None]


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _not_async(answer: Any) -> Any:
    if inspect.iscoroutine(answer):
        answer.close()
        raise TypeError("this hook cannot be async")
    return answer
