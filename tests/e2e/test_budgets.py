"""Speed, held by counting rather than timing. docs/performance.md has the measurements."""

import json
import re
from pathlib import Path

import pytest

from luxe_testkit import call

PLUGINS = sorted(path.parent.name for path in Path(__file__).parents[2].glob("plugins/*/pyproject.toml"))
SMALLEST = {"openai", "files", "shell", "modes", "headless"}
NEEDED = ["headless", "modes", "openai"]
HEAVY = {"textual", "rich", "pygments", "tree_sitter", "mcp", "acp", "pydantic", "genai_prices", "py_landlock"}
PROMPT = "Follow the benchmark script."
TRACE_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def size(value):
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode())


def prompt_bytes(request, workspace):
    """As the race counts them, with a workspace path of the length that it uses."""
    messages = [
        one["content"].replace(str(workspace.path), "/tmp/race-12345678/repo") for one in request.body["messages"]
    ]
    return sum(map(size, messages)) + size(request.body["tools"]) - size(PROMPT)


def imported(stderr):
    return set(re.findall(r"(?m)^import time: +\d+ \| +\d+ \| +(\S+)$", stderr))


def test_the_full_prompt(workspace, model, run_turn):
    (workspace.config_dir / "mcp.json").write_text('{"mcpServers": {"docs": {"command": "true"}}}')
    model.script("Done.")
    run_turn(PROMPT)
    assert "mcp" in model.requests[0].tool_names
    assert prompt_bytes(model.requests[0], workspace) <= 12_000


def test_the_smallest_prompt(workspace, model, run_turn):
    workspace.config(plugins={"disabled": [name for name in PLUGINS if name not in SMALLEST]})
    model.script("Done.")
    run_turn(PROMPT)
    assert prompt_bytes(model.requests[0], workspace) <= 5000


def test_a_reply_with_no_tool_call_imports_little(workspace, model, luxe):
    workspace.write("AGENTS.md", "Be brief.")
    model.script("Done.")
    modules = imported(luxe("--headless", "-p", PROMPT, env=TRACE_IMPORTS).stderr)
    assert "httpx" in modules
    assert not modules & {*HEAVY, "attr.validators", "luxe_guard.policy"}
    assert len(modules) <= 500


@pytest.mark.parametrize("arguments", [["--help"], ["loop", "status"]])
def test_quick_commands_load_no_http_client(luxe, arguments):
    modules = imported(luxe(*arguments, env=TRACE_IMPORTS).stderr)
    assert "click" in modules
    assert not modules & {"httpx", *HEAVY}


@pytest.mark.parametrize("name", NEEDED)
def test_a_turn_says_which_needed_plugin_it_misses(workspace, model, luxe, name):
    workspace.config(plugins={"disabled": [name]})
    done = luxe("--headless", "-p", "Go.")
    assert (done.returncode, f"{name} plugin" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("name", [name for name in PLUGINS if name not in NEEDED])
def test_a_turn_runs_with_any_other_plugin_left_out(workspace, model, run_turn, name):
    workspace.config(plugins={"disabled": [name]})
    model.script(call("write", path="a.txt", content="a"), call("bash", command="touch b.txt"), "Done.")
    turn = run_turn()
    assert (turn.end.exit_code, turn.end.text) == (0, "Done.")
    assert not [warning for warning in turn.warnings if "failed" in warning]
    made = [(workspace.path / file).exists() for file in ("a.txt", "b.txt")]
    assert made == [name != "files", name != "shell"]
