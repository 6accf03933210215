import asyncio
import sys
from pathlib import Path

import pytest

from luxe_core import App, Call, ConfigError, Write, hookimpl, tool
from luxe_diagnostics.comparing import Comparer
from luxe_diagnostics.errors import Error, Snapshot
from luxe_testkit import Reply, call, is_running


def write(path, content):
    return call("write", path=path, content=content)


def test_pushed_errors_are_those_of_the_present_text(workspace, pushing, reported, monkeypatch):
    @tool(effects=lambda call: [Write(call.path("out"))])
    async def generate(call: Call) -> str:
        """Fill a folder."""
        await call.write("out/made.text", b"BAD: generated")
        return "Made."

    monkeypatch.setenv("DEPLOY_TOKEN", secret := "tok_9fQ2xL7vB4nK8mZ1pR6s")
    workspace.write("a.txt", "BAD: old\n")
    workspace.write("long.txt", f"fine: {'x' * 380} {secret}")
    reports = reported(
        call("read", path="a.txt"),
        write("a.txt", "BAD: new\x1b[2J\nBAD: mild\nBAD: old\n"),
        call("generate"),
        call("read", path="long.txt"),
        call("edit", path="long.txt", old_string="fine", new_string="BAD"),
        write("b.txt", "ESCAPE"),
        write("c.md", "BAD"),
        extra_tools=[generate],
    )
    assert reports[1:3] == [["a.txt:1:1: BAD: new"], ["out/made.text:1:1: BAD: generated"]]
    assert reports[4][0].endswith("x [masked]")
    assert reports[5:] == [["b.txt:1:1: BAD: could not write"], []]


def test_a_dying_or_missing_server_costs_one_notice(workspace, pushing, reported):
    workspace.config(diagnostics={"*.rb": "no-such-server --stdio"})
    names = ("a.rb", "b.rb", "a.txt", "b.txt", "c.txt", "d.txt")
    reports = reported(*map(write, names, ("", "", "BAD", "CRASH", "CRASH", "BAD")))
    assert [len(lines) for lines in reports] == [0, 0, 1, 0, 0, 0]
    missing, dead = reported.turn.warnings
    assert "no-such-server is not installed" in missing
    assert "exited with code 1 (out of cheese)" in dead


async def test_a_slow_server_holds_no_edit_up_and_reports_later(workspace, model, pushing):
    workspace.config(diagnostics={"wait_secs": 0.05})
    hold = workspace.write("hold", "")
    async with App() as app:
        session = await app.open_session()
        model.script(write("a.txt", "BAD: mended\nBAD: kept"), write("a.txt", "BAD: kept"), "Done.")
        await session.send("Go.")
        assert "new error" not in model.requests[-1].text
        hold.unlink()
        while "new error" not in model.requests[-1].text:
            await asyncio.sleep(0.1)
            model.script(call("read", path="a.txt"), "Done.")
            await session.send("And now?")
        assert "1 new error:\na.txt:1:1: BAD: kept" in model.requests[-1].text
        (warning,) = app.warnings
        assert "is slow" in warning


def test_an_edit_is_checked_although_the_next_in_its_reply_is_refused(workspace, model, pushing, run_turn):
    calls = [*write("a.txt", "BAD").tool_calls, *write(".git/config", "").tool_calls]
    model.script(Reply(tool_calls=calls), "Done.")
    assert run_turn().results[1].is_error
    assert "After your earlier edits:" in model.requests[-1].text and "a.txt:1:1: BAD" in model.requests[-1].text


def test_errors_that_come_after_the_last_request_are_not_lost(workspace, model, pushing, run_turn, monkeypatch):
    def slow_down(request):
        workspace.write("hold", "")
        # A short `wait_secs` would also shorten the last wait, which must be long on a busy machine.
        monkeypatch.setattr("luxe_diagnostics.checking.ServerCheck._wait_for", lambda *_: asyncio.sleep(0))
        return write("a.txt", "BAD: SLOW")

    def answer(request):
        assert "new error" not in request.text
        (workspace.path / "hold").unlink()
        return "Done."

    model.script(write("a.txt", "fine"), slow_down, answer, "I see.")
    assert run_turn().end.text == "I see."
    assert "a.txt:1:1: BAD: SLOW" in model.requests[-1].text


async def test_a_server_is_no_job_and_ends_with_its_workspace(workspace, model, pushing):
    workspace.config(diagnostics={"*.txt": ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *pushing]})
    workspace.commit()
    workspace.git("worktree", "add", "--quiet", copy := str(workspace.home / "copy"))
    async with App() as app:
        async with app.open_workspace(copy, inherit_settings=True) as other:
            model.script(write("a.txt", "BAD"), "Done.")
            await (await app.open_session(workspace=other)).send("Go.")
            assert "a.txt:1:1: BAD" in model.requests[-1].text
            await other.runner.close()  # as a loop does when it pauses
            pid = int(Path(copy, "pid").read_text())
            assert is_running(pid) and not other.runner.busy
        assert not is_running(pid)


def test_an_untrusted_project_may_only_turn_a_server_off(workspace, pushing, reported):
    workspace.project_config(diagnostics={"vendor/**": False, "built/": False, "*.md": pushing})
    edits = [write(name, "BAD") for name in ("a.txt", "vendor/a.txt", "built/a.txt", "a.md")]
    assert [len(lines) for lines in reported(*edits)] == [1, 0, 0, 0]
    (warning,) = reported.turn.warnings
    assert "diagnostics.servers" in warning
    assert reported(write("b.md", "BAD"), flags={"trust_project": True})[0]


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"python": "ty"}, '"python" is not a file pattern'),
        ({"*.py": {"comand": "ty"}}, "command is required"),
        ({"*.py": 'ty "server'}, "No closing quotation"),
    ],
)
def test_a_mistake_in_the_setting_is_named(workspace, block, expected):
    workspace.config(diagnostics=block)
    with pytest.raises(ConfigError, match=expected):
        App().reload()


def test_with_no_server_installed_an_edit_loads_no_client(install, reported, monkeypatch):
    class Spy:
        @hookimpl
        def luxe_environment(self):
            raise AssertionError("a program was started")

    monkeypatch.setitem(sys.modules, "luxe_diagnostics.checking", None)  # so that importing it fails
    assert reported(write("a.py", "missing"), plugins=[Spy()]) == [[]]
    assert not reported.turn.warnings


def snapshot(text):
    """Each line that has a `!` has an error there, whose message is the rest of the line."""
    path, lines = Path("a"), text.split("|")
    errors = [
        Error(path, n, line.index("!"), "", line.partition("!")[2]) for n, line in enumerate(lines) if "!" in line
    ]
    return Snapshot({path: lines}, errors)


@pytest.mark.parametrize(
    ("before", "after", "new_lines"),
    [
        ("a|!x|b", "c|d|a|!x|b", []),
        ("a|!x|b", "!x|a|!x|b", [0]),
        ("a|!x|b", "a|!x|b|!x", [3]),
        ("!x|a|b|c", "a|b|c|  !x", []),
        ("a|one !x|b", "a|two !x|b", []),
        ("a|one !x|b", "a|one !y|b", [1]),
        ("one !x|a|b|c", "one|a|b|two !x", [3]),
        ("class x|a|!no x", "class y|a|!no y", []),
    ],
    ids=[
        "shifted",
        "copied above",
        "copied below",
        "moved",
        "rewritten",
        "another error",
        "mended and made again",
        "renamed",
    ],
)
def test_which_errors_are_new(before, after, new_lines):
    assert [error.line for error in Comparer().brought_in(snapshot(before), snapshot(after)).errors] == new_lines
