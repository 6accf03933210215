"""`luxe fleet worker`: the activities, and the process that serves them."""

import asyncio
import os
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from attrs import evolve
from temporalio import activity
from temporalio.client import Client, WorkflowHandle
from temporalio.exceptions import ApplicationError, TemporalError
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from luxe_core import App, Json, LuxeError, one_line, structure, try_to_lock, unstructure

from ..addresses import key_of
from ..announcing import announce_end
from ..clone import RemoteError
from ..job import Job
from ..readiness import require_ready
from ..records import Orders, Row, Status, clones_folder
from ..removing import remove_home
from ..views import show
from .connection import connect
from .workflow import ANNOUNCE, WORK, FleetWorkflow

_BEAT_SECS = 3.0  # a cancellation arrives only as the answer to a heartbeat
_TRIES_OF_A_REMOTE = 3
_WORKERS_FOLDER = ".workers"
# A workflow takes ten updates at a time, and a server under load aborts some. A long outage ends the attempt anyway.
_BUSY = (RPCStatusCode.RESOURCE_EXHAUSTED, RPCStatusCode.UNAVAILABLE)
_Handle = WorkflowHandle[Any, Any]


async def serve(app: App, server: str, queue: str, jobs: int) -> None:
    await require_ready(app)
    client = await connect(app, server, is_worker=True)
    await _remove_what_dead_workers_left(app)
    folder = Path(mkdtemp(prefix=f"{os.getpid()}-", dir=clones_folder(app) / _WORKERS_FOLDER))
    with (folder / "lock").open("ab") as lock:
        try_to_lock(lock)
        activities = _Activities(app, client, folder)
        worker = Worker(
            client,
            task_queue=queue,
            workflows=[FleetWorkflow],
            activities=[activities.work_on, activities.announce],
            max_concurrent_activities=jobs,
            # A worker that hangs still takes a task with each poll that it has open, and that costs an attempt.
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
            # Each request's cost goes out at once, so that it is counted even if this worker dies next.
            max_heartbeat_throttle_interval=timedelta(seconds=0.1),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        )
        show(app, f"Waiting for work from {server}, on queue {queue}.")
        try:
            await worker.run()
        except RuntimeError as error:
            raise LuxeError(f"The worker cannot go on: {one_line(str(error), 300)}") from None
        finally:
            await _remove_folder(app, folder)


async def _remove_what_dead_workers_left(app: App) -> None:
    (workers := clones_folder(app) / _WORKERS_FOLDER).mkdir(exist_ok=True)
    for lock_file in workers.glob("*/lock"):
        with lock_file.open("ab") as lock:
            if try_to_lock(lock):
                await _remove_folder(app, lock_file.parent)


async def _remove_folder(app: App, folder: Path) -> None:
    for home in [*folder.glob("*/"), folder]:
        await remove_home(app, home)


class _Activities:
    """What Temporal has this worker do. Its clones are in `folder`."""

    def __init__(self, app: App, client: Client, folder: Path) -> None:
        self._app, self._client, self._folder = app, client, folder
        self._latest_orders: tuple[str | None, Orders | None] = None, None  # a workflow run's id, and its orders

    @activity.defn(name=WORK)
    async def work_on(self, data: Json) -> Json:
        """Each attempt starts from a fresh clone, and from what the last one's heartbeats say that it spent."""
        info = activity.info()
        row: Row = structure(info.heartbeat_details[0] if info.heartbeat_details else data, Row)
        row.status, row.doing, row.reasons = "working", "starting", []
        beating = asyncio.create_task(_keep_beating(row, info.heartbeat_timeout))
        try:
            is_worth_retrying = await self._attempt(row, info)
            if is_worth_retrying and info.attempt < _TRIES_OF_A_REMOTE:
                raise ApplicationError(row.reasons[0], unstructure(row))
        except asyncio.CancelledError:
            if not ((why := activity.cancellation_details()) and why.cancel_requested):
                raise ApplicationError("Its worker was shut down.", unstructure(row)) from None
            if row.status == "working":
                row.status, row.doing = "stopped", ""
        except ApplicationError:
            raise
        except Exception as error:  # the SDK would put its text and its stack in the history, unmasked
            raise ApplicationError(self._app.mask(self._app.report(error)), unstructure(row)) from None
        finally:
            beating.cancel()
        result: Json = unstructure(row)
        return result

    async def _attempt(self, row: Row, info: activity.Info) -> bool:
        """Returns whether another attempt might do better."""
        app = self._app
        assert info.workflow_id
        fleet = self._client.get_workflow_handle(info.workflow_id, run_id=info.workflow_run_id)
        orders = await self._orders_of(fleet)
        trusts = orders.trust_project or bool(app.options.trust_project)
        orders = evolve(orders, model=orders.model or app.options.model, trust_project=trusts)

        allow_more = partial(_allow_more, fleet, row.address, info.attempt)
        home = Path(mkdtemp(prefix=f"{key_of(row.address)}-", dir=self._folder))
        job = Job(app, orders, row, home, on_change=_beat, allow_more=allow_more, is_on_a_worker=True)
        show(app, f"{row.address}: attempt {info.attempt}")
        await job.do()
        show(app, f"{row.address}: {' '.join([row.status, *row.reasons[:1]])}")
        return job.is_worth_retrying

    async def _orders_of(self, fleet: _Handle) -> Orders:
        """From the history. Of queries, the server holds only one at a time while the workflow is busy."""
        run_id, orders = self._latest_orders
        if not orders or run_id != fleet.run_id:
            first = await anext(fleet.fetch_history_events(page_size=1))
            [data] = await self._client.data_converter.decode(
                first.workflow_execution_started_event_attributes.input.payloads
            )
            orders = structure(data["orders"], Orders)
            self._latest_orders = fleet.run_id, orders
        assert orders
        return orders

    @activity.defn(name=ANNOUNCE)
    async def announce(self, branch: str, counts: Json, spent: float) -> bool:
        return await announce_end(self._app, branch, structure(counts, dict[Status, int]), spent)


async def _allow_more(fleet: _Handle, address: str, attempt: int, spent: float) -> float:
    while True:
        try:
            return await fleet.execute_update(FleetWorkflow.allow_more, args=[address, attempt, spent])
        except TemporalError as error:
            if not (isinstance(error, RPCError) and error.status in _BUSY):
                raise RemoteError(f"Temporal did not answer: {error}") from None
        await asyncio.sleep(1)


def _beat(row: Row) -> None:
    activity.heartbeat(unstructure(row))


async def _keep_beating(row: Row, timeout: timedelta | None) -> None:
    while True:
        _beat(row)
        await asyncio.sleep(min(_BEAT_SECS, timeout.total_seconds() / 5) if timeout else _BEAT_SECS)
