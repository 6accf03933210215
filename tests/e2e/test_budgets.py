"""Speed, held by counting rather than timing. docs/performance.md has the measurements."""

import json
import re
from pathlib import Path

import pytest

from luxe_testkit import call

PLUGINS = sorted(path.parent.name for path in Path(__file__).parents[2].glob("plugins/*/pyproject.toml"))
SMALLEST = {"openai", "files", "shell", "modes", "headless"}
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


def test_a_reply_with_no_tool_call_imports_little(model, luxe):
    model.script("Done.")
    modules = imported(luxe("--headless", "-p", PROMPT, env=TRACE_IMPORTS).stderr)
    assert "httpx" in modules
    assert not modules & {*HEAVY, "attr.validators"}
    assert len(modules) <= 500


@pytest.mark.parametrize("arguments", [["--help"], ["loop", "status"]])
def test_quick_commands_load_no_http_client(luxe, arguments):
    modules = imported(luxe(*arguments, env=TRACE_IMPORTS).stderr)
    assert "click" in modules
    assert not modules & {"httpx", *HEAVY}


@pytest.mark.parametrize("name", PLUGINS)
def test_a_turn_runs_with_any_one_plugin_left_out_or_says_what_it_misses(workspace, model, luxe, name):
    workspace.config(plugins={"disabled": [name]})
    model.script(call("write", path="a.txt", content="a"), call("bash", command="touch b.txt"), "Done.")
    done = luxe("--headless", "-p", "Go.")
    if name in ("headless", "modes", "openai"):
        assert (done.returncode, f"{name} plugin" in done.stderr) == (2, True), done.stderr
    else:
        assert (done.returncode, done.stdout) == (0, "Done.\n"), done.stderr
        made = [(workspace.path / file).exists() for file in ("a.txt", "b.txt")]
        assert made == [name != "files", name != "shell"]
