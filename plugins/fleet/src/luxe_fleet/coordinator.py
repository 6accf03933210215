"""`luxe fleet run`: from its checks to its exit code."""

import asyncio
import math
import re
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from luxe_core import App, ConfigError, at_terminal, dollars, plural, read_text

from .addresses import key_of, read_list
from .announcing import announce_end
from .budget import Budget
from .job import Job
from .readiness import plan_runner, require_ready
from .records import Fleet, Orders, Row, Run, branch_named, clones_folder
from .standing import Standing, exit_code
from .temporal import Placement, require_sdk
from .views import Steps, show, totals

_JOBS_HERE, _JOBS_ON_TEMPORAL = 4, 200
_NAME_CHARS = 40
_BRANCH = re.compile(r"luxe(/\w[\w-]*(\.[\w-]+)*)+(?<!\.lock)")
_INTERRUPTED = 130


@frozen(kw_only=True)
class Request:
    """The arguments of `luxe fleet run`."""

    plan: Path
    repos: Path
    jobs: int | None
    push: bool
    branch: str | None
    max_cost: float | None
    max_turns: int
    model: str | None
    thinking: str | None
    on_ask: str | None
    trust_project: bool
    temporal: str | None
    queue: str
    worker_timeout: float
    detach: bool


async def run_fleet(app: App, request: Request) -> int:
    _check_flags(request)
    title = app.mask(plan_runner(app).title_of(request.plan))
    urls = read_list(app, request.repos)
    orders = _orders(app, request, title)
    fleet, run = Fleet(app, orders.branch), Run(orders.branch, title, orders.digest, list(urls), orders.max_cost)
    if not request.temporal:
        app.options.model = request.model
        await require_ready(app, needs_price=orders.max_cost is not None)
    with fleet.locked():
        try:
            if request.temporal is None:
                must_announce = await _work_here(app, fleet, run, orders, urls, request.jobs or _JOBS_HERE)
            else:
                must_announce = await _work_on_temporal(app, fleet, run, orders, urls, request, request.temporal)
        except asyncio.CancelledError:
            await _conclude(app, fleet, notify=not at_terminal() and not request.temporal)
            return _INTERRUPTED
        if request.detach and Standing.of(fleet).running:
            show(app, "Temporal has the work. `luxe fleet status` follows it.")
            return 0
        return await _conclude(app, fleet, notify=must_announce)


def _check_flags(request: Request) -> None:
    if request.max_cost is not None and not math.isfinite(request.max_cost):
        raise ConfigError("--max-cost takes a number of dollars.")
    if request.temporal is not None:
        require_sdk()
        if not request.push:
            raise ConfigError(
                "--temporal needs --push: workers share nothing but the remotes, so the work has no other way from "
                "one to the next, or to you. To push nothing, run without --temporal."
            )
    elif request.detach:
        raise ConfigError("--detach needs --temporal. On this machine, use nohup or tmux.")


def _orders(app: App, request: Request, title: str) -> Orders:
    words = re.findall(r"[^\W_]+", (title or request.plan.stem).lower())
    branch = branch_named(request.branch or "-".join(words)[:_NAME_CHARS].rstrip("-") or "plan")
    if not _BRANCH.fullmatch(branch):
        raise ConfigError(f'"{branch}" cannot be a fleet\'s branch. Use letters, digits, dashes, dots and slashes.')
    return Orders(
        plan=app.mask(read_text(request.plan)),
        branch=branch,
        push=request.push,
        trust_project=request.trust_project,
        max_cost=request.max_cost,
        max_turns=request.max_turns,
        model=request.model,
        thinking=request.thinking,
        on_ask=request.on_ask,
    )


