"""Starting the workflow, and keeping this machine's rows in step with it.

The rows are read from the history and from the heartbeats, so that takes no worker, and no row is held in memory.
"""

import asyncio
import json
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress

from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from luxe_core import App, ConfigError, LuxeError, one_line, structure, unstructure

from ..addresses import key_of
from ..records import Fleet, Orders, Row, Run, Workflow
from ..views import Steps, show
from . import Placement
from .connection import connect
from .workflow import FleetWorkflow, Input, last_heard

_LARGEST_INPUT = 1_500_000  # Temporal refuses a payload of 2 MB
_LOOK_SECS = 1.0
_CANCEL_SECS = 15
_LONGEST_OUTAGE_SECS = 1800
_OUTAGE = (RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED, RPCStatusCode.UNKNOWN)


async def look_in(app: App, fleet: Fleet, run: Run, *, follow: bool) -> None:
    assert run.workflow
    follower = await Follower.connect(app, fleet, run.workflow.server)
    await follower.read(run, follow=follow, quiet=True)


class Follower:
    """This machine's side of a fleet's workflow."""

    def __init__(self, app: App, fleet: Fleet, server: str, client: Client) -> None:
        self._app, self._fleet, self._server, self._client = app, fleet, server, client

    @classmethod
    async def connect(cls, app: App, fleet: Fleet, server: str) -> "Follower":
        return cls(app, fleet, server, await connect(app, server))

    async def still_at_work(self) -> Run | None:
        """Catch up with the last run from this machine, and return it if it has not ended."""
        run = self._fleet.run()
        if not run or not run.workflow or not run.workflow.is_open:
            return None
        await self.read(run, follow=False, quiet=True)
        return run if run.workflow.is_open else None

    async def start(self, run: Run, orders: Orders, unfinished: list[str], placement: Placement) -> None:
        costs = {address: self._fleet.row(address).cost for address in unfinished}
        counts = Counter(self._fleet.row(address).status for address in run.addresses if address not in costs)
        data = unstructure(Input(orders, placement, costs, counts=dict(counts)))
        if len(json.dumps(data)) > _LARGEST_INPUT:
            raise ConfigError("The plan and the list are over 1.5 MB together, too much for Temporal. Split the list.")
        name = f"luxe-fleet:{run.branch}"
        try:
            handle = await self._client.start_workflow(FleetWorkflow.run, data, id=name, task_queue=placement.queue)
        except WorkflowAlreadyStartedError:
            raise ConfigError(
                f"Temporal is running {name} for another machine. Wait for it, or name another branch with --branch."
            ) from None
        except RPCError as error:
            raise LuxeError(f"Temporal did not take the work: {one_line(error.message, 300)}") from None
        run.workflow = Workflow(self._server, name, handle.first_execution_run_id or "")
        self._fleet.save_run(run)

    async def follow_to_the_end(self, run: Run) -> bool:
        """Returns whether a worker has told somebody of the end. Cancelling cancels the workflow."""
        assert run.workflow
        reading = asyncio.create_task(self.read(run, follow=True, quiet=False))
        try:
            return await asyncio.shield(reading)
        except asyncio.CancelledError:
            with suppress(TimeoutError, LuxeError, RPCError):
                async with asyncio.timeout(_CANCEL_SECS):
                    await self._client.get_workflow_handle(run.workflow.id).cancel()
                    await reading
            if run.workflow.is_open:
                show(self._app, "The workflow has not ended yet. `luxe fleet status` shows whether it does.")
            raise

    async def read(self, run: Run, *, follow: bool, quiet: bool) -> bool:
        """Store what has happened so far, or with `follow` until the end."""
        assert run.workflow
        reader = _Reader(self._client, self._fleet, run, Steps(self._app, self._fleet, run.addresses, quiet=quiet))
        try:
            await reader.read(follow=follow)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                lost = f"Temporal at {self._server} stopped answering: {one_line(error.message, 200)}."
                raise LuxeError(f"{lost} The workflow goes on, and the same command follows it again.") from None
            reader.has_ended = True  # and so long ago that Temporal has forgotten it
        if reader.has_ended:
            run.workflow.is_open = False
            self._fleet.save_run(run)
        if reader.failure:
            raise LuxeError(f"The workflow failed: {one_line(reader.failure, 300)}")
        return reader.was_announced


