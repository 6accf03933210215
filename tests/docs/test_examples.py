"""The Python examples in the manual, run for real."""

import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from luxe_core import App, Card, Catalog, ConfigError, Notice, hookimpl, hooks
from luxe_core.checks import FileChange
from luxe_testkit import Failure, Reply, call

DOCS = Path(__file__).parents[2] / "docs"
RELEASED = Path(__file__).parent / "released"


def hook_examples(folder):
    return dict(re.findall(r"(?s)### (luxe_\w+)\n.*?```python\n(.*?)```", (folder / "hooks.md").read_text()))


@pytest.fixture(params=[DOCS, RELEASED], ids=["today", "released"])
def manual(request):
    """Today's examples, and those of the release, which plugins were written from."""
    return request.param


@pytest.fixture
def examples(manual):
    return hook_examples(manual)


def programs(folder):
    return re.findall(r"(?s)```python\n(.*?)```", (folder / "plugins.md").read_text())


def load(source):
    module = ModuleType("example")
    exec(source, vars(module))
    return [module]


def test_every_hook_has_an_example():
    assert set(hook_examples(DOCS)) == {name for name in dir(hooks) if name.startswith("luxe_")}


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
def test_what_the_model_is_told(examples, workspace, model, run_turn, hook, prompt, first_reply, options, model_reads):
    workspace.config(plugins={"disabled": ["compaction"]})
    workspace.write("BACKUP_RUNNING", "x" * 12345)
    model.script(first_reply, "Done.")
    run_turn(prompt, plugins=load(examples[hook]), **options)
    assert model_reads in model.requests[-1].system + model.requests[-1].text


def test_finding_secrets(model, run_turn):
    model.script(call("bash", command="printf acme_live_%024d 7"), "Done.")
    assert run_turn(plugins=load(hook_examples(DOCS)["luxe_find_secrets"])).results[0].text == "[masked]"


def test_provider(examples, run_turn):
    assert run_turn("hello", plugins=load(examples["luxe_providers"]), model="shout/any").end.text == "HELLO"


def test_endpoint(examples, model, run_turn, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "k")
    model.script("Done.")
    plugins = load(examples["luxe_endpoints"].replace("https://llm.example.com", model.url))
    assert run_turn(plugins=plugins, model="gateway/any").end.text == "Done."


def test_after_reply(examples, model, run_turn):
    model.script(Reply("Done.", input_tokens=1))
    assert "the gateway cut the prompt" in run_turn(plugins=load(examples["luxe_after_reply"])).end.detail


async def test_gate_and_reviewer(examples, workspace):
    gate = App(plugins=load(examples["luxe_gates"])).gates["changelog"]
    for path, status in (("a.py", "fail"), ("CHANGELOG.md", "pass")):
        run = SimpleNamespace(changes=SimpleNamespace(files=[FileChange(path, "changed")]))
        assert (await gate.check(run)).status == status
    reviewer = App(plugins=load(examples["luxe_reviewers"])).reviewers["small-changes"]
    assert (await reviewer.review(SimpleNamespace(diff="+\n" * 500))).verdict == "fix"


async def test_service_and_settings(examples, workspace):
    assert await App(plugins=load(examples["luxe_services"]), discover=False).service(Catalog).available() == []
    workspace.project_config(tickets={"prefix": "BUG-"})
    (plugin,) = load(examples["luxe_settings"])
    async with App(plugins=[plugin]) as app:
        assert app.settings(plugin.TicketSettings).prefix == "BUG-"


def test_command(examples, workspace, luxe, install_plugin):
    install_plugin("example", examples["luxe_commands"])
    assert luxe("where").stdout == f"{workspace.path}\n"


def test_option(examples, luxe, install_plugin):
    install_plugin("example", examples["luxe_options"])
    assert "--ticket" in luxe("--help").stdout


def test_frontend(examples, model, luxe, install_plugin):
    model.script("quiet")
    install_plugin("example", examples["luxe_frontends"])
    assert luxe("--loud", "Go.").stdout == "QUIET\n"


def test_start(examples, workspace, run_turn):
    workspace.write("NO_AGENTS", "")
    with pytest.raises(ConfigError, match="opted out"):
        run_turn(plugins=load(examples["luxe_start"]))


def test_before_request(examples, model, run_turn):
    model.script(Reply(tool_calls=call("bash", command="true").tool_calls, input_tokens=100_001))
    assert run_turn(plugins=load(examples["luxe_before_request"])).end.detail == "The token budget is spent."


def test_after_turn_and_event(examples, workspace, model, run_turn):
    model.script(call("bash", command="true"), "Done.")
    turn = run_turn(plugins=load(examples["luxe_after_turn"]) + load(examples["luxe_event"]))
    assert Notice("Remember to update the ticket.") in turn.of(Notice)
    assert "called bash" in workspace.read(".luxe/logs/luxe.log")


