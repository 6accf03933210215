"""The Python examples in the manual, run for real."""

import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from luxe_core import App, Catalog, ConfigError, Notice, hooks
from luxe_core.checks import FileChange
from luxe_testkit import Failure, Reply, call

DOCS = Path(__file__).parents[2] / "docs"
HOOKS = dict(re.findall(r"(?s)### (luxe_\w+)\n.*?```python\n(.*?)```", (DOCS / "hooks.md").read_text()))
TUTORIAL, EMBEDDING = re.findall(r"(?s)```python\n(.*?)```", (DOCS / "plugins.md").read_text())


def load(source):
    module = ModuleType("example")
    exec(source, vars(module))
    return [module]


def test_every_hook_has_an_example():
    assert set(HOOKS) <= {name for name in dir(hooks) if name.startswith("luxe_")}


@pytest.mark.parametrize(
    ("hook", "prompt", "first_reply", "options", "model_reads"),
    [
        ("luxe_tools", "Go.", call("size", path="BACKUP_RUNNING"), {}, "12345"),
        ("luxe_modes", "Go.", call("bash", command="true"), {"mode": "edit-only"}, "this mode runs nothing"),
        ("luxe_styles", "Go.", "Oui.", {"settings": {"agent.communication": "french"}}, "Reply in French."),
        ("luxe_slash_commands", "/explain a.py", "Done.", {}, "Explain a.py to a newcomer."),
        ("luxe_instructions", "Go.", "Done.", {}, "Our services log in JSON."),
        ("luxe_context", "Go.", "Done.", {}, "A release freeze is on."),
        ("luxe_overflow", "Go.", Failure(400, "prompt is too long"), {}, "was dropped"),
        ("luxe_judge", "Go.", call("write", path="migrations/1.py", content=""), {}, "generated, not edited"),
        ("luxe_environment", "Go.", call("bash", command="echo $DATABASE_URL"), {}, "scratch.db"),
        ("luxe_before_tool", "Go.", call("write", path="a", content=""), {}, "a backup is running"),
        ("luxe_after_tool", "Go.", call("write", path="a.proto", content=""), {}, "make proto"),
    ],
)
def test_what_the_model_is_told(workspace, model, run_turn, hook, prompt, first_reply, options, model_reads):
    workspace.config(plugins={"disabled": ["compaction"]})
    workspace.write("BACKUP_RUNNING", "x" * 12345)
    model.script(first_reply, "Done.")
    run_turn(prompt, plugins=load(HOOKS[hook]), **options)
    assert model_reads in model.requests[-1].system + model.requests[-1].text


def test_provider(run_turn):
    assert run_turn("hello", plugins=load(HOOKS["luxe_providers"]), model="shout/any").end.text == "HELLO"


def test_endpoint(model, run_turn, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "k")
    model.script("Done.")
    plugins = load(HOOKS["luxe_endpoints"].replace("https://llm.example.com", model.url))
    assert run_turn(plugins=plugins, model="gateway/any").end.text == "Done."


def test_after_reply(model, run_turn):
    model.script(Reply("Done.", input_tokens=1))
    assert "the gateway cut the prompt" in run_turn(plugins=load(HOOKS["luxe_after_reply"])).end.detail


async def test_gate_and_reviewer(workspace):
    gate = App(plugins=load(HOOKS["luxe_gates"])).gates["changelog"]
    for path, status in (("a.py", "fail"), ("CHANGELOG.md", "pass")):
        run = SimpleNamespace(changes=SimpleNamespace(files=[FileChange(path, "changed")]))
        assert (await gate.check(run)).status == status
    reviewer = App(plugins=load(HOOKS["luxe_reviewers"])).reviewers["small-changes"]
    assert (await reviewer.review(SimpleNamespace(diff="+\n" * 500))).verdict == "fix"


async def test_service_and_settings(workspace):
    assert await App(plugins=load(HOOKS["luxe_services"]), discover=False).service(Catalog).available() == []
    workspace.project_config(tickets={"prefix": "BUG-"})
    (plugin,) = load(HOOKS["luxe_settings"])
    async with App(plugins=[plugin]) as app:
        assert app.settings(plugin.TicketSettings).prefix == "BUG-"


def test_command(workspace, luxe, install_plugin):
    install_plugin("example", HOOKS["luxe_commands"])
    assert luxe("where").stdout == f"{workspace.path}\n"


def test_option(luxe, install_plugin):
    install_plugin("example", HOOKS["luxe_options"])
    assert "--ticket" in luxe("--help").stdout


def test_frontend(model, luxe, install_plugin):
    model.script("quiet")
    install_plugin("example", HOOKS["luxe_frontends"])
    assert luxe("--loud", "Go.").stdout == "QUIET\n"


def test_start(workspace, run_turn):
    workspace.write("NO_AGENTS", "")
    with pytest.raises(ConfigError, match="opted out"):
        run_turn(plugins=load(HOOKS["luxe_start"]))


def test_before_request(model, run_turn):
    model.script(Reply(tool_calls=call("bash", command="true").tool_calls, input_tokens=100_001))
    assert run_turn(plugins=load(HOOKS["luxe_before_request"])).end.detail == "The token budget is spent."


def test_after_turn_and_event(workspace, model, run_turn):
    model.script(call("bash", command="true"), "Done.")
    turn = run_turn(plugins=load(HOOKS["luxe_after_turn"]) + load(HOOKS["luxe_event"]))
    assert Notice("Remember to update the ticket.") in turn.of(Notice)
    assert "called bash" in workspace.read(".luxe/logs/luxe.log")


def test_the_tutorials_tool(model, run_turn):
    model.routes["/7"] = {"title": "Slow start"}
    model.script(call("ticket", number=7), "Done.")
    plugins = load(TUTORIAL.replace("https://tickets.example.com", model.url))
    assert "Slow start" in run_turn(plugins=plugins).results[0].text


def test_embedding(model):
    model.script("It counts words.")
    assert subprocess.check_output([sys.executable, "-c", EMBEDDING], text=True) == "It counts words."