class _Reader:
    """One reading of a workflow, through all its runs."""

    def __init__(self, client: Client, fleet: Fleet, run: Run, steps: Steps) -> None:
        assert run.workflow
        self._client, self._fleet, self._steps, self._workflow = client, fleet, steps, run.workflow
        self._converter = client.data_converter
        self._addresses = {key_of(address): address for address in run.addresses}
        self._open: dict[int, str] = {}  # the address of each activity that has not ended, by the event that began it
        self._run_id = run.workflow.first_run_id
        self._silent_since: float | None = None  # while the server does not answer
        self.has_ended = self.was_announced = False
        self.failure = ""

    async def read(self, *, follow: bool) -> None:
        listening = asyncio.create_task(self._keep_reading_heartbeats()) if follow else None
        try:
            run_id = None
            while run_id != self._run_id:  # a run's last event may name the run that carries on
                run_id = self._run_id
                handle = self._client.get_workflow_handle(self._workflow.id, run_id=run_id)
                events = handle.fetch_history_events(wait_new_event=follow, page_size=100)
                while event := await (self._next_despite_outages(events) if follow else anext(events, None)):
                    await self._take(event)
        finally:
            if listening:
                listening.cancel()
        if not self.has_ended:
            await self._read_heartbeats()

    async def _next_despite_outages(self, events: AsyncIterator[HistoryEvent]) -> HistoryEvent | None:
        """The SDK gives up after ten seconds, which is less than a server takes to restart."""
        while True:
            try:
                return await anext(events, None)
            except RPCError as error:
                if error.status not in _OUTAGE:
                    raise
                if self._silent_since is None:
                    self._silent_since = time.monotonic()
                    self._steps.say("Temporal does not answer. Waiting for it to come back.")
                elif time.monotonic() - self._silent_since > _LONGEST_OUTAGE_SECS:
                    raise
            await asyncio.sleep(_LOOK_SECS)

    async def _take(self, event: HistoryEvent) -> None:
        match event.WhichOneof("attributes"):
            case "activity_task_scheduled_event_attributes":
                if address := self._addresses.get(event.activity_task_scheduled_event_attributes.activity_id):
                    self._open[event.event_id] = address
            case "activity_task_completed_event_attributes":
                completed = event.activity_task_completed_event_attributes
                if self._open.pop(completed.scheduled_event_id, None):
                    self._store(structure((await self._converter.decode(completed.result.payloads))[0], Row))
            case "activity_task_failed_event_attributes" | "activity_task_timed_out_event_attributes" as kind:
                ended = getattr(event, kind)
                if address := self._open.pop(ended.scheduled_event_id, None):
                    error = await self._converter.decode_failure(ended.failure)
                    row = last_heard(error, self._fleet.row(address))
                    row.status, row.doing, row.reasons = "failed", "", [f"No worker could finish it: {error}"]
                    self._store(row)
            case "workflow_execution_continued_as_new_event_attributes":
                self._run_id = event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id
            case "workflow_execution_completed_event_attributes":
                result = event.workflow_execution_completed_event_attributes.result
                self.has_ended, self.was_announced = True, (await self._converter.decode(result.payloads))[0]
            case "workflow_execution_failed_event_attributes":
                self.has_ended, self.failure = True, event.workflow_execution_failed_event_attributes.failure.message
            case "workflow_execution_canceled_event_attributes" | "workflow_execution_terminated_event_attributes":
                self.has_ended = True

    def _store(self, row: Row) -> None:
        """A worker that has not reached the loop knows nothing of the branch, so what was known of it stays."""
        if not row.phase_count:
            known = self._fleet.row(row.address)
            row.phases_done, row.phase_count = known.phases_done, known.phase_count
            row.commit, row.pushed = known.commit, known.pushed
        self._steps(row)

    async def _keep_reading_heartbeats(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECS)
            with suppress(RPCError):
                await self._read_heartbeats()

    async def _read_heartbeats(self) -> None:
        described = await self._client.get_workflow_handle(self._workflow.id, run_id=self._run_id).describe()
        self._silent_since = None
        for pending in described.raw_description.pending_activities:
            for data in await self._converter.decode(pending.heartbeat_details.payloads):
                row: Row = structure(data, Row)
                # Its result may have been read meanwhile. One that is between attempts keeps the row that it has.
                if row.status == "working" and row.address in self._open.values():
                    self._store(row)
