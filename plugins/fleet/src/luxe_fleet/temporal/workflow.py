"""The workflow: an activity for each repository, and the budget that they share.

Temporal allows a workflow 51,200 events, 2,000 updates and 2 MB for a payload. So the plan is stored once, and workers
read it from the first event; progress travels in heartbeats and through git, neither of which is history; and a long
list goes on in a new run of the workflow whenever the server suggests it.
"""

import asyncio
from collections import Counter, deque
from contextlib import suppress
from datetime import timedelta

from attrs import Factory, evolve, frozen
from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError, TimeoutError

from luxe_core import Json, structure, unstructure

from ..addresses import key_of
from ..budget import Budget
from ..records import VERSION, Orders, Row, Status
from . import Placement

WORK, ANNOUNCE = "luxe-fleet-repository", "luxe-fleet-announce"
_LONGEST_ATTEMPT = timedelta(days=7)
# An attempt ends when its worker dies or is shut down, as in a rolling update, so there are many.
_RETRIES = RetryPolicy(maximum_attempts=10, maximum_interval=timedelta(seconds=10))


@frozen
class Input:
    """What one run of the workflow starts with."""

    orders: Orders
    placement: Placement
    costs: dict[str, float]  # the addresses that are still to do, each with what it has cost in earlier runs
    spent: float = 0.0
    counts: dict[Status, int] = Factory(dict)  # how the others have ended
    version: int = VERSION


# Luxe's modules are not imported again for each run, as the SDK's sandbox would. This one uses no clock and no file.
@workflow.defn(name="luxe-fleet", sandboxed=False)
class FleetWorkflow:
    @workflow.init
    def __init__(self, data: Json) -> None:
        if data["version"] != VERSION:
            raise ApplicationError("The fleet and this worker have different versions of Luxe.", non_retryable=True)
        self._input: Input = structure(data, Input)
        self._budget = Budget(self._input.orders.max_cost, self._input.spent)
        self._queue, self._counts = deque(self._input.costs), Counter(self._input.counts)
        self._attempts: dict[str, int] = {}  # for each repository at work, the latest attempt that has been heard of
        self._lanes: list[asyncio.Task[None]] = []  # each works on one repository at a time
        self._is_stopping = False

    @workflow.run
    async def run(self, data: Json) -> bool:
        """Returns whether a worker has told somebody of the end."""
        lanes = self._lanes = [
            asyncio.create_task(self._take_from_the_queue()) for _ in range(self._input.placement.jobs)
        ]
        try:
            await workflow.wait(lanes)
        except asyncio.CancelledError:
            self._stop()
            await workflow.wait(lanes)
            raise
        for lane in lanes:
            if not lane.cancelled():
                lane.result()
        if self._has_more_to_do:
            costs = {address: self._input.costs[address] for address in self._queue}
            rest = evolve(self._input, costs=costs, spent=self._budget.settled, counts=dict(self._counts))
            workflow.continue_as_new(unstructure(rest))
        return await self._announce()

    @property
    def _has_more_to_do(self) -> bool:
        return bool(self._queue) and not self._is_stopping and not self._budget.is_spent

    def _stop(self) -> None:
        """Withdraw the repositories that are on offer, and end those that are at work in good order."""
        if not self._is_stopping:
            self._is_stopping = True
            for lane in self._lanes:
                lane.cancel()

    async def _take_from_the_queue(self) -> None:
        while self._has_more_to_do:
            await self._work_on(self._queue.popleft())
            if workflow.info().is_continue_as_new_suggested():
                return

    async def _work_on(self, address: str) -> None:
        row = Row(address, cost=self._input.costs[address])
        self._attempts[address] = 0
        try:
            result = await workflow.execute_activity(
                WORK,
                unstructure(row),
                activity_id=key_of(address),
                start_to_close_timeout=_LONGEST_ATTEMPT,
                heartbeat_timeout=timedelta(seconds=self._input.placement.worker_timeout),
                retry_policy=_RETRIES,
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
            row = structure(result, Row)
        except ActivityError as error:
            row = last_heard(error.cause, row)
            row.status = "waiting" if isinstance(error.cause, CancelledError) else "failed"
        del self._attempts[address]
        self._budget.settle(address, row.spent)
        self._counts[row.status] += 1
        if row.has_no_model:
            self._stop()

    async def _announce(self) -> bool:
        counts = self._counts + Counter({"waiting": len(self._queue)})
        with suppress(ActivityError):
            told: bool = await workflow.execute_activity(
                ANNOUNCE,
                args=[self._input.orders.branch, dict(counts), self._budget.settled],
                activity_id=ANNOUNCE,
                schedule_to_close_timeout=timedelta(minutes=10),
                start_to_close_timeout=timedelta(seconds=30),
            )
            return told
        return False

    @workflow.update
    def allow_more(self, address: str, attempt: int, spent: float) -> float:
        """A worker that was given up for dead gets nothing."""
        if address not in self._attempts or attempt < self._attempts[address]:
            return 0.0
        self._attempts[address] = attempt
        return self._budget.allow_more(address, spent)


def last_heard(error: BaseException | None, otherwise: Row) -> Row:
    """The row as an activity's last attempt left it, from the error that ended that."""
    details: tuple[Json, ...] = ()
    if isinstance(error, TimeoutError):
        details = tuple(error.last_heartbeat_details)
    elif isinstance(error, ApplicationError):
        details = tuple(error.details)
    row: Row = structure(details[0], Row) if details else otherwise
    return row
