"""Run whole fleets through the real command, on local remotes and a scripted model.

    fleet.py [here] [temporal] [frozen] [kills] [scale] [scale-temporal] [--sizes 20 200]

`here` runs three phases over 20 repositories on this machine. `temporal` does so on a real Temporal server, with
three workers that have a home folder each, and kills one of them midway. `frozen` stops a worker instead, and wakes
it once another has its repository. `kills` ends a fleet with `kill -9` at seeded moments, and starts it again on a
new machine or the same one. All check that every phase is committed exactly once.

`scale` and `scale-temporal` time a plan of one phase over each size, with the coordinator's peak memory. They need
Linux. Those with Temporal need the `temporal` program.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from luxe_testkit import Reply, Request, ScriptedModel, Workspace, call, wait_until

_LUXE = [sys.executable, "-P", "-m", "luxe_core", "fleet"]
_GIT_CONFIG = "[user]\nname = Bench\nemail = bench@example.invalid\n[init]\ndefaultBranch = main\n"


def _agent(request: Request) -> Reply:
    """In each phase it adds a line to a file, so a phase that was done twice would make a second commit."""
    number = re.findall(r"Build part (\d+)", request.text)[-1]
    if request.results:
        return call("phase_done", summary="Built it.", commit_message=f"Part {number}")
    return call("bash", command=f"echo {number} >> parts.txt")


class Trial:
    """Remotes, a plan, and the processes that work on them."""

    def __init__(self, exits: ExitStack, count: int, phases: int) -> None:
        self.exits, self.phases = exits, phases
        self.folder = Path(exits.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.model = exits.enter_context(ScriptedModel(_agent, keep_bodies=False))
        self.workspace = workspace = Workspace(self.folder / "project", self.folder / "home")
        workspace.path.mkdir()
        workspace.models(
            default_model="scripted/m",
            providers={"scripted": {"base_url": f"{self.model.url}/v1"}},
            models={"scripted/m": {"context_window": 1_000_000, "cost": {"input": 3, "output": 15}}},
        )
        workspace.config(gate={"commands": [["true"]]})
        (workspace.home / ".gitconfig").write_text(_GIT_CONFIG)
        os.environ["HOME"] = str(workspace.home)
        workspace.git("init", "--quiet")
        workspace.commit({"parts.txt": ""})
        self.remotes = [self.folder / f"remotes/service-{n}.git" for n in range(count)]
        for remote in self.remotes:
            workspace.git("clone", "--quiet", "--bare", ".", str(remote))
        workspace.write("repos.txt", "".join(f"{remote}\n" for remote in self.remotes))
        steps = "".join(f"## Phase {n}: Part {n}\nBuild part {n}.\n\n" for n in range(1, phases + 1))
        workspace.write("PLAN.md", f"# Parts\n\n{steps}")

    def start(self, *arguments: str, home: Path | None = None) -> subprocess.Popen[bytes]:
        env = {**os.environ, "HOME": str(home or self.workspace.home)}
        argv = [*_LUXE, *arguments]
        process = subprocess.Popen(argv, cwd=home or self.workspace.path, env=env, stdout=subprocess.DEVNULL)
        self.exits.callback(process.wait)
        self.exits.callback(process.terminate)
        return process

    def start_fleet(self, *flags: str) -> subprocess.Popen[bytes]:
        return self.start("run", "PLAN.md", "--repos", "repos.txt", "--push", "--max-cost", "100", *flags)

    def start_workers(self, server: str) -> list[subprocess.Popen[bytes]]:
        homes = [shutil.copytree(self.workspace.home, self.folder / f"worker-{n}") for n in range(3)]
        return [self.start("worker", "--temporal", server, "--jobs", "1", home=home) for home in homes]

    def check(self, coordinator: subprocess.Popen[bytes]) -> str:
        """Exits unless each remote has each phase exactly once."""
        code = coordinator.wait()
        status = json.loads(subprocess.check_output([*_LUXE, "status", "--json"]))
        expected = [f"Part {n}" for n in range(1, self.phases + 1)]
        for remote, row in zip(self.remotes, status["repositories"], strict=True):
            log = ["git", "-C", str(remote), "log", "--reverse", "--format=%s", "main..luxe/parts"]
            commits = subprocess.run(log, capture_output=True, text=True).stdout.splitlines()
            if commits != expected or row["status"] != "accepted":
                sys.exit(f"{remote.name} has the commits {commits}, and the row {row}")
        if code:
            sys.exit(f"The fleet exited with {code}.")
        commits_made, requests = len(self.remotes) * self.phases, len(self.model.requests)
        return f"{commits_made} phases, each committed once, in {requests} requests"


@contextmanager
def temporal_server(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    argv = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    argv += ["--db-filename", str(folder / "temporal.db")]
    argv += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
    env = {**os.environ, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if not any(str(port) in line for line in server.stdout or ()):
                sys.exit("Temporal's server did not start.")
            probe_run = [
                "temporal",
                "workflow",
                "start",
                "--address",
                f"127.0.0.1:{port}",
                "--type=x",
                "--task-queue=x",
            ]
            wait_until(lambda: subprocess.run(probe_run, env=env, capture_output=True).returncode == 0)  # its namespace
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def here() -> None:
    with ExitStack() as exits:
        trial = Trial(exits, 20, 3)
        print(f"On this machine: {trial.check(trial.start_fleet('--jobs', '3'))}")


def temporal(count: int, blow: signal.Signals) -> None:
    with ExitStack() as exits:
        trial = Trial(exits, count, 3)
        server = exits.enter_context(temporal_server(trial.folder))
        victim, *_ = trial.start_workers(server)
        coordinator = trial.start_fleet("--temporal", server, "--worker-timeout", "15")

        def victim_is_at_work() -> bool:
            return any((trial.folder / "worker-0").glob(".local/share/luxe/copies/*/*/files/*/.git"))

        wait_until(lambda: len(trial.model.requests) >= 2.5 * count and victim_is_at_work(), 600)
        victim.send_signal(blow)
        print(f"On Temporal, {blow.name} for one of three workers after {len(trial.model.requests)} requests: ", end="")
        if blow == signal.SIGSTOP:
            coordinator.wait()
            victim.send_signal(signal.SIGCONT)
            wait_until(lambda: not victim_is_at_work())
        print(trial.check(coordinator))


def kills() -> None:
    with ExitStack() as exits:
        trial, chance = Trial(exits, 4, 6), random.Random(1)
        settings, blows = shutil.copytree(trial.workspace.home, trial.folder / "settings"), 0
        while True:
            coordinator, asked = trial.start_fleet("--jobs", "1"), len(trial.model.requests)
            while coordinator.poll() is None and len(trial.model.requests) < asked + chance.choice((2, 2, 3, 4)):
                time.sleep(0.005)
            if coordinator.poll() is not None:
                break
            time.sleep(chance.uniform(0, 0.6))  # through the gate, the commit and the push
            with suppress(OSError):
                children = Path(f"/proc/{coordinator.pid}/task/{coordinator.pid}/children").read_text().split()
                for pid in [coordinator.pid, *map(int, children)]:
                    os.kill(pid, signal.SIGKILL)
            coordinator.wait()
            blows += 1
            if chance.random() < 0.5:
                home = shutil.copytree(settings, trial.folder / f"machine-{blows}")
                trial.workspace, os.environ["HOME"] = Workspace(trial.workspace.path, home), str(home)
        print(f"After {blows} kills: {trial.check(coordinator)}")


def scale(counts: list[int], *, on_temporal: bool) -> None:
    for count in counts:
        _measure(count, on_temporal)


def _measure(count: int, on_temporal: bool) -> None:
    with ExitStack() as exits:
        trial, flags = Trial(exits, count, 1), ["--jobs", "2"]
        if on_temporal:
            flags = ["--temporal", exits.enter_context(temporal_server(trial.folder))]
            trial.start_workers(flags[1])
        started, cpu_before = time.monotonic(), sum(os.times()[2:4])
        coordinator, peak_kb = trial.start_fleet(*flags), 0
        while coordinator.poll() is None:
            with suppress(OSError, IndexError):
                peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{coordinator.pid}/status").read_text())[0])
            time.sleep(0.2)
        seconds, cpu = time.monotonic() - started, sum(os.times()[2:4]) - cpu_before
        trial.check(coordinator)
    where, whose = ("on Temporal", "the coordinator's") if on_temporal else ("here", "all")
    print(
        f"{count} repositories {where}: {seconds:.0f} s, {seconds / count:.2f} s each, "
        f"{cpu / count:.2f} s of {whose} CPU each; the coordinator's peak is {peak_kb / 1024:.1f} MB; "
        f"load {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def main() -> None:
    trials: dict[str, Callable[[], None]] = {
        "here": here,
        "temporal": lambda: temporal(20, signal.SIGKILL),
        "frozen": lambda: temporal(4, signal.SIGSTOP),
        "kills": kills,
        "scale": lambda: scale(arguments.sizes, on_temporal=False),
        "scale-temporal": lambda: scale(arguments.sizes, on_temporal=True),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="TRIAL")
    parser.add_argument("--sizes", nargs="+", type=int, default=[20, 200])
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - trials.keys():
        parser.error(f"there is no trial {unknown.pop()}")
    for name in [name for name in os.environ if name.startswith(("XDG_", "TEMPORAL_"))]:
        del os.environ[name]
    os.environ["LUXE_NO_DISCOVERY"] = "1"
    for name in arguments.names or trials:
        trials[name]()


if __name__ == "__main__":
    main()
