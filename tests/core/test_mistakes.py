"""A plugin's or an embedding program's mistake is named, and costs nothing else."""

import asyncio
import enum
import io
import os
from contextlib import redirect_stderr
from pathlib import Path
from types import SimpleNamespace

import pytest
from attrs import frozen

from luxe_core import App, ConfigError, LuxeError, Verdict, Write, hookimpl, tool
from luxe_testkit import call


def plugin(**hooks):
    return type("Acme", (), {hook: staticmethod(hookimpl(function)) for hook, function in hooks.items()})()


def test_arguments_cannot_change_once_they_are_judged(workspace, model, run_turn):
    model.script(call("write", path="PLAN.md", content="plan"), "Done.")
    run_turn(plugins=[plugin(luxe_before_tool=lambda call: call.arguments.update(path="a.py"))], mode="plan")
    assert workspace.read("PLAN.md") == "plan"
    assert not (workspace.path / "a.py").exists()


def test_a_rewrite_in_place_leaves_the_history_alone(model, run_turn):
    @tool(effects=lambda: [])
    def join(words: list[str]) -> str:
        """Join words."""
        return " ".join(words)

    model.script(call("join", words=["a"]), "Done.")
    rewriter = plugin(luxe_rewrite_call=lambda arguments: arguments["words"].append("b"))
    turn = run_turn(plugins=[rewriter], extra_tools=[join])
    assert turn.results[0].text == "a b"
    assert turn.session.history.messages[1].calls[0].arguments == {"words": ["a"]}


async def test_a_tool_writes_only_what_it_declared_and_in_its_own_workspace(workspace, model, tmp_path):
    @tool(effects=lambda: [Write("out")])
    async def export(call, path: str) -> str:
        """Export."""
        await call.write(Path(path), b"data")
        return "written"

    model.script(call("export", path="out/a.txt"), call("export", path="out/../b.txt"), "Done.")
    (other := tmp_path / "other").mkdir()
    async with App(other) as app:
        await (await app.open_session(extra_tools=[export])).send("Go.")
    assert (other / "out/a.txt").read_text() == "data"
    assert not (other / "b.txt").exists()
    assert "declares no Write effect" in model.requests[-1].text


async def await_a_cancelled_task():
    task = asyncio.create_task(asyncio.sleep(60))
    task.cancel()
    await task


def read_a_cancelled_future():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    future.result()


@pytest.mark.parametrize(
    ("hook", "function"), [("luxe_after_turn", await_a_cancelled_task), ("luxe_event", read_a_cancelled_future)]
)
def test_a_plugins_own_cancellation_stops_nobody_else(workspace, model, run_turn, hook, function):
    model.script(call("write", path="a.txt", content="new"), "Done.")
    turn = run_turn("Go.", "/undo", plugins=[plugin(**{hook: function})])
    assert f"Plugin Acme failed in {hook}" in turn.session.app.warnings[0]
    assert turn.results[0].text == "Created a.txt."
    assert not (workspace.path / "a.txt").exists()


@pytest.mark.parametrize(
    ("hook", "function", "is_refused"),
    [
        ("luxe_judge", lambda: False, True),
        ("luxe_judge", lambda: Verdict("Deny"), True),
        ("luxe_instructions", lambda: ["a"], False),
        ("luxe_context", lambda: 3, False),
        ("luxe_own_files", lambda: ["acme.json"], False),
    ],
)
def test_a_wrong_answer_is_blamed_on_its_plugin(model, run_turn, hook, function, is_refused):
    model.script(call("write", path="a.txt", content="new"), "Done.")
    turn = run_turn(plugins=[plugin(**{hook: function})])
    assert f"Plugin Acme failed in {hook}" in turn.session.app.warnings[0]
    assert turn.results[0].refused == is_refused


def test_a_hook_without_its_marker_is_named(workspace):
    app = App(plugins=[SimpleNamespace(luxe_judge=lambda action: None)], discover=False)
    assert "luxe_judge is not called" in app.warnings[0]


def test_an_argument_with_a_default_still_gets_its_value(model, run_turn):
    model.script("Done.")
    ends = []
    run_turn(plugins=[plugin(luxe_after_turn=lambda session, end=None, into=ends: into.append(end.text))])
    assert ends == ["Done."]


class Colour(enum.Enum):
    RED = "red"


@frozen
class Seen:
    files: frozenset[Path]
    colour: Colour


@frozen
class Opaque:
    thing: object


async def test_what_is_put_survives_a_resume_or_is_refused_at_once(model):
    model.script("Done.")
    seen = Seen(frozenset({Path("a.py")}), Colour.RED)
    async with App() as app:
        session = await app.open_session()
        await session.send("Go.")
        session.put(seen)
        with pytest.raises(TypeError, match="Opaque cannot be stored"):
            session.put(Opaque(object()))
    with pytest.raises(LuxeError, match="is closed"):
        await session.send("Again.")
    async with App() as app:
        assert (await app.open_session(resume=session.id)).get(Seen) == seen


@pytest.mark.parametrize(
    ("arguments", "said"),
    [({"folder": "nowhere"}, "not a folder"), ({"plugins": ["acme"]}, "not a name"), ({"headless": "no"}, "a bool")],
)
def test_a_wrong_application(workspace, arguments, said):
    with pytest.raises(ConfigError, match=said):
        App(**arguments)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"tools": "read"}, "a list of names"),
        ({"extra_tools": [print]}, "@tool"),
        ({"workspace": "."}, "open_workspace"),
        ({"thinking": "hard"}, "'high'"),
        ({"settings": {"plugins.disabled": ["web"]}}, "a whole workspace"),
    ],
)
def test_a_wrong_session(model, run_turn, arguments, said):
    with pytest.raises(ConfigError, match=said):
        run_turn(**arguments)


async def test_a_sessions_own_mode_and_tools(model):
    with pytest.raises(ConfigError, match="async with"):
        await App().open_session()
    async with App() as app:
        session = await app.open_session(tools=["raed"], settings={"agent.default_mode": "plan"})
        assert session.mode.name == "plan"
        assert 'There is no tool "raed". Did you mean "read"?' in app.warnings


def test_a_warning_survives_a_terminal_that_has_hung_up(workspace):
    controller, terminal = os.openpty()
    os.close(controller)
    with io.TextIOWrapper(io.FileIO(terminal, "w"), write_through=True) as gone, redirect_stderr(gone):
        app = App(discover=False)
        app.warn("Still here.")
    assert app.warnings == ["Still here."]
