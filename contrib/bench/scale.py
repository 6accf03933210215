"""Time Luxe's features on a small input and on one ten times as large, through the real command.

    scale.py [--source FOLDER] [CASE...]

Trees are copies of the Python files under FOLDER (by default, this Python's library). The model is scripted.
Each figure is one run's wall time, start-up included, and the peak memory of Luxe's process (Linux).
"""

import argparse
import asyncio
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import acp.schema

from luxe_testkit import Command, Reply, ScriptedModel, Workspace, call
from luxe_testkit.scripted import Step
from luxe_testkit.terminal import Terminal

TURN = ("--headless", "-p", "Go.")
PLUGIN = "from luxe_core import *\n@hookimpl\ndef luxe_tools(): yield tool(name=__name__)(lambda: __name__)"
EMBEDDED = """
import asyncio, luxe_core
async def main():
    async with luxe_core.App() as app:
        async for event in (await app.open_session()).stream("Go."): pass
asyncio.run(main())
"""
Rows = Iterator[tuple[str, str]]


@dataclass
class Bench:
    workspace: Workspace
    model: ScriptedModel
    source: Path

    @property
    def env(self) -> dict[str, str]:
        return {
            "HOME": str(self.workspace.home),
            "PATH": os.environ["PATH"],
            "LUXE_NO_LANGUAGE_SERVERS": "1",  # diagnostics.py times those
            "PYTHONPATH": str(self.workspace.home / "site"),
        }

    def run(
        self, *arguments: str, script: tuple[Step, ...] = (), program: tuple[str, ...] = ("-m", "luxe_core")
    ) -> str:
        self.model.script(*script)
        with tempfile.TemporaryFile() as output:
            started = time.monotonic()
            argv = [sys.executable, "-P", *program, *arguments]
            process = subprocess.Popen(
                argv, cwd=self.workspace.path, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            peak_kb = 0
            while process.poll() is None:  # not getrusage, whose peak includes this program's at the fork
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                    peak_kb = int(found[1])
                time.sleep(0.005)
            seconds = time.monotonic() - started
            if process.returncode or self.model.steps:
                output.seek(0)
                sys.exit(f"luxe {' '.join(arguments)} failed: {output.read()[-2000:].decode()}")
        return f"{seconds:.2f} s, {peak_kb / 1024:.0f} MB"

    def turn(self, *steps: Step) -> str:
        return self.run(*TURN, script=(*steps, "Done."))

    def through_acp(self, *steps: Step) -> str:
        """From the prompt to its answer."""

        class Editor:
            async def session_update(self, **_: Any) -> None: ...

        async def prompt() -> str:
            command = (sys.executable, "-P", "-m", "luxe_core", "acp")
            async with acp.spawn_agent_process(cast(acp.Client, Editor()), *command, env=self.env, cwd=folder) as (
                agent,
                _,
            ):
                await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
                session = await agent.new_session(cwd=folder, mcp_servers=[])
                started = time.monotonic()
                await agent.prompt(
                    session_id=session.session_id, prompt=[acp.schema.TextContentBlock(type="text", text="Go.")]
                )
                return f"{time.monotonic() - started:.2f} s"

        folder = str(self.workspace.path)
        self.model.script(*steps)
        return asyncio.run(prompt())

    def completion(self, typed: str, shown: str) -> str:
        """From the first key of a mention, in the open app, to the file's name on the screen."""
        with Terminal(Command(self.workspace), env=self.env) as terminal:
            terminal.wait("Type here")
            started = time.monotonic()
            terminal.type(typed)
            terminal.wait(shown)
            return f"{time.monotonic() - started:.2f} s"


def tree(bench: Bench, scale: int) -> Rows:
    workspace = bench.workspace
    files = [path for path in bench.source.rglob("*.py") if path.stat().st_size < 50_000]
    for index, path in zip(range(5000 * scale), itertools.cycle(files)):
        target = workspace.path / f"copy{index // len(files)}" / path.relative_to(bench.source)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    test = "def test_one():\n    assert len('a') == 1\n"
    workspace.commit({"test_one.py": test, "PLAN.md": "## Phase 0\nAdd a test.\n"})
    workspace.config(gate={"commands": [["true"]]})
    size = "5,000 and 50,000 files"
    yield f"`grep`, {size}", bench.turn(call("grep", pattern=r"def \w+_never_there"))
    yield f"`glob`, {size}", bench.turn(call("glob", pattern="**/test_*.py"))
    yield f"The first `@` completion in the app, {size}", bench.completion("@test_one", "test_one.py")
    yield f"A command, with the first checkpoint ever, {size}", bench.turn(call("bash", command="touch a"))
    yield f"A command, with a later checkpoint, {size}", bench.turn(call("bash", command="touch b"))
    yield f"`luxe undo`, {size}", bench.run("undo", "--yes")
    phase = (
        call("write", path="test_one.py", content=test + test.replace("one", "two")),
        call("phase_done", summary="."),
    )
    yield f"A loop phase with the integrity gate, {size}", bench.run("loop", "start", script=phase)
    yield f"`luxe loop status`, {size}", bench.run("loop", "status")
    yield f"`luxe review`, {size}", bench.run("review", script=(call("review_verdict", verdict="approve"),))


def big_file(bench: Bench, scale: int) -> Rows:
    lines = 100_000 * scale
    with (bench.workspace.path / "big.txt").open("w") as file:
        file.writelines(f"{number:>48},\n" for number in range(lines))
    yield "`read` at the end of a file, 5 and 50 MB", bench.turn(call("read", path="big.txt", offset=lines - 10))
    edit = call("edit", path="big.txt", old_string=f" {lines - 5},", new_string="changed")
    yield "`edit`, 5 and 50 MB", bench.turn(edit)


def flood(bench: Bench, scale: int) -> Rows:
    yield "A command that prints 100 MB and 1 GB", bench.turn(call("bash", command=f"yes | head -c {10**8 * scale}"))


def long_session(bench: Bench, scale: int) -> Rows:
    bench.turn(call("bash", command="echo one"))
    (log,) = bench.workspace.path.glob(".luxe/sessions/*.jsonl")
    records = [line for line in log.read_text().splitlines(keepends=True) if '"call_' in line]
    with log.open("a") as file:
        for number in range(500 * scale):  # each copy of the call and its result gets an id of its own
            file.writelines(line.replace(':"call_', f':"c{number}_') for line in records)
    yield "Resuming 1,000 and 10,000 messages", bench.run(*TURN, "--continue", script=("Done.",))
    yield "The same with `--fork`", bench.run(*TURN, "--continue", "--fork", script=("Done.",))


def long_reply(bench: Bench, scale: int) -> Rows:
    # Luxe takes one phrase that is repeated without end for a fault.
    reply = Reply("".join(f"some words {n % 9973:04} " for n in range(2500 * scale)))
    yield "A streamed reply of 10,000 and 100,000 tokens", bench.run(*TURN, script=(reply,))
    yield "The same with `--format json`", bench.run(*TURN, "--format", "json", script=(reply,))
    yield "The same through the Python API", bench.run(script=(reply,), program=("-c", EMBEDDED))
    yield "The same through ACP", bench.through_acp(reply)


def many_rounds(bench: Bench, scale: int) -> Rows:
    steps: tuple[Step, ...] = (*(call("bash", command=f"echo {number}") for number in range(30 * scale)), "Done.")
    yield "30 and 300 tool rounds, headless", bench.run(*TURN, script=steps)
    yield "The same rounds through the Python API", bench.run(script=steps, program=("-c", EMBEDDED))
    yield "The same rounds through ACP", bench.through_acp(*steps)


def large_set_up(bench: Bench, scale: int) -> Rows:
    """Another agent's files, in the user's home folder so that they need no trust."""
    home = Workspace(bench.workspace.home / ".claude", bench.workspace.home)
    denied = [rule for n in range(50 * scale) for rule in (f"Bash(tool{n} deploy:*)", f"Read(./private{n}/**)")]
    settings: dict[str, object] = {"permissions": {"deny": denied}}
    home.write("settings.json", json.dumps(settings))
    for n in range(10 * scale):
        text = f"---\nname: helper{n}\ndescription: Does job {n}.\n---\n{'Do the job well. ' * 200}"
        for name in (f"skills/helper{n}/SKILL.md", f"agents/helper{n}.md", f"commands/job{n}.md"):
            home.write(name, text)
    bench.workspace.commit({"notes.txt": "Notes.\n", "PLAN.md": "## Phase 0\nRead the notes.\n"})
    rounds = tuple(call("bash", command=f"cat notes.txt; echo {n} > out.txt") for n in range(30))
    yield (
        "30 rounds under 100 and 1,000 imported rules, with 30 and 300 skills, agents and commands",
        bench.turn(*rounds),
    )
    yield "The same set-up through the Python API", bench.run(script=(*rounds, "Done."), program=("-c", EMBEDDED))
    yield "The same set-up through ACP", bench.through_acp(*rounds, "Done.")
    phase = (*rounds, call("phase_done", summary="."))
    yield "The same set-up in a loop's phase", bench.run("loop", "start", script=phase)
    hooks = [{"type": "command", "command": f"true {n}"} for n in range(scale)]
    home.write("settings.json", json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": hooks}]}}))
    yield "30 rounds with 1 and 10 shell hooks before each", bench.turn(*rounds)


def long_plan(bench: Bench, scale: int) -> Rows:
    numbers = range(10 * scale)
    bench.workspace.commit({"PLAN.md": "".join(f"## Phase {number}\nWrite file {number}.\n\n" for number in numbers)})
    bench.workspace.config(gate={"commands": [["true"]]})
    phases = ((call("write", path=f"{number}.txt", content="."), call("phase_done", summary=".")) for number in numbers)
    steps = tuple(itertools.chain(*phases))
    yield "A loop of 10 and 100 phases", bench.run("loop", "start", "--max-turns", "999", script=steps)


def many_plugins(bench: Bench, scale: int) -> Rows:
    for name in (f"extra{number}" for number in range(20 * scale)):
        info = bench.workspace.home / "site" / f"{name}-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[luxe.plugins]\n{name} = {name}\n")
        (info.parent / f"{name}.py").write_text(PLUGIN)
    bench.run("--help")  # compiles them
    yield "`luxe --help` with 20 and 200 more plugins", bench.run("--help")
    yield "A reply with 20 and 200 more plugins", bench.turn()


CASES: dict[str, Callable[[Bench, int], Rows]] = {
    case.__name__: case
    for case in (tree, big_file, flood, long_session, long_reply, many_rounds, large_set_up, long_plan, many_plugins)
}


def measure(case: Callable[[Bench, int], Rows], scale: int, source: Path) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(strict=False, keep_bodies=False) as model:
        workspace = Workspace(Path(folder, "project"), Path(folder, "home"))
        workspace.path.mkdir()
        workspace.git("init", "--quiet")
        for key, value in {"user.name": "Bench", "user.email": "bench@example.invalid", "gc.auto": "0"}.items():
            workspace.git("config", key, value)
        workspace.models(
            default_model="bench/m",
            providers={"bench": {"base_url": f"{model.url}/v1"}},
            models={"bench/m": {"context_window": 2_000_000}},
        )
        return dict(case(Bench(workspace, model, source), scale))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--source", type=Path, default=Path(sysconfig.get_path("stdlib")))
    options = parser.parse_args()
    print("| Job | Small | Ten times as large |\n| --- | --: | --: |")
    for name in options.cases or CASES:
        small, large = (measure(CASES[name], scale, options.source) for scale in (1, 10))
        for job in small:
            print(f"| {job} | {small[job]} | {large[job]} |", flush=True)


if __name__ == "__main__":
    main()
