"""The process that runs the loop in one clone. `messages` has what it and its parent say to each other."""

import asyncio
import json
import socket
from pathlib import Path

from attrs import evolve

from luxe_core import (
    App,
    ConfigError,
    Event,
    Json,
    Session,
    Spent,
    TurnEnded,
    hookimpl,
    one_line,
    structure,
    unstructure,
)

from .budget import OUT_OF_MONEY
from .messages import LONGEST_MESSAGE, Assignment, Ending, as_line
from .readiness import plan_runner

_SLOW_PUSH_SECS = 60  # after that the work goes on beside it
_NO_GATE = (
    "It has no gate, so nothing would check the work. Set gate.commands in its .luxe/config.json, or in your own "
    "config.json for all."
)


async def serve(app: App, descriptor: int) -> None:
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    reader, writer = await asyncio.open_connection(sock=connection, limit=LONGEST_MESSAGE)
    if line := await reader.readline():
        child = _Child(app, structure(json.loads(line), Assignment), reader, writer)
        child.send("ended", app.secrets.mask_json(unstructure(await child.work())))
    writer.close()
    await writer.wait_closed()


class _Child:
    """One run, and the hooks that hold each of its requests until the parent agrees."""

    def __init__(
        self, app: App, assignment: Assignment, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._app, self._assignment, self._reader, self._writer = app, assignment, reader, writer
        self._runner = plan_runner(app)
        self._allowance = assignment.allowance
        self._answers: asyncio.Queue[float] = asyncio.Queue()
        self._asking = asyncio.Lock()
        self._saves: list[asyncio.Task[None]] = []
        self._run: asyncio.Task[Json] | None = None
        self._ended_by: Ending | None = None
        self._has_no_model = False  # the last turn failed as it would in any repository

    async def work(self) -> Ending:
        self._app.plugins.add(self)
        self._run = asyncio.create_task(self._run_the_loop())
        listening = asyncio.create_task(self._listen())
        try:
            await asyncio.wait([self._run])
        except asyncio.CancelledError:
            self._end("interrupted", "It was ended by a signal.")
            await asyncio.wait([self._run])
        for task in (listening, *self._saves):
            task.cancel()
        return await self._ending(self._run)

    async def _run_the_loop(self) -> Json:
        orders, plan = self._assignment.orders, Path(self._assignment.plan_file)
        if self._assignment.state:
            await self._runner.take_over(self._assignment.state, plan, branch=orders.branch)
            self.send("took_over", None)
        return await self._runner.run(
            plan, branch=orders.branch, max_turns=orders.max_turns, max_cost=orders.max_cost, on_event=self._on_event
        )

    async def _ending(self, run: asyncio.Task[Json]) -> Ending:
        try:
            last = {"outcome": "interrupted", "why": "interrupted"} if run.cancelled() else run.result()
        except ConfigError as error:
            return Ending("refused", " ".join([str(error), *self._untrusted_settings("Its untrusted settings are")]))
        ending = Ending(last["outcome"], last["why"])
        if self._ended_by and ending.outcome != "finished":
            ending = self._ended_by
        if run.cancelled() or ending.outcome == "refused":
            return ending
        return evolve(
            ending,
            handover=await self._runner.hand_over(),
            report=await self._runner.report(),
            notes=self._untrusted_settings("It is not trusted, so it was worked on and checked without these settings"),
            has_no_model=self._has_no_model and ending.outcome == "failed",
        )

    def _untrusted_settings(self, lead: str) -> list[str]:
        """What the repository asks for in vain, so that a person can see what they would be trusting."""
        asked = [f"{key} = {json.dumps(value)}" for key, value in self._app.trust.pending.items()]
        return [f"{lead}: {'; '.join(asked)}"] if asked else []

    def _end(self, outcome: str, why: str) -> None:
        if self._run and not self._ended_by:
            self._ended_by = Ending(outcome, why)
            self._run.cancel()

    # The parent

    def send(self, kind: str, value: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(as_line({"type": kind, "value": value}))

    async def _listen(self) -> None:
        try:
            while line := await self._reader.readline():
                self._answers.put_nowait(json.loads(line))
        finally:
            if self._run and not self._run.done():
                self._end("stopped", "The fleet was stopped.")

    async def _save(self) -> None:
        async with self._asking:
            self.send("save", unstructure(await self._runner.hand_over()))
            await self._answers.get()

    # The loop

    def _on_event(self, event: Json) -> None:
        kind = event["type"]
        if kind == "run_started" and not (event["setup"]["gates"] or event["setup"]["reviewer"]):
            self._end("refused", _NO_GATE)
        if kind == "phase_started":
            self.send("doing", one_line(self._app.mask(f"phase {event['label']}: {event['title']}")).removesuffix(":"))
        # The first push takes the repository from whoever had it. After the last phase, the ending is pushed.
        is_first = kind == "phase_started" and not self._saves
        if is_first or kind == "phase_parked" or (kind == "phase_accepted" and event["next_label"]):
            self._saves.append(asyncio.create_task(self._save()))

    @hookimpl
    def luxe_event(self, session: Session, event: Event) -> None:
        if isinstance(event, Spent) and not session.parent:  # a child session's spend is its parent's too
            self.send("spent", event.cost)
            if self._allowance is not None:
                self._allowance -= event.cost or 0
        elif isinstance(event, TurnEnded) and not session.parent:
            self._has_no_model = event.no_access or event.failure == "unreachable"

    @hookimpl(tryfirst=True)
    async def luxe_before_request(self, session: Session) -> None:
        try:
            if self._saves:
                await asyncio.wait(self._saves, timeout=_SLOW_PUSH_SECS)
            if self._allowance is not None and self._allowance <= 0:
                await self._ask_for_more()
            if self._ended_by:
                await asyncio.Future()  # the run is being cancelled, and this request with it
        except asyncio.CancelledError:
            # After plugins.timeout_secs a hook is passed over, and the request would go out unpaid for.
            self._end("interrupted", "The fleet did not answer in time.")
            session.stop("The run is ending.")
            raise

    async def _ask_for_more(self) -> None:
        async with self._asking:
            self.send("more", None)
            self._allowance = 0  # a sub-agent may spend while the answer is on its way
            more = await self._answers.get()
            self._allowance += more
        if not more:
            self._end("stopped", OUT_OF_MONEY)
