"""The evaluation's tasks and its command. The model is scripted."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from task import load_tasks, run_script

from luxe_testkit import call

EVAL = Path(__file__).parents[2] / "contrib" / "eval"
TASKS = [task for folder in sorted((EVAL / "tasks").iterdir()) for task in load_tasks(folder)]
# Many checks start pytest, so the default run tries a sample. .ci/run tries them all.
CHECKED_TASKS = TASKS if os.environ.get("LUXE_TEST_INSTALLS") else TASKS[::10]
HARBOR_PYTHON = os.environ.get("LUXE_TEST_HARBOR", "")


def evaluate(*arguments):
    command = [sys.executable, EVAL / "evaluate.py", "--model", "scripted/m", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("task", CHECKED_TASKS, ids=lambda task: task.name)
def test_a_check_fails_on_the_untouched_files_and_passes_on_the_solution(task, tmp_path, monkeypatch):
    if "node " in task.check and not shutil.which("node"):
        pytest.skip("Node is not installed")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # for speed
    folder = tmp_path / "project"
    task.set_up(folder)
    assert task.fault(folder, answer=task.prompt) == "the check failed"
    solved = run_script(task.solution, folder)
    assert solved.returncode == 0, solved.stderr
    assert task.fault(folder, answer=solved.stdout) is None


def test_every_task_has_a_solution_and_a_name_of_its_own():
    assert len({task.name for task in TASKS if task.solution}) == len(TASKS)


def test_it_prints_what_was_solved_with_rounds_tokens_and_cost(workspace, model):
    workspace.models(models={"scripted/m": {"context_window": 200_000, "cost": {"input": 10, "output": 50}}})
    workspace.write("tasks/a.toml", 'prompt = "Make a.txt."\ncheck = "test -e a.txt"\n')
    workspace.write("tasks/b.toml", 'prompt = "Make b.txt."\ncheck = "test -e b.txt"\n')
    model.script(call("write", path="a.txt", content="a"), "Done.", "I made it.")
    done = evaluate("tasks")
    _, first, second, total = (line.split(maxsplit=5) for line in done.stdout.splitlines())
    assert [(row[0], row[1], row[5]) for row in (first, second, total)] == [
        ("a", "2", "solved"),
        ("b", "1", "the check failed"),
        ("total", "3", "1 of 2 solved"),
    ]
    tokens = [int(row[2].replace(",", "")) for row in (first, second, total)]
    assert tokens[2] == tokens[0] + tokens[1] > 0
    assert float(total[3].removeprefix("$")) > 0
    assert done.returncode == 1


def test_a_plan_goes_through_the_loop_and_its_gate(workspace, model):
    workspace.write("seed/old.txt", "old")
    task = 'plan = "Make a.txt."\ncopy = "seed"\ngate = ["test", "-e", "a.txt"]\ncheck = "test -e a.txt -a -e old.txt"'
    workspace.write("plan.toml", task)
    claim = call("phase_done", summary="Made it.")
    model.script(claim, call("write", path="a.txt", content="a"), claim)
    result = json.loads(evaluate("plan.toml", "--json").stdout)
    assert (result["fault"], result["rounds"]) == (None, 3)


def test_changing_a_file_that_must_stay_solves_nothing(workspace, model):
    workspace.write("t.toml", 'prompt = "Go."\ncheck = "true"\nunchanged = ["test.sh"]\n[files]\n"test.sh" = "false"')
    model.script(call("bash", command="echo true > test.sh"), "Done.")
    assert json.loads(evaluate("t.toml", "--json").stdout)["fault"] == "test.sh was changed"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('prompt = "Go."', "check"),
        ('check = "true"', "either a prompt or a plan"),
        ('prompt = "Go."\ncheck = "true"\nchekc = "x"', "chekc"),
        ('prompt = "Go."\ncheck = "true"\n[files]\n"../x" = ""', "outside"),
        ('prompt = "Go."\ncheck = "true"\nunchanged = ["x"]', "no such file"),
    ],
)
def test_a_bad_task_is_named_with_its_cause(workspace, text, cause):
    workspace.write("bad.toml", text)
    done = evaluate("bad.toml")
    assert (done.returncode, "bad.toml" in done.stderr, cause in done.stderr) == (2, True, True), done.stderr


# Harbor's own factory and base class drive the adapter. A shell on this machine stands in for the container.
HARBOR_TRIAL = """
import asyncio, pathlib, subprocess, sys
from harbor.agents.factory import AgentFactory
from harbor.environments.base import ExecResult
from harbor.models.agent.context import AgentContext

class Shell:
    async def exec(self, command, **options):
        done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.returncode)

logs, context = pathlib.Path(sys.argv[1]), AgentContext()
agent = AgentFactory.create_agent_from_import_path(
    "luxe_harbor:Luxe", logs_dir=logs, environment_logs_dir=logs, model_name="scripted/m"
)
asyncio.run(agent.run(sys.argv[2], Shell(), context))
agent.populate_context_post_run(context)
print(context.model_dump_json())
"""


@pytest.mark.skipif(not HARBOR_PYTHON, reason="needs LUXE_TEST_HARBOR, a Python that has harbor installed")
def test_harbor_runs_the_adapter(workspace, model, tmp_path):
    instruction = "--it's `odd` $HOME\ntext"
    model.script(call("bash", command=f"touch {tmp_path}/outside"), "Done.")
    variables = {"PYTHONPATH": str(EVAL), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = [HARBOR_PYTHON, "-c", HARBOR_TRIAL, tmp_path, instruction]
    context = json.loads(subprocess.check_output(command, env=os.environ | variables))
    assert model.requests[0].body["messages"][1]["content"].startswith(instruction)
    assert (tmp_path / "outside").exists()
    assert context["n_input_tokens"] > context["n_output_tokens"] > 0
