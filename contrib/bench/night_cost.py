"""What a long run would cost at list prices. Simulated: the model is scripted, and the clock jumps.

    uv run contrib/bench/night_cost.py anthropic/claude-opus-5-6 [--luxe PATH]

The real `luxe loop start` works through 20 phases of 50 rounds against the test kit's server, which applies the
vendor's cache rules. Nearly every round reads about 1,200 tokens and writes 300. A round takes ten seconds and the gate
ten minutes, and the gate fails once in every fourth phase. The bill is worked out here, from the server's own counts.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from luxe_catalog.prices import look_up
from luxe_core import Endpoint, Model, Usage
from luxe_testkit import Reply, Request, ScriptedModel, ToolCall, Workspace
from luxe_testkit.scripted import CacheUse, PromptCache

ROUND_SECS, GATE_SECS, OUTPUT_TOKENS, SUMMARY_TOKENS = 10, 600, 300, 2000
WORDS = ("value", "index", "result", "return", "config", "handler", "request", "buffer", "update", "parse")
# Loaded into Luxe's process, so that its clocks run as far ahead as the file says.
JUMPING_CLOCK = """
import mmap, os, time
with open(os.environ["CLOCK_FILE"], "rb") as file:
    ahead = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
for name in ("time", "monotonic"):
    setattr(time, name, lambda real=getattr(time, name): real() + int.from_bytes(ahead[:], "big"))
"""
GATE = """
import pathlib, sys, urllib.request
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1])
sys.exit("a part is wrong" if any("wrong" in part.read_text() for part in pathlib.Path().glob("part*.txt")) else 0)
"""


class Night(PromptCache):
    """The clock, the agent and the bill."""

    def __init__(self, name: str, clock_file: Path, rounds_per_phase: int) -> None:
        super().__init__(lambda: self.seconds)
        provider, _, model_id = name.partition("/")
        price = look_up(Model(provider, model_id, Endpoint()), provider).cost
        assert price, f"{name} has no list price"
        self.seconds, self.dollars, self.rounds, self.summaries, self.gates, self.largest = 0, 0.0, 0, 0, 0, 0
        self._price, self._clock_file, self._rounds_per_phase = price, clock_file, rounds_per_phase
        self._steps: dict[int, list[ToolCall]] = {}
        self._output_tokens = 0
        clock_file.write_bytes(bytes(8))

    def pass_time(self, seconds: int) -> None:
        self.seconds += seconds
        with self._clock_file.open("r+b") as file:
            file.write(self.seconds.to_bytes(8, "big"))

    def run_gate(self, request: Request) -> dict[str, object]:
        self.gates += 1
        self.pass_time(GATE_SECS)
        return {}

    def reply(self, request: Request) -> Reply:
        self.pass_time(ROUND_SECS)
        if re.search(r"(?is)summar.*call no tool|call no tool.*summar", request.last):
            self.summaries += 1
            self._output_tokens = SUMMARY_TOKENS
            return Reply(prose(self.rounds, SUMMARY_TOKENS), output_tokens=SUMMARY_TOKENS)
        self.rounds += 1
        self._output_tokens = OUTPUT_TOKENS
        phase = max(map(int, re.findall(r"Write part(\d+)\.txt as asked", request.text)))
        steps = self._steps.setdefault(phase, self._steps_for(phase))
        step = steps.pop(0) if len(steps) > 1 else steps[0]
        return Reply("", [step], prose(self.rounds, 200), output_tokens=OUTPUT_TOKENS)

    def _steps_for(self, phase: int) -> list[ToolCall]:
        steps = []
        for content in ("wrong", "right") if phase % 4 == 0 else ("right",):
            steps.append(ToolCall("write", {"path": f"part{phase}.txt", "content": content}))
            steps.append(ToolCall("phase_done", {"summary": f"Part {phase} is written."}))
        first = phase * self._rounds_per_phase
        sources = range(first, first + self._rounds_per_phase - len(steps))
        return [*(ToolCall("read", {"path": f"src/{number}.txt"}) for number in sources), *steps]

    def use(self, request: Request) -> CacheUse:
        use = super().use(request)
        usage = Usage(use.prompt - use.read - use.written, self._output_tokens, use.read, use.written)
        self.dollars += self._price.of(usage, use.written_for_an_hour)
        self.largest = max(self.largest, use.prompt)
        return use


def prose(seed: int, tokens: int) -> str:
    chooser = random.Random(seed)
    return "\n".join(" ".join(chooser.choices(WORDS, k=10)) for _ in range(tokens // 18))


def make_project(root: Path, phases: int, rounds_per_phase: int, gate_url: str) -> Workspace:
    workspace = Workspace(root / "project", root / "home")
    workspace.path.mkdir()
    workspace.config(gate={"commands": [[sys.executable, "-I", "-c", GATE, gate_url]], "timeout_secs": 3600})
    workspace.git("init", "--quiet")
    workspace.git("config", "user.name", "Bench")
    workspace.git("config", "user.email", "bench@example.invalid")
    plan = "".join(f"## Phase {n}: Part {n}\nWrite part{n}.txt as asked.\n\n" for n in range(1, phases + 1))
    sources = {f"src/{number}.txt": prose(number, 1100) for number in range((phases + 1) * rounds_per_phase)}
    workspace.commit({"PLAN.md": plan, **sources})
    return workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a model of anthropic or openai")
    parser.add_argument("--luxe", default=str(Path(sys.executable).with_name("luxe")), help="the command to measure")
    parser.add_argument("--phases", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=50, help="in each phase")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        night = Night(arguments.model, root / "clock", arguments.rounds)
        (root / "sitecustomize.py").write_text(JUMPING_CLOCK)
        with ScriptedModel(night.reply, strict=False, keep_bodies=False, cache=night) as server:
            server.routes["/gate"] = night.run_gate
            workspace = make_project(root, arguments.phases, arguments.rounds, f"{server.url}/gate")
            provider = arguments.model.partition("/")[0]
            workspace.models(providers={provider: {"base_url": f"{server.url}/v1", "api_key": "made-up"}})
            env = {"PATH": os.environ["PATH"], "HOME": str(workspace.home), "LUXE_NO_DISCOVERY": "1"}
            env |= {"PYTHONPATH": str(root), "CLOCK_FILE": str(root / "clock")}
            command = [arguments.luxe, "loop", "start", "--model", arguments.model, "--max-turns", "500"]
            done = subprocess.run(command, cwd=workspace.path, env=env, capture_output=True, text=True, check=False)
        parts = [path.read_text() for path in workspace.path.glob("part*.txt")]
    if done.returncode not in (0, 3) or night.rounds < arguments.phases * arguments.rounds or "wrong" in parts:
        sys.exit(f"The run did not finish:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    figures = {"dollars": round(night.dollars, 2), "rounds": night.rounds, "summaries": night.summaries}
    print(json.dumps({"model": arguments.model, **figures, "gate_runs": night.gates, "largest_prompt": night.largest}))


if __name__ == "__main__":
    main()
