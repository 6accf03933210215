"""Measure the loop through the real command, on a scripted model.

    night.py [bytes] [jobs] [share] [--luxe PROGRAM]

`bytes` is what 20 phases send when each prints 15 KB. `jobs` is how much faster eight independent phases are with
`--jobs 4`, on a model that takes 2 s a reply. `share` is Luxe's own time for a phase, in each place where it works.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from luxe_testkit import Reply, Request, ScriptedModel, Workspace, call

_GIT_CONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n"


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    requests: Sequence[Request]


def _agent(command: str, delay: float) -> Callable[[Request], Reply]:
    """In each phase it runs one command, which writes a file, and then claims."""

    def reply(request: Request) -> Reply:
        time.sleep(delay)
        if request.last.startswith("built"):
            return call("phase_done", summary="Built this part, with a test for each of its cases.")
        number = re.findall(r"Build part (\d+)", request.text)[-1]
        return call("bash", command=f"echo {number} > part{number}.txt; echo built; {command}")

    return reply


def run_loop(luxe: Sequence[str], phases: int, *flags: str, command: str = "true", delay: float = 0) -> Measured:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(_agent(command, delay)) as model:
        workspace = Workspace(Path(folder, "project").resolve(), Path(folder, "home").resolve())
        workspace.path.mkdir()
        workspace.models(
            default_model="scripted/m",
            providers={"scripted": {"base_url": f"{model.url}/v1"}},
            models={"scripted/m": {"context_window": 1_000_000}},
        )
        (workspace.home / ".gitconfig").write_text(_GIT_CONFIG)
        for name in [name for name in os.environ if name.startswith("XDG_")]:
            del os.environ[name]
        os.environ |= {"HOME": str(workspace.home), "LUXE_NO_DISCOVERY": "1"}
        workspace.git("init", "--quiet")
        workspace.config(gate={"commands": [["true"]]})
        plan = "".join(f"## Phase {n}: Part {n}\nAfter: none\nBuild part {n}.\n\n" for n in range(1, phases + 1))
        workspace.commit({"PLAN.md": plan, **{f"src/{n}.py": f"VALUE = {n}\n" for n in range(200)}})
        started, cpu_before = time.monotonic(), sum(os.times()[2:4])
        done = subprocess.run([*luxe, "loop", "start", *flags], cwd=workspace.path, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"The run exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return Measured(time.monotonic() - started, sum(os.times()[2:4]) - cpu_before, model.requests)


def bytes_sent(luxe: Sequence[str]) -> None:
    requests = run_loop(luxe, 20, command="seq 100000 102142").requests
    sizes = [len(request.raw) for request in requests]
    print(f"20 phases that each print 15 KB: {sum(sizes) / 1e6:.2f} MB in {len(sizes)} requests")
    print(f"  a phase's first request: {sizes[0] / 1e3:.0f} KB at first, and {sizes[-2] / 1e3:.0f} KB at last")


def jobs(luxe: Sequence[str]) -> None:
    alone, together = run_loop(luxe, 8, delay=2), run_loop(luxe, 8, "--jobs", "4", delay=2)
    print(
        f"Eight independent phases at 2 s a reply: {alone.seconds:.1f} s one at a time, {together.seconds:.1f} s with "
        f"--jobs 4 ({together.cpu_seconds:.1f} s of CPU): {alone.seconds / together.seconds:.2f} times as fast"
    )


def share(luxe: Sequence[str]) -> None:
    for flags in ((), ("--commit",), ("--worktree",), ("--jobs", "4")):
        few, many = run_loop(luxe, 4, *flags), run_loop(luxe, 24, *flags)
        seconds, cpu = (many.seconds - few.seconds) / 20, (many.cpu_seconds - few.cpu_seconds) / 20
        print(f"Luxe's own share of a phase, {' '.join(flags) or 'in place':<12}{seconds:5.2f} s, {cpu:.2f} s of CPU")


def main() -> None:
    measures = {"bytes": bytes_sent, "jobs": jobs, "share": share}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="MEASURE")
    parser.add_argument("--luxe", help="another installation's `luxe`")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - measures.keys():
        parser.error(f"there is no measure {unknown.pop()}")
    luxe = [arguments.luxe] if arguments.luxe else [sys.executable, "-P", "-m", "luxe_core"]
    for name in arguments.names or measures:
        measures[name](luxe)
    print(f"Load: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
