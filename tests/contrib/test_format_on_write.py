"""The example plugin, with the real Ruff. Only the model is scripted."""

import os
import sys
from pathlib import Path

import pytest

import luxe_format_on_write
from luxe_core import App, hooks
from luxe_testkit import call

UNTIDY, TIDY = "x = {'a':1}\n", 'x = {"a": 1}\n'


@pytest.fixture(autouse=True)
def ruff_on_path(workspace, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


async def run(workspace, model, *calls, **flags):
    """The calls' results, and the dock panel's lines."""
    model.script(*calls, "Done.")
    async with App(workspace.path, plugins=[luxe_format_on_write], **flags) as app:
        session = await app.open_session()
        assert (await session.send("Go")).reason == "done"
        assert not [text for text in app.warnings if "format" in text]
        (panel,) = [
            one for _, one in app.plugins.contributions(hooks.luxe_dock_panels, app) if one.title == "Formatted"
        ]
        return [one for one in session.history.messages if hasattr(one, "call_id")], panel.lines(session)


async def test_formatting_is_part_of_the_edit_and_the_next_one_starts_from_it(workspace, model):
    workspace.write("ruff.toml", "")
    results, panel = await run(
        workspace,
        model,
        call("write", path="src/a b.py", content=UNTIDY),
        call("edit", path="src/a b.py", old_string='"a": 1', new_string="'b':2"),
        call("write", path="tidy.py", content=TIDY),
        call("write", path="notes.txt", content=UNTIDY),
    )
    assert not any(result.is_error for result in results)
    assert f"+{TIDY.strip()}" in results[0].diff and "ruff reformatted src/a b.py" in results[0].text
    assert workspace.read("src/a b.py") == 'x = {"b": 2}\n' and workspace.read("notes.txt") == UNTIDY
    assert panel == ["✓ tidy.py · already tidy", "✓ a b.py · ruff"]


async def test_only_a_project_that_uses_a_formatter_is_formatted_and_by_its_own_rules(workspace, model):
    workspace.write("api/pyproject.toml", '[tool.ruff]\nexclude = ["gen"]\nformat.quote-style = "single"\n')
    await run(
        workspace, model, *(call("write", path=name, content=UNTIDY) for name in ("a.py", "api/a.py", "api/gen/a.py"))
    )
    assert workspace.read("a.py") == workspace.read("api/gen/a.py") == UNTIDY
    assert workspace.read("api/a.py") == "x = {'a': 1}\n"


async def test_a_syntax_error_is_written_as_it_is_and_the_agent_hears_of_it(workspace, model):
    workspace.write("ruff.toml", "")
    (result,), panel = await run(workspace, model, call("write", path="a.py", content="def (:\n"))
    assert workspace.read("a.py") == "def (:\n" and not result.is_error
    assert "ruff could not format a.py" in result.text and "1:5" in result.text
    assert panel == ["✗ a.py · ruff failed"]


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("no-such-formatter", "no-such-formatter"),
        ("true", "did not print the file"),
        ("echo 1 file reformatted", "did not print the file"),
        ("sleep 600", "longer than 0.5 s"),
    ],
)
async def test_a_formatter_that_does_not_do_its_job_loses_nothing(workspace, model, command, told):
    workspace.config(format={"commands": {"*.py": command}, "timeout_secs": 0.5 if "sleep" in command else 60})
    content = "alpha = beta + gamma\n" * 5000  # more than a pipe holds
    (result,), _ = await run(workspace, model, call("write", path="deep/a.py", content=content))
    assert workspace.read("deep/a.py") == content and told in result.text


@pytest.mark.parametrize(("mode", "formatted"), [("build", True), ("plan", False), ("approve", False)])
async def test_it_runs_only_where_the_agent_could_run_it(workspace, model, mode, formatted):
    workspace.config(format={"commands": {"*.md": "dd conv=ucase status=none"}})
    await run(workspace, model, call("write", path="PLAN.md", content="plan\n"), mode=mode, on_ask="allow")
    assert workspace.read("PLAN.md") == ("PLAN\n" if formatted else "plan\n")
