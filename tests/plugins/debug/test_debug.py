import sys
import venv

import pytest

from luxe_core import Decision, Mode, Run, Verdict, hookimpl
from luxe_testkit import ScriptedUser, call, is_running, wait_until

SHOP = """\
import sys


def total(prices):
    result = 0
    for price in prices:
        result += price
    return result


print("adding", sys.argv[1:])
answer = total([3, 4, 5])
print("total", answer)
sys.exit(3)
"""


@pytest.fixture
def debug(workspace, model, run_turn, monkeypatch):
    """The results of calls made in one session. A call is an action, or a dict of arguments."""
    workspace.write("shop.py", SHOP)
    workspace.config(debug={"wait_secs": 120})
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)

    def run(*calls, **options):
        steps = [{"action": one} if isinstance(one, str) else one for one in calls]
        model.script(*(call("debug", **one) if isinstance(one, dict) else one for one in steps), "Done.")
        turn = run_turn(**options)
        assert turn.end.reason == "done"
        return [result.text for result in turn.results]

    return run


def launch(command, *breakpoints):
    return {"action": "launch", "command": command, "breakpoints": breakpoints}


def evaluate(code, frame=0):
    return {"action": "eval", "code": code, "frame": frame}


def test_breaks_steps_inspects_and_changes_a_program(debug):
    started, stepped, hit, stack, outer, wrong, no_frame, _, value, moved, _, out, ended, after = debug(
        launch("python shop.py 'a b'", "shop.py:12"),
        "step",
        {"action": "continue", "breakpoints": ["shop.py:7 if price == 4"]},
        "stack",
        {"action": "vars", "frame": 1},
        evaluate("nope"),
        evaluate("1", frame=99),
        evaluate("result = 100"),
        evaluate("result + price"),
        "next",
        "break",
        "out",
        "continue",
        "stack",
    )
    assert started.startswith("Stopped (breakpoint) at shop.py:12 in <module>\n> answer = total([3, 4, 5])")
    assert "adding ['a b']" in started
    assert "shop.py:5 in total" in stepped
    assert hit.endswith("shop.py:7 in total\n> result += price\nprice = 4\nprices = [3, 4, 5]\nresult = 3")
    assert stack == "0: shop.py:7 in total\n1: shop.py:12 in <module>"
    assert outer.startswith("sys = <module")
    assert "NameError" in wrong and "no frame 99" in no_frame
    assert value == "104"
    assert "shop.py:6" in moved and "shop.py:12" in out
    assert ended == "The program ended with exit code 3.\nOutput:\ntotal 109"
    assert "Use launch" in after


def test_stops_at_an_uncaught_exception_in_the_projects_own_python(workspace, debug):
    venv.create(workspace.path / ".venv", symlinks=True)
    workspace.write("app/crash.py", "import sys\ncount = 0\n1 / count\n")
    stopped, prefix, ended = debug(launch("-m app.crash"), evaluate("sys.prefix"), "continue")
    assert "ZeroDivisionError" in stopped and "app/crash.py:3" in stopped and "count = 0" in stopped
    assert prefix == repr(str(workspace.path / ".venv"))
    assert "exit code 1" in ended


def test_a_program_gets_no_input_and_may_die_without_a_word(workspace, debug):
    workspace.write("die.py", "import os, sys\nprint(repr(sys.stdin.read()), flush=True)\nos.kill(os.getpid(), 9)\n")
    (ended,) = debug(launch("die.py"))
    assert ended.startswith("The program ended") and "exit code 0" not in ended and "''" in ended


def test_a_running_program_can_be_paused_and_ends_with_the_session(workspace, debug):
    workspace.config(debug={"wait_secs": 0.05})
    # debugpy pauses at a new line, so the loop needs more than one.
    loop = "while time.time():\n    time.sleep(.01)\n"
    workspace.write("spin.py", "import os, time\nprint(os.getpid(), file=open('pid', 'w'))\n" + loop)

    def pause(request):
        wait_until(lambda: (workspace.path / "pid").exists() and workspace.read("pid"))
        return call("debug", action="pause")

    def until_paused(request):
        if "Still running" not in request.last:
            return "Done."
        return call("debug", action="continue")

    started, refused, *_, paused = debug(launch("spin.py"), "vars", pause, *[until_paused] * 500)
    assert "Still running" in started and "The program is running" in refused
    assert "Stopped (pause) at spin.py:" in paused
    wait_until(lambda: not is_running(int(workspace.read("pid"))))


def test_another_adapter_is_chosen_by_a_pattern(workspace, debug):
    adapter = {"command": [sys.executable, "-m", "debugpy.adapter"], "launch": {"env": {"SET_BY": "config"}}}
    workspace.config(debug={"adapters": {"*.job": adapter}})
    workspace.write("nightly.job", "import os\nprint(os.environ['SET_BY'])\n")
    assert "config" in debug(launch("nightly.job"))[0]


def test_bad_input_says_what_to_change(workspace, debug):
    adapters = {"*.a": {"command": ["no-such-adapter"]}, "*.b": {"command": ["sh", "-c", "echo oops >&2"]}, "*.c": {}}
    workspace.config(debug={"adapters": adapters})
    workspace.project_config(debug={"adapters": {"*.rb": {"command": ["true"]}}})
    for suffix in ("a", "b", "c", "rb"):
        workspace.write(f"x.{suffix}", "")
    cases = [
        ("next", "Use launch"),
        ("launch", "launch needs a command"),
        (launch("nope.py"), "There is no file nope.py"),
        (launch("shop.py 'open"), "No closing quotation"),
        (launch("shop.py", "total"), "Write file:line"),
        (launch("shop.py", "nope.py:1"), "There is no file nope.py"),
        (launch("x.a"), "no-such-adapter: No such file"),
        (launch("x.b"), "The debugger has ended. oops"),
        (launch("x.c"), "debug.adapters.*.c.command is required"),
        (launch("x.rb"), "No debugger is set up"),
        (launch("bin/python shop.py"), "did not start"),
    ]
    for text, (_, expected) in zip(debug(*(case for case, _ in cases)), cases, strict=True):
        assert expected in text


def test_whatever_runs_code_is_judged_as_a_command(debug):
    scripts = []

    class Record:
        @hookimpl
        def luxe_before_tool(self, effects):
            scripts.append([effect.script.partition(" ")[2] for effect in effects])

    user = ScriptedUser(Decision(True), Decision(False), Decision(True))
    calls = (launch("shop.py", "shop.py:7 if price > 3"), "vars", evaluate("exit()"), "next", "stop")
    assert debug(*calls, plugins=[Record()], mode="approve", user=user)[2].startswith("Refused")
    assert scripts == [["shop.py", "-c 'price > 3'"], [], ["shop.py"], []]
    assert user.approvals[1].preview.endswith("-c 'exit()'")


def test_a_mode_without_commands_cannot_launch(debug):
    mode = Mode("reading", "", "", lambda effect: Verdict("deny", "no commands") if isinstance(effect, Run) else None)
    assert debug(launch("shop.py"), mode=mode) == ["Refused: no commands"]
