"""Run a folder of tasks through the real `luxe` command, and print what the model solved and what that cost."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
from attrs import asdict, frozen
from task import Task, environment, load_tasks

_BAD_USAGE = 2
_GRACE_SECS = 20
_ROW = "{:<26} {:>6} {:>9} {:>8} {:>8}  {}"


@frozen
class Result:
    """How one task went. `fault` is None if it was solved, and `cost` is None if the price is unknown."""

    task: str
    fault: str | None
    rounds: int
    tokens: int
    cost: float | None
    seconds: float


@frozen
class Runner:
    """Runs each task in a folder of its own, with Luxe's default settings and none of the user's state."""

    luxe: str
    model: str
    models_json: str
    config: dict[str, Any]
    max_rounds: int
    timeout_secs: float
    folder: Path

    def run(self, task: Task) -> Result:
        home = self.folder / task.name
        task.set_up(home / "project")
        self._configure(task, home / "config" / "luxe")
        started = time.monotonic()
        exit_code = self._run_luxe(task, home)
        seconds = time.monotonic() - started
        if exit_code == _BAD_USAGE:
            raise click.UsageError(f"Luxe could not start: {(home / 'stderr.txt').read_text().strip()}")

        with (home / "events.jsonl").open(encoding="utf-8") as lines:
            endings = [event for event in map(json.loads, lines) if event["type"] == "result"]
        ending = endings[-1] if endings else {}
        if exit_code is None:
            fault: str | None = "it ran out of time"
        elif exit_code:
            why = ending.get("detail") or ending.get("text") or (home / "stderr.txt").read_text()
            fault = f"Luxe exited with {exit_code}: {' '.join(why.split())[:100]}"
        else:
            fault = task.fault(home / "project", ending.get("text", ""))
        usage = ending.get("usage", {})
        return Result(task.name, fault, usage.get("requests", 0), usage.get("total", 0), usage.get("cost"), seconds)

    def _configure(self, task: Task, folder: Path) -> None:
        config = dict(self.config)
        if task.gate:
            config["gate"] = config.get("gate", {}) | {"commands": [task.gate]}
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "models.json").touch(mode=0o600)  # it may hold keys
        (folder / "models.json").write_text(self.models_json, encoding="utf-8")

    def _run_luxe(self, task: Task, home: Path) -> int | None:
        """Luxe's exit code, or None if it had to be stopped."""
        arguments = ["loop", "start", "--max-turns", "4"] if task.plan else ["--headless", "-p", task.prompt]
        variables = environment() | {
            "XDG_CONFIG_HOME": str(home / "config"),
            "XDG_STATE_HOME": str(home / "state"),
            "LUXE_MAX_TOOL_ITERATIONS": str(self.max_rounds),
        }
        with (home / "events.jsonl").open("wb") as events, (home / "stderr.txt").open("wb") as errors:
            process = subprocess.Popen(
                [self.luxe, *arguments, "--model", self.model, "--format", "json"],
                cwd=home / "project",
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=events,
                stderr=errors,
            )
        try:
            return process.wait(self.timeout_secs)
        except subprocess.TimeoutExpired:
            process.terminate()  # Luxe then ends its commands and still reports its usage
            try:
                process.wait(_GRACE_SECS)
            except subprocess.TimeoutExpired:
                process.kill()
            return None
        finally:
            (home / "config" / "luxe" / "models.json").unlink()


def _models_json(model: str, base_url: str | None) -> str:
    if base_url:
        return json.dumps({"providers": {model.partition("/")[0]: {"base_url": base_url}}})
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "luxe" / "models.json"
    return own.read_text(encoding="utf-8-sig") if own.exists() else "{}"


def _json_object(context: click.Context, option: click.Parameter, text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError) as error:
        raise click.BadParameter(f"it must be a JSON object ({error}).") from None


def _row(result: Result, outcome: str) -> str:
    cost = "-" if result.cost is None else f"${result.cost:.4f}"
    return _ROW.format(result.task, result.rounds, f"{result.tokens:,}", cost, f"{result.seconds:.0f}", outcome)


def _total(results: list[Result]) -> Result:
    costs = [result.cost for result in results if result.cost is not None]
    return Result(
        task="total",
        fault=None,
        rounds=sum(result.rounds for result in results),
        tokens=sum(result.tokens for result in results),
        cost=sum(costs) if costs else None,
        seconds=sum(result.seconds for result in results),
    )


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", required=True, metavar="PROVIDER/ID", help="The model, as `luxe --model` takes it.")
@click.option("--base-url", metavar="URL", help="The provider's address, in place of your models.json.")
@click.option("--config", default="{}", metavar="JSON", callback=_json_object, help="Settings other than the defaults.")
@click.option("--luxe", default="luxe", metavar="PROGRAM", help="Another Luxe to measure.")
@click.option("--jobs", default=1, type=click.IntRange(1), help="How many tasks run at once.")
@click.option("--max-rounds", default=40, type=click.IntRange(1), show_default=True, help="For each turn.")
@click.option("--timeout", default=900.0, metavar="SECONDS", show_default=True, help="For each task.")
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for each task's files and events.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each task.")
def main(
    paths: tuple[Path, ...],
    model: str,
    base_url: str | None,
    config: dict[str, Any],
    luxe: str,
    jobs: int,
    max_rounds: int,
    timeout: float,
    keep: Path | None,
    as_json: bool,
) -> None:
    tasks = [task for path in paths for task in load_tasks(path)]
    if len({task.name for task in tasks}) < len(tasks):
        raise click.UsageError("Two of these tasks have the same name.")
    if not (program := shutil.which(luxe, path=environment()["PATH"])):
        raise click.UsageError(f"There is no program {luxe}. Install Luxe, or name it with --luxe.")
    if keep and keep.exists():
        raise click.UsageError(f"{keep} exists already. Give --keep a new folder.")

    if not as_json:
        click.echo(_ROW.format("task", "rounds", "tokens", "cost", "seconds", "outcome"))
    results = []
    with tempfile.TemporaryDirectory(prefix="luxe-eval-") as scratch, ThreadPoolExecutor(jobs) as pool:
        folder = (keep or Path(scratch)).resolve()
        models_json = _models_json(model, base_url)
        runner = Runner(os.path.abspath(program), model, models_json, config, max_rounds, timeout, folder)
        for result in pool.map(runner.run, tasks):
            results.append(result)
            click.echo(json.dumps(asdict(result)) if as_json else _row(result, result.fault or "solved"))
    solved = sum(result.fault is None for result in results)
    if not as_json:
        click.echo(_row(_total(results), f"{solved} of {len(results)} solved"))
    sys.exit(0 if solved == len(results) else 1)


if __name__ == "__main__":
    main()
