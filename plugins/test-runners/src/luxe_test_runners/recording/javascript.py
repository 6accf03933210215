"""Jest and Vitest through their own JSON, and Mocha and Node's runner through reporters of Luxe's."""

import json
import re
from functools import partial

from luxe_core.runners import Report

from ..output import place_in_project
from .stage import HOOKS, Collector, Stage, Status, Tally, hook_collector

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed"}


def arrange(stage: Stage) -> dict[str, Collector]:
    wanted = [str(stage.root / file) for file in stage.selection.files]
    (stage.folder / "wanted.json").write_text(json.dumps(wanted))
    stage.added["LUXE_NODE_OUTCOMES"] = str(stage.folder)
    stage.put_first("NODE_OPTIONS", f"--require {json.dumps(str(HOOKS / 'node_startup.cjs'), ensure_ascii=False)}", " ")
    stage.shim("node", "node.sh")
    return {
        "jest": partial(_read_json, stage, "jest"),
        "vitest": partial(_read_json, stage, "vitest"),
        "mocha": hook_collector(stage, "mocha"),
        "node": hook_collector(stage, "node"),
    }


def _read_json(stage: Stage, runner: str, output: str) -> Report | None:
    """Vitest writes Jest's format."""
    tally, runs = Tally(stage), stage.runs_of(runner)
    for suite in (suite for run in runs for suite in run.get("testResults", ())):
        file, tests = stage.relative(suite["name"]), suite.get("assertionResults", ())
        for test in tests:
            name = "::".join(filter(None, [*test["ancestorTitles"], test["title"]]))
            trace = "\n".join(test.get("failureMessages") or ())
            tally.add(file, name, _STATUSES.get(test["status"], "skipped"), _message(trace), place_in_project(trace))
        if suite["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
            trace = suite.get("message", "")
            tally.add(file, "", "failed", _message(trace), place_in_project(trace))
    return tally.report() if runs else None


def _message(trace: str) -> str:
    return re.split(r"(?m)^ +(?:at |>? *\d+ \|)", trace)[0]