def _begin(app: App, fleet: Fleet, run: Run, orders: Orders) -> list[str]:
    """Store the new run, say what it is, and return the addresses that it has work for."""
    unfinished, stoppers = [], set()
    for address in run.addresses:
        row = fleet.row(address)
        if not row.is_done(orders):
            row.status, row.doing, row.reasons, row.finished_plan = "waiting", "", [], ""
            unfinished.append(address)
        if row.has_no_model:
            stoppers.add(address)
        row.spent, row.has_no_model = 0.0, False
        fleet.save_row(row)
    fleet.save_run(run)
    fleet.make_latest()
    done = len(run.addresses) - len(unfinished)
    facts = [
        plural(len(run.addresses), "repository", "repositories") + (f" ({done:,} done already)" if done else ""),
        f"a budget of {dollars(orders.max_cost)}" if orders.max_cost else "no budget",
        "pushing" if orders.push else "pushing nothing",
    ]
    show(app, f"Fleet on {run.branch}: {', '.join(facts)}.")
    # One that stopped the last run goes last, in case the cause was a model that it alone is set to use.
    return sorted(unfinished, key=stoppers.__contains__)


async def _work_here(app: App, fleet: Fleet, run: Run, orders: Orders, urls: Mapping[str, str], jobs: int) -> bool:
    """Returns whether the end is to be announced, which it is not if there was nothing to do."""
    if (earlier := fleet.run()) and earlier.workflow and earlier.workflow.is_open:
        app.warn(
            f"Temporal at {earlier.workflow.server} may still be running this fleet. If so, cancel the workflow "
            f"{earlier.workflow.id}, or some phases will be paid for twice."
        )
    unfinished = _begin(app, fleet, run, orders)
    queue, budget, steps = deque(unfinished), Budget(orders.max_cost), Steps(app, fleet, run.addresses)

    async def work_on(row: Row) -> None:
        async def allow_more(spent: float) -> float:
            return budget.allow_more(row.address, spent)

        home = clones_folder(app) / fleet.name / key_of(row.address)
        await Job(app, orders, row, home, on_change=steps, allow_more=allow_more, url=urls[row.address]).do()
        budget.settle(row.address, row.spent)

    async def take_from_the_queue() -> None:
        while queue and not budget.is_spent:
            row = fleet.row(queue.popleft())
            await work_on(row)
            if row.has_no_model:
                queue.clear()

    async with asyncio.TaskGroup() as group:
        for _ in range(min(jobs, len(unfinished))):
            group.create_task(take_from_the_queue())
    return bool(unfinished)


async def _work_on_temporal(
    app: App, fleet: Fleet, run: Run, orders: Orders, urls: Mapping[str, str], request: Request, server: str
) -> bool:
    """Returns whether the end is still to be announced, which a worker may have done."""
    from .temporal.following import Follower

    if any(url.rstrip("/").lower() != address.lower() for address, url in urls.items()):
        app.warn("The credentials in the list's URLs stay on this machine. Each worker uses its own git's.")
    follower = await Follower.connect(app, fleet, server)
    if earlier := await follower.still_at_work():
        if (earlier.digest, earlier.addresses) != (run.digest, run.addresses):
            raise ConfigError(
                "Temporal is still running this fleet, with another plan or list. To end that, run it again as it "
                "was and press ctrl+c, or cancel the workflow in Temporal."
            )
        show(app, f"Fleet on {run.branch}: it is running already, and keeps the flags that it was started with.")
        run = earlier
    elif unfinished := _begin(app, fleet, run, orders):
        placement = Placement(request.queue, request.jobs or _JOBS_ON_TEMPORAL, request.worker_timeout)
        await follower.start(run, orders, unfinished, placement)
        show(app, f"The work waits for `luxe fleet worker --temporal {server}`, on queue {request.queue}.")
    else:
        return False
    if request.detach:
        return False
    was_announced = await follower.follow_to_the_end(run)
    return not was_announced


async def _conclude(app: App, fleet: Fleet, *, notify: bool) -> int:
    if not fleet.run():
        return _INTERRUPTED
    now = Standing.of(fleet, running=False)
    if notify:
        await announce_end(app, now.run.branch, now.counts, now.spent)
    show(app, f"\n{totals(now)}\nNext: luxe fleet report")
    return exit_code(now.counts)
