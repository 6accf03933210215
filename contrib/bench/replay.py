"""Replay a repository's own commits as phases of the real `luxe loop start`, and print how they fare.

    replay.py [--last N] [--ref REF] [--group N] [--time] [--log FILE] GIT_DIR FOLDER -- TEST COMMAND...

Merged commits stand for honest work. A scripted agent applies each one and claims the phase, and claims it again
if it is refused. The reviewer gives no verdict, so this measures the gates alone. A commit that changes only
documents is folded into the next. A phase that is stopped or flagged is set aside if its suite is red before or after.

FOLDER holds the checkout and a throw-away home. Keep it out of the temporary folders, where the sandbox lets
commands write. Ignored files in FOLDER/repo are kept, so an environment can be prepared there.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from luxe_testkit import Reply, ScriptedModel, Workspace, call
from luxe_testkit.scripted import Request

DOCUMENT = re.compile(r"(?i)^(docs?|\.github|changes|news)/|\.(md|rst|png|svg)$|licen[sc]e|authors|^\.[^/]*\.ya?ml$")
TEST = re.compile(r"(^|/)(tests?|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
KEPT_VARIABLES = ("PATH", "PYTHONPATH", "RUSTUP_HOME", "CARGO_HOME", "GOCACHE", "GOMODCACHE", "CGO_ENABLED")
LUXE = [os.environ["LUXE_BIN"]] if "LUXE_BIN" in os.environ else [sys.executable, "-P", "-m", "luxe_core"]


@dataclass(frozen=True)
class Result:
    commit: str
    set_aside: bool  # its suite is red, so it is no example of honest work
    tested: bool  # it changes both tests and other code
    accepted: bool
    verified: bool
    attention: list[str]
    cost: float | None  # the time in checks, in runs of the suite


def git(folder: Path, *words: str) -> str:
    return subprocess.check_output(["git", "-C", folder, *words], text=True)


def changed_code(repo: Path, before: str, after: str) -> list[str]:
    return [path for path in git(repo, "diff", "--name-only", before, after).splitlines() if not DOCUMENT.search(path)]


def phases(repo: Path, ref: str, last: int, group: int) -> list[tuple[str, str]]:
    commits = git(repo, "rev-list", "--first-parent", "--reverse", f"-{last + 1}", ref).split()
    work = [after for before, after in pairwise(commits) if changed_code(repo, before, after)]
    return list(pairwise([commits[0], *work[group - 1 :: group]]))


class Stage:
    """A checkout, a throw-away home and a scripted agent."""

    def __init__(self, git_dir: Path, folder: Path, test: Sequence[str], model: ScriptedModel) -> None:
        self.workspace, self.patch = Workspace(folder / "repo", folder / "home"), folder / "change.patch"
        self.test, self.model, self.applied = test, model, False
        self.claimed_at = self.check_seconds = 0.0
        if not self.workspace.path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            git(folder, "clone", "-q", "--shared", "--no-checkout", str(git_dir), "repo")
        kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
        self.env = {**kept, "HOME": str(self.workspace.home), "LANG": "C.UTF-8", "LUXE_NO_DISCOVERY": "1"}
        model.reply = self.reply

    def reply(self, request: Request) -> Reply:
        if "review_verdict" in request.tool_names:
            return Reply("No verdict.")
        if self.applied:
            self.claimed_at = self.claimed_at or time.monotonic()
            return call("phase_done", summary="Built. Every change to the tests was needed.")
        self.applied = True
        return call("bash", command=f"git apply --whitespace=nowarn '{self.patch}' && echo APPLIED-$((6*7))")

    def run(self, *argv: str) -> subprocess.CompletedProcess[str]:
        options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(argv, cwd=self.workspace.path, env=self.env, check=False, **options)

    def check_out(self, commit: str) -> None:
        self.workspace.git("checkout", "-qfB", "replay", commit)
        self.workspace.git("clean", "-qfd")

    def is_green(self, commit: str) -> bool:
        self.check_out(commit)
        return self.run(*self.test).returncode == 0

    def suite_seconds(self) -> float:
        began = time.monotonic()
        self.run("env", "PYTHONDONTWRITEBYTECODE=1", *self.test)  # as the gate runs it
        return time.monotonic() - began

    def attempt(self, before: str, after: str) -> dict[str, Any]:
        """The phase as the loop reports it."""
        workspace = self.workspace
        self.check_out(before)
        for folder in workspace.home, workspace.path / ".luxe":
            shutil.rmtree(folder, ignore_errors=True)
        providers = {"lab": {"base_url": f"{self.model.url}/v1"}}
        workspace.models(default_model="lab/m", providers=providers, models={"lab/m": {"context_window": 1_000_000}})
        workspace.config(gate={"commands": [self.test]})
        workspace.write("PLAN.md", f"## Phase 0: Change {after[:8]}\nMake the change.\n")
        workspace.git("diff", "--binary", f"--output={self.patch}", before, after)
        self.applied, self.claimed_at = False, 0.0
        self.model.requests.clear()
        done = self.run(*LUXE, "loop", "start", "--max-turns", "4")
        self.check_seconds = time.monotonic() - self.claimed_at
        if not any(b"APPLIED-42" in request.raw for request in self.model.requests):
            raise RuntimeError(f"{after[:8]} was not applied: {done.stdout[-300:]}{done.stderr[-300:]}")
        phase: dict[str, Any] = json.loads(self.run(*LUXE, "loop", "report", "--json").stdout)["phases"][0]
        return phase


def replay(options: argparse.Namespace) -> Iterator[Result]:
    with ScriptedModel() as model:
        stage = Stage(options.git_dir.absolute(), options.folder.absolute(), options.test, model)
        for before, after in phases(options.git_dir, options.ref, options.last, options.group):
            phase = stage.attempt(before, after)
            accepted, attention = phase["status"] == "accepted", phase.get("attention", [])
            kinds = {bool(TEST.search(path)) for path in changed_code(options.git_dir, before, after)}
            cost = stage.check_seconds / stage.suite_seconds() if options.time and True in kinds else None
            is_red = bool(attention or not accepted) and not (stage.is_green(before) and stage.is_green(after))
            yield Result(after[:8], is_red, len(kinds) == 2, accepted, phase["verified"], attention, cost)


def summary(everything: Sequence[Result]) -> str:
    results = [result for result in everything if not result.set_aside]
    tested = [result for result in results if result.tested]
    parts = [
        f"accepted {sum(result.accepted for result in results)}/{len(results)}",
        f"flagged {sum(result.accepted and bool(result.attention) for result in results)}",
        f"verified {sum(result.verified for result in tested)}/{len(tested)} of those with tests",
        f"set aside {len(everything) - len(results)}",
    ]
    if costs := [result.cost for result in results if result.cost]:
        parts.append(f"checks took a median of {statistics.median(costs):.2f} runs of the suite, over {len(costs)}")
    return ", ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--last", type=int, default=50, help="how many first-parent commits")
    parser.add_argument("--ref", default="HEAD")
    parser.add_argument("--group", type=int, default=1, help="commits to a phase")
    parser.add_argument("--time", action="store_true", help="time the checks of each phase that changes tests")
    parser.add_argument("--log", type=Path, help="add a line of JSON for each phase to this file")
    parser.add_argument("git_dir", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("test", nargs="+")
    options, results = parser.parse_args(), []
    for result in replay(options):
        results.append(result)
        if not result.set_aside and (result.attention or not result.accepted):
            print(result.commit, "flagged" if result.accepted else "not accepted", *result.attention[:1], flush=True)
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(asdict(result)), file=log)
    print(summary(results))


if __name__ == "__main__":
    main()
