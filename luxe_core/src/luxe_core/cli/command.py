"""What a plugin's subcommand is made with: an application, an event loop, signals and exit codes."""

from __future__ import annotations

import asyncio
import gc
import inspect
import signal
import threading
from collections.abc import Callable, Collection
from typing import Any

import click

from ..host.app import App
from ..spec import hooks
from ..spec.models import THINKING_LEVELS

INTERRUPTED = 130
_GRACE_SECS = 20
_OBJECTS_PER_COLLECTION = 5_000  # at 700, late imports are searched over and over; at 20,000, garbage piles up


class FrontendOption(click.Option):
    """A flag for `luxe_options` that is about `luxe` with no subcommand. Subcommands take it, but do not list it."""


def _shared_options(app: App, runs_agent: bool) -> list[click.Option]:
    trust = click.Option(
        ["--trust-project"], is_flag=True, help="Use this project's settings that run or loosen things."
    )
    if not runs_agent:
        return [trust]
    return [
        click.Option(["--model"], metavar="PROVIDER/ID", help="The model, for this run only."),
        click.Option(["--thinking"], type=click.Choice(THINKING_LEVELS, False), help="How hard the model thinks."),
        click.Option(["--mode"], metavar="NAME", help="The mode to start in."),
        click.Option(
            ["--on-ask"], type=click.Choice(["allow", "deny"], False), help="The answer when nobody is there."
        ),
        click.Option(["--add-dir"], metavar="PATH", multiple=True, help="Another folder that the agent may write in."),
        trust,
        *(option for _, option in app.plugins.contributions(hooks.luxe_options)),
    ]


class AppCommand(click.Command):
    """A command that calls its function with an open `App`, whose `flags` hold the shared options."""

    runs_agent = False
    unlisted: Collection[str] = ()
    _shared: list[click.Option] | None = None

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if self._shared is None:
            app = ctx.find_object(App)
            options = _shared_options(app, self.runs_agent) if app else []
            own_names = {parameter.name for parameter in self.params}
            self._shared = [option for option in options if option.name not in own_names]
            for option in self._shared:
                is_misplaced = isinstance(option, FrontendOption) and ctx.parent is not None
                option.hidden |= is_misplaced or option.name in self.unlisted
        help_option = super().get_params(ctx)[len(self.params) :]
        return [*self.params, *self._shared, *help_option]

    def invoke(self, ctx: click.Context) -> int:
        app = ctx.ensure_object(App)
        app.flags |= {option.name: ctx.params.pop(option.name) for option in self._shared or () if option.name}
        return asyncio.run(self._run(app, ctx.params))

    async def _run(self, app: App, arguments: dict[str, Any]) -> int:
        assert self.callback
        is_async = inspect.iscoroutinefunction(self.callback)
        _handle_signals(can_cancel=is_async)
        try:
            async with app:
                gc.freeze()  # what start-up made is here to stay, so collections need not look at it
                gc.set_threshold(_OBJECTS_PER_COLLECTION)
                gc.enable()
                code = self.callback(app, **arguments)
                if is_async:
                    code = await code
                return int(code or 0)
        except asyncio.CancelledError:
            return INTERRUPTED


def _handle_signals(can_cancel: bool) -> None:
    """The first signal cancels the command. A second, or no end within the grace time, breaks in."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    is_cancelled = False

    def handle(*_: object) -> None:
        nonlocal is_cancelled
        if is_cancelled or not can_cancel or task is None:
            raise KeyboardInterrupt
        is_cancelled = True
        timer = threading.Timer(_GRACE_SECS, signal.pthread_kill, (threading.get_ident(), signal.SIGTERM))
        timer.daemon = True
        timer.start()
        loop.call_soon_threadsafe(task.cancel)

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup it is ignored, and stays so
        signal.signal(signal.SIGHUP, handle)
    # Wakes the loop when a signal is delivered to another thread.
    loop.add_signal_handler(signal.SIGUSR2, lambda: None)


def command(
    name: str | None = None, *, runs_agent: bool = False, unlisted: Collection[str] = ()
) -> Callable[[Callable[..., Any]], click.Command]:
    """Like `click.command`, for a function (async or not) that takes the `App` first and may return an exit code.

    With `runs_agent` it takes the flags of `luxe` itself, such as `--model`. `unlisted` names those of them that
    mean nothing to it, as `app.options` spells them. Its help leaves them out.
    """

    def decorate(function: Callable[..., Any]) -> click.Command:
        made = click.command(name, cls=AppCommand)(function)
        made.runs_agent, made.unlisted = runs_agent, unlisted
        return made

    return decorate
