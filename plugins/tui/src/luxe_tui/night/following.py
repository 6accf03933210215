"""The app's tie to the loop: starting a run, keeping up with it, and moving between it and the conversation."""

from __future__ import annotations

import asyncio
import shlex
import sys
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from luxe_core import LuxeError, Runs, one_line
from luxe_core.runs import PhaseView, RunRequest, RunView, Starter

from ..listing import Bar
from ..paint import key_hints
from .page import RunPage
from .waiting import wait_in
from .wording import standing

if TYPE_CHECKING:
    from ..app import LuxeApp

_NOTE = 'The user has started a loop on "{title}". Other agents build that, in another process, so leave it to them.'


class Reminder(Bar):
    """A line above the conversation's composer, while there is a run to look at."""

    def __init__(self, night: Night) -> None:
        super().__init__(night.ui.palette.console)
        self._night = night
        self.display = False

    def on_click(self) -> None:
        self._night.ui.start(self._night.show())


class Night:
    """Follows the run for as long as the app is open, whichever of the two is on the screen."""

    def __init__(self, ui: LuxeApp) -> None:
        if not (runs := ui.luxe.service(Runs)):
            raise LuxeError("That needs the loop plugin.")
        self.ui, self.runs = ui, runs
        self.run = RunView("", (), "new")
        self.heard_at = 0.0  # when `run` was read, on the monotonic clock
        self._page: RunPage | None = None
        self._following: asyncio.Task[object] | None = None
        self.is_starting = False
        self._reminder = Reminder(self)
        ui.screen_stack[0].mount(self._reminder, before=ui.panel)
        ui.luxe.exits.callback(self._say_goodbye)

    # What the user asks for

    async def command(self, argument: str) -> None:
        await self._catch_up()
        match argument.lower():
            case "pause" | "stop" if not self.run.is_running:
                raise LuxeError("The loop is not running.")
            case "pause":
                self.runs.pause()
            case "stop":
                self.runs.stop()
            case "report":
                await self.show(report=True)
            case "" if self.run.is_running or (self.run.state == "finished" and self.runs.has_news):
                await self.show()
            case _ if _is_a_sentence(argument):
                self.ui.give_back(f"/goal {argument}")
                raise LuxeError("/loop takes a plan's file. For a task, use /goal, which is now in the composer.")
            case _:
                try:
                    arguments = shlex.split(argument)
                except ValueError as error:
                    raise LuxeError(f"/loop cannot read its arguments: {error}.") from None
                await self.start(*arguments, typed=f"/loop {argument}" if argument else "")

    async def goal(self, text: str) -> None:
        if not text:
            raise LuxeError("Say what to reach, as in /goal Make the tests pass on Python 3.14")
        await self.start(f"--goal={text}", typed=f"/goal {text}")

    async def start(self, *arguments: str, typed: str = "") -> None:
        """Ask in the conversation what is still open. If no run comes of it, `typed` goes back to the composer."""
        ui, has_begun = self.ui, False
        try:
            if await self._has_a_model():
                has_begun = await self.begin(arguments, self.in_the_conversation)
        finally:
            if not has_begun:
                ui.give_back(typed)
        if has_begun and not ui.is_covered:
            await self.show()

    @property
    def in_the_conversation(self) -> Starter:
        return Starter(self.ui.person.ask, self.ui.conversation.tell, partial(wait_in, self.ui.panel))

    async def begin(self, arguments: tuple[str, ...], starter: Starter, *, again: bool = False) -> bool:
        if self.is_starting:
            raise LuxeError("A loop is being started already.")
        model, thinking = self.ui.conversation.chosen
        options = self.ui.luxe.options
        request = RunRequest(arguments, model or options.model, thinking or options.thinking, again)
        self._set_starting(True)
        try:
            if has_begun := await self.runs.start(request, starter):
                await self._catch_up()
                self.ui.conversation.session.note(_NOTE.format(title=one_line(self.run.title)))
            return has_begun
        finally:
            self._set_starting(False)

    def _set_starting(self, is_starting: bool) -> None:
        self.is_starting = is_starting
        self._redraw(self.run, [])

    async def _has_a_model(self) -> bool:
        from ..models import pick_model

        return bool(self.ui.conversation.session.selection.name) or await pick_model(self.ui)

    async def show(self, *, report: bool = False) -> None:
        await self._catch_up()
        if not self.run.phases and not self.run.is_running:
            raise LuxeError("There is no plan yet. Write one in plan mode, or give a task with /goal TEXT.")
        await self._visit(report=report)

    async def bring_the_news(self) -> None:
        """Open on the run, unless the user has come with something else to do."""
        is_wanted = not self._is_occupied
        await self._catch_up()
        if not self.run.phases:
            self.runs.mark_seen()
        elif is_wanted and not self._is_occupied:
            await self._visit()

    @property
    def _is_occupied(self) -> bool:
        ui = self.ui
        return bool(ui.last_key or ui.conversation.busy or ui.composer.text or ui.panel.pending or ui.is_covered)

    async def _visit(self, *, report: bool = False) -> None:
        if self._page:
            return
        self._page = RunPage(self, report=report)
        try:
            for_the_conversation = await self.ui.visit(self._page)
        finally:
            self._page = None
        self._remind()
        if for_the_conversation:
            self.ui.submit(for_the_conversation)

    # Keeping up

    async def _catch_up(self) -> None:
        """Read the run afresh, since a plan or a branch that is changed between runs tells nobody."""
        views = self.runs.follow()
        first = await anext(views)
        if self._following:
            self._following.cancel()
        self._take(first)
        self._following = self.ui.start(self._follow(views))

    async def _follow(self, views: AsyncGenerator[RunView]) -> None:
        async with aclosing(views):
            async for view in views:
                self._take(view)

    def _take(self, run: RunView) -> None:
        before, self.run, self.heard_at = self.run, run, time.monotonic()
        were_working = {phase.number for phase in before.phases if before.is_running and phase.status == "working"}
        parked = [phase for phase in run.phases if phase.status == "parked" and phase.number in were_working]
        if parked:
            self.ui.alert(f"Phase {parked[0].label} is parked: {parked[0].question}")
        elif before.is_running and not run.is_running:
            self.ui.alert(f"The loop has ended: {run.why}")
        self._redraw(before, parked)

    def _redraw(self, before: RunView, newly_parked: Sequence[PhaseView]) -> None:
        self._remind()
        if self._page and self._page.is_mounted:
            self._page.take(before, newly_parked)

    def _remind(self) -> None:
        run = self.run
        self._reminder.display = run.is_running or self.runs.has_news
        where = " · in your files" if run.is_running and run.in_checkout else ""
        left = Text.assemble((" loop ", "bold"), standing(run), (f"{where} · {one_line(run.title)}", "muted"))
        self._reminder.say(left, key_hints({"ctrl+l": "shows it"}))

    def _say_goodbye(self) -> None:
        if self.run.is_running:
            with suppress(OSError):
                print("The loop goes on. `luxe` or `luxe loop watch` shows it.", file=sys.stderr)


def _is_a_sentence(argument: str) -> bool:
    """Several words, which begin with neither a flag nor a file's name that has its spaces quoted or escaped."""
    words = argument.split()
    is_shell_like = any(word.startswith(("--", "'", '"')) or word.endswith("\\") for word in words[:2])
    return len(words) > 1 and not is_shell_like
