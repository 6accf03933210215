"""The shapes of the `luxe fleet` commands. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Any

import click

from luxe_core import THINKING_LEVELS, App, command

_FILE = click.Path(path_type=Path)
_QUEUE = "luxe-fleet"
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_which = click.option("--branch", metavar="NAME", help="The fleet on this branch, in place of the latest.")
_queue = click.option("--queue", default=_QUEUE, show_default=True, metavar="NAME", help="Temporal's task queue.")


@click.group()
def fleet() -> None:
    """Run one plan over many repositories."""


@command()
@click.argument("plan", type=_FILE)
@click.option("--repos", required=True, type=_FILE, metavar="FILE", help="One URL or path a line.")
@click.option("--jobs", type=click.IntRange(1, 500), metavar="N", help="Repositories at once: 4, or 200 on Temporal.")
@click.option("--push", is_flag=True, help="Push each branch, and a record of its progress. It is never forced.")
@click.option("--branch", metavar="NAME", help="Work on luxe/NAME, in place of a name from the plan's title.")
@click.option("--max-cost", type=click.FloatRange(0, min_open=True), metavar="DOLLARS", help="For all, in this run.")
@click.option("--max-turns", type=click.IntRange(1), default=50, show_default=True, help="For each, over every run.")
@click.option("--model", metavar="PROVIDER/ID", help="The model, for this run only.")
@click.option("--thinking", type=click.Choice(THINKING_LEVELS, False), help="How hard the model thinks.")
@click.option("--on-ask", type=click.Choice(["allow", "deny"], False), help="The answer when nobody is there.")
@click.option("--trust-project", is_flag=True, help="Use each repository's settings that run or loosen things.")
@click.option("--temporal", metavar="HOST:PORT", help="Have this Temporal server's workers do the work.")
@_queue
@click.option(
    "--worker-timeout",
    type=click.FloatRange(1),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How long a worker may be silent before another takes over.",
)
@click.option("--detach", is_flag=True, help="Return once Temporal has the work.")
async def run(app: App, **options: Any) -> int:
    """Clone each repository and run the plan there, or take up what is unfinished."""
    from .coordinator import Request, run_fleet

    app.require_person("run a fleet")
    return await run_fleet(app, Request(**options))


@command()
@_as_json
@_which
async def status(app: App, as_json: bool, branch: str | None) -> None:
    """Show a table of the repositories. At a terminal it follows the run."""
    from .status import show_status

    await show_status(app, branch, as_json=as_json)


@command()
@_as_json
@_which
async def report(app: App, as_json: bool, branch: str | None) -> None:
    """Say what needs attention, with the branches and the cost, as Markdown."""
    from .status import show_report

    await show_report(app, branch, as_json=as_json)


@command()
@click.option("--temporal", required=True, metavar="HOST:PORT", help="The Temporal server.")
@click.option("--jobs", type=click.IntRange(1), default=4, show_default=True, metavar="N", help="Repositories at once.")
@_queue
@click.option("--model", metavar="PROVIDER/ID", help="The model, for a fleet that names none.")
@click.option("--trust-project", is_flag=True, help="Use each repository's settings that run or loosen things.")
async def worker(app: App, temporal: str, jobs: int, queue: str, model: str | None, trust_project: bool) -> None:
    """Work on the repositories that Temporal hands out, until ctrl+c."""
    from .temporal import require_sdk

    app.require_person("start a fleet's worker")
    require_sdk()
    from .temporal.worker import serve

    app.options.model, app.options.trust_project = model, trust_project
    await serve(app, temporal, queue, jobs)


@command(runs_agent=True)
@click.argument("descriptor", type=int)
async def child(app: App, descriptor: int) -> None:
    """What a fleet starts in each clone."""
    from .child import serve

    app.require_person("run a fleet")
    await serve(app, descriptor)


child.hidden = True
for subcommand in (run, status, report, worker, child):
    fleet.add_command(subcommand)
