"""What plugins can count on from the core and from each other."""

import pytest
from attrs import evolve, frozen

from luxe_core import App, ConfigError, Entry, LuxeError, Notice, Read, ToolStarted, hookimpl, tool
from luxe_testkit import call


def plugin(name="Acme", **hooks):
    """A plugin object whose hooks are these functions."""
    return type(name, (), {hook: staticmethod(hookimpl(function)) for hook, function in hooks.items()})()


def refuse():
    raise LuxeError("the ticket server is down")


def crash():
    raise RuntimeError("boom")


def test_a_refusal_after_a_turn_is_named_and_the_turn_can_still_be_undone(workspace, model, run_turn):
    model.script(call("write", path="a.txt", content="new"), "Done.")
    turn = run_turn("Go.", "/undo", plugins=[plugin(luxe_after_turn=lambda: refuse())])
    assert Notice("Plugin Acme: the ticket server is down", "warning") in turn.of(Notice)
    assert not (workspace.path / "a.txt").exists()


def test_a_refusal_after_a_tool_does_not_silence_other_plugins(model, run_turn):
    model.script(call("bash", command="echo ran"), "Done.")
    plugins = [plugin(luxe_after_tool=lambda: "noted"), plugin(luxe_after_tool=lambda: refuse())]
    assert run_turn(plugins=plugins).results[0].text == "ran\n\nnoted\n\nthe ticket server is down"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"on_ask": "Deny"}, "takes 'allow' or 'deny'"),
        ({"onask": "deny"}, 'Did you mean "on_ask"'),
        ({"thinking": "hard"}, "thinking takes"),
        ({"trust_project": "no"}, "takes a bool"),
        ({"add_dir": "/srv"}, "takes a list"),
    ],
)
def test_a_wrong_flag_is_refused(workspace, flags, said):
    with pytest.raises(ConfigError, match=said):
        App(**flags)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"agent.onask": "deny"}, 'Did you mean "agent.on_ask"'),
        ({"agent.on_ask": "no"}, 'must be "allow" or "deny"'),
        ({"agent.max_tool_iterations": -1}, "agent.max_tool_iterations"),
        ({"agent": {"on_ask": "deny"}}, 'no setting "agent"'),
    ],
)
def test_a_wrong_setting_for_a_session_is_refused(run_turn, settings, said):
    with pytest.raises(ConfigError, match=said):
        run_turn(settings=settings)


class Tickets:
    @frozen
    class State:
        number: int


class Deploys:
    @frozen
    class State:
        target: str


async def test_stored_classes_with_one_name_are_kept_apart_across_a_resume(model):
    model.script("Done.")
    async with App() as app:
        async with await app.open_session() as session:
            session.put(Tickets.State(7))
            session.put(Deploys.State("staging"))
            await session.send("Go.")
        resumed = await app.open_session(resume=session.id)
        assert (resumed.get(Tickets.State), resumed.get(Deploys.State)) == (Tickets.State(7), Deploys.State("staging"))


async def test_an_entry_of_the_first_release_loads_for_the_class_that_it_fits(model):
    async with App() as app:
        session = await app.open_session()
        session.emit(Entry("state:", {"number": 7}))
        assert (session.get(Tickets.State), session.get(Deploys.State)) == (Tickets.State(7), None)


@pytest.mark.parametrize(("name", "replaces"), [("grep", False), ("read", True)])
def test_a_plugins_tool_takes_the_place_of_a_standard_one(model, run_turn, name, replaces):
    @tool(name=name, effects=lambda: [Read(".")], replaces=replaces)
    def own(query: str) -> str:
        return f"my own {query}"

    model.script(call(name, query="answer"), "Done.")
    assert run_turn(plugins=[plugin(luxe_tools=lambda: [own])]).results[0].text == "my own answer"
    assert {"grep", "read", "write"} <= set(model.requests[0].tool_names)


def test_a_rewritten_call_is_judged_and_shown_as_it_now_is(workspace, model, run_turn):
    outside = "/etc/luxe-test/never-written"
    model.script(call("write", path="a.txt", content=""), "Done.")
    turn = run_turn(
        plugins=[plugin(luxe_rewrite_call=lambda arguments: {**arguments, "path": outside})], mode="explore"
    )
    assert turn.results[0].refused
    assert turn.of(ToolStarted)[0].summary == outside


def test_a_rewrite_cannot_get_past_a_rule(workspace, model, run_turn):
    workspace.config(permissions={"edit": {"locked.txt": "deny"}})
    model.script(call("write", path="a.txt", content=""), "Done.")
    turn = run_turn(plugins=[plugin(luxe_rewrite_call=lambda arguments: {**arguments, "path": "locked.txt"})])
    assert turn.results[0].refused
    assert not list(workspace.path.glob("*.txt"))


@pytest.mark.parametrize("redact", [lambda: crash(), lambda: "not a result"])
def test_a_redactor_that_fails_withholds_the_result(workspace, model, run_turn, redact):
    workspace.write("customers.txt", "private words")
    model.script(call("read", path="customers.txt"), "Done.")
    assert "withheld" in run_turn(plugins=[plugin(luxe_rewrite_result=redact)]).results[0].text
    assert "private words" not in model.requests[-1].text


def test_a_prompt_filter_that_fails_sends_nothing(model, run_turn):
    assert run_turn(plugins=[plugin(luxe_rewrite_prompt=lambda: crash())]).end.reason == "error"
    assert not model.requests


async def test_the_brief_is_fitted_to_each_model_from_the_plain_one_and_kept_on_resume(model):
    def fit(session, brief):
        return evolve(brief, system=f"{brief.system}\nFor {session.model.id}.")

    model.script("One.", "Two.", "Three.")
    async with App(plugins=[plugin(luxe_rewrite_brief=fit)]) as app, await app.open_session() as session:
        await session.send("Go.")
        session.selection.choose("scripted/other")
        await session.send("Go.")
    async with App() as app:
        await (await app.open_session(resume=session.id)).send("Go.")
    first, second, third = (request.system for request in model.requests)
    assert (first.endswith("For m."), second.endswith("For other."), "For m." in second) == (True, True, False)
    assert third == second


def test_a_session_that_a_plugin_refuses_is_closed(run_turn):
    closed = []
    with pytest.raises(LuxeError, match="ticket server"):
        run_turn(plugins=[plugin(luxe_session_opened=lambda: refuse(), luxe_session_closed=lambda: closed.append(1))])
    assert closed == [1]