def test_the_tutorials_tool(manual, model, run_turn):
    model.routes["/7"] = {"title": "Slow start"}
    model.script(call("ticket", number=7), "Done.")
    plugins = load(programs(manual)[0].replace("https://tickets.example.com", model.url))
    assert "Slow start" in run_turn(plugins=plugins).results[0].text


def test_embedding(manual, model):
    model.script("It counts words.")
    assert subprocess.check_output([sys.executable, "-c", programs(manual)[1]], text=True) == "It counts words."


def example(hook):
    return load(hook_examples(DOCS)[hook])


@pytest.mark.parametrize(
    ("hook", "prompt", "first_reply", "model_reads"),
    [
        ("luxe_rewrite_brief", "Go.", "Done.", "You are Acme's assistant"),
        ("luxe_rewrite_prompt", "Fix T-12.", "Done.", "Fix https://tickets.example.com/12."),
        ("luxe_rewrite_reply", "Go.", call("acme__bash", command="echo $((6 * 7))x"), "42x"),
        ("luxe_rewrite_call", "Go.", call("bash", command="echo npm  test"), "pnpm test"),
        ("luxe_rewrite_result", "Go.", call("bash", command="echo CUST-$((6 * 7))"), "[customer]"),
        ("luxe_own_files", "Go.", call("write", path="acme.json", content="{}"), "Refused"),
    ],
)
def test_what_the_model_reads_after_a_rewrite(model, run_turn, hook, prompt, first_reply, model_reads):
    model.script(first_reply, "Done.")
    run_turn(prompt, plugins=example(hook))
    assert model_reads in model.requests[-1].system + model.requests[-1].text


def test_a_hook_of_a_plugins_own(model, run_turn):
    class Freezer:
        @hookimpl
        def acme_freeze_reason(self, branch):
            return f"{branch} is frozen for the audit."

    model.script("Done.")
    run_turn(plugins=[Freezer(), *example("luxe_hookspecs")])
    assert "main is frozen for the audit." in model.requests[0].text


def test_session_opened_and_closed(workspace, model, run_turn):
    model.script("Done.")
    turn = run_turn(plugins=example("luxe_session_opened") + example("luxe_session_closed"))
    log = workspace.read(".luxe/logs/luxe.log")
    assert f"{turn.session.id} opened in {workspace.path}" in log
    assert f"{turn.session.id} closed after 1 requests" in log


def test_doctor(workspace):
    app = App(plugins=load(hook_examples(DOCS)["luxe_doctor"]), discover=False)
    assert [finding.status for _, finding in app.plugins.contributions(hooks.luxe_doctor, app=app)] == ["skip"]


def test_before_compaction(workspace, model, run_turn):
    workspace.write("KEEP_CONTEXT", "")
    model.script("A long answer. " * 200, "Another.", Failure(400, "prompt is too long"))
    done = run_turn("One.", "Two.", "Three.", plugins=load(hook_examples(DOCS)["luxe_before_compaction"]))
    assert "until you type /compact" in done.of(Notice)[-1].text


def test_rewrite_request(model, run_turn):
    model.script("Done.")
    run_turn(plugins=example("luxe_rewrite_request"))
    assert 4000 in model.requests[0].body.values()


def test_read_error(model, run_turn):
    model.script(Failure(400, "warming up"), "Done.")
    assert run_turn(plugins=example("luxe_read_error")).end.text == "Done."


def test_request_refused(model, run_turn):
    model.script(Failure(400, "That is not on your plan."), "Done.")
    assert run_turn(plugins=example("luxe_request_refused"), thinking="high").end.text == "Done."
    assert ["reasoning_effort" in request.body for request in model.requests] == [True, False]


def test_rewrite_file_and_tool_finished(workspace, model, run_turn):
    model.script(call("write", path="a.py", content="x = 1"), "Done.")
    run_turn(plugins=example("luxe_rewrite_file") + example("luxe_tool_finished"))
    assert workspace.read("a.py") == "x = 1\n"
    assert "a.py is now 6 bytes" in workspace.read(".luxe/logs/luxe.log")


async def test_what_goes_on_the_screen(model):
    async with App(plugins=example("luxe_dock_panels") + example("luxe_status_items") + example("luxe_keys")) as app:
        session, events = await app.open_session(), []
        session.subscribe(events.append)
        assert app.plugins.named(hooks.luxe_dock_panels, app)["messages"].lines(session) == ["0 so far"]
        assert app.plugins.named(hooks.luxe_status_items, app)["requests"].text(session) == "0 requests"
        await app.plugins.named(hooks.luxe_keys, app)["f6"].run(session)
        assert events == [Card("On call", "The platform team, this week.")]


def test_two_workspaces(workspace, model):
    for name in ("api", "web"):
        subprocess.run(["git", "init", "--quiet", name], check=True)
    model.script("It is one.", "It is one.")
    assert subprocess.check_output([sys.executable, "-c", programs(DOCS)[2]], text=True).count("It is one.") == 2
    assert sorted(f"{workspace.path}/api" in request.text for request in model.requests) == [False, True]
