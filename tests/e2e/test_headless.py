import json
import signal
import subprocess
import sys

import pytest

from luxe_testkit import Failure, Raw, Reply, call, is_running, wait_until

BROKEN = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    ".gitignore": "__pycache__/\n",
}
PYTEST = f"{sys.executable} -B -m pytest -q -p no:cacheprovider -p no:luxe"


def test_fixes_a_failing_test(workspace, model, luxe):
    workspace.commit(BROKEN)
    model.script(
        call("bash", command=PYTEST),
        call("read", path="calc.py"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        call("bash", command=PYTEST),
        "Fixed add.",
    )
    done = luxe("--headless", "-p", "Fix the test.")
    assert (done.returncode, done.stdout) == (0, "Fixed add.\n")
    assert "edit calc.py" in done.stderr
    first, *_, last = model.requests[-1].results
    assert "1 failed" in first
    assert "1 passed" in last
    assert workspace.git("status", "--short") == " M calc.py\n"


def test_json_is_one_typed_event_a_line_and_ends_with_the_result(workspace, model, luxe):
    model.script(call("bash", command="echo hi"), Reply("Hello.", input_tokens=70, output_tokens=5))
    done = luxe("--headless", "--format", "json", "-p", "Summarise:", input="piped text")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert {"tool_started", "tool_result", "text_delta"} <= {event["type"] for event in events}
    result = events[-1]
    assert (result["type"], result["text"], result["usage"]["requests"]) == ("result", "Hello.", 2)
    assert result["usage"]["cost"] is None
    assert result["session"] in luxe("sessions").stdout
    assert model.requests[0].last.startswith("Summarise:\n\npiped text")
    assert workspace.git("status", "--short") == ""


def test_escape_sequences_in_a_reply_do_not_reach_the_terminal(model, luxe):
    model.script("a\x1b]0;title\x07b\x1b[31mc")
    assert luxe("--headless", "-p", "Hi").stdout == "a\\x1b]0;title\\x07bc\n"


def test_a_slash_command_answers_once(model, luxe):
    done = luxe("--headless", "-p", "/cost")
    assert ("Nothing has been spent" in done.stdout, done.stderr) == (True, "")


def test_a_slash_command_that_does_not_exist_here_is_not_sent_to_the_model(model, luxe):
    done = luxe("--headless", "-p", "/undoo 2")
    assert (done.returncode, 'Did you mean "undo"' in done.stderr, model.requests) == (2, True, [])
    model.script("Mended.")
    assert luxe("--headless", "-p", "/api returns 500").stdout == "Mended.\n"


def test_refuses_to_start_without_a_model(luxe):
    done = luxe("--headless", "-p", "Hi")
    assert done.returncode == 2
    assert "--model" in done.stderr


def test_a_wrong_key_is_one_line_without_the_key(workspace, model, luxe):
    workspace.models(providers={"scripted": {"base_url": f"{model.url}/v1", "api_key": "$LAB_KEY"}})
    model.script(Failure(401, "Incorrect API key: sk-wrong-12345"))
    done = luxe("--headless", "-p", "Hi", env={"LAB_KEY": "sk-wrong-12345"})
    (line,) = [line for line in done.stderr.splitlines() if "Running with" not in line]
    assert done.returncode == 1
    assert "key was refused" in line
    assert "sk-wrong" not in line


def test_a_dead_endpoint_is_one_line(model, luxe):
    model.stop()
    done = luxe("--headless", "-p", "Hi")
    (line,) = [line for line in done.stderr.splitlines() if "Running with" not in line]
    assert done.returncode == 1
    assert f"cannot connect to 127.0.0.1:{model.port}" in line


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_the_session_resumes(workspace, model, luxe, how):
    model.script(
        call("write", path="a.txt", content="first step"),
        call("bash", command="sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait"),
    )
    process = luxe.start("--headless", "-p", "Work.")
    wait_until((workspace.path / "pid").exists)
    process.send_signal(how)
    assert process.wait(30) == (-9 if how == signal.SIGKILL else 130)
    wait_until(lambda: not is_running(int(workspace.read("pid"))))

    model.script("Back.")
    assert luxe("--headless", "--continue", "-p", "Go on.").stdout == "Back.\n"
    created, interrupted = model.requests[-1].results
    assert "Created a.txt" in created
    assert "Interrupted" in interrupted
    assert model.requests[-1].extends(model.requests[-2])


def test_a_closed_pipe_ends_the_run_quietly(model, luxe):
    model.script(call("bash", command="true"), Raw("", stall=True))
    process = luxe.start("--headless", "--format", "json", "-p", "Hi", stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(30) != 0
    assert "Traceback" not in process.stderr.read()


def test_assumed_answers_and_a_resumed_read_only_mode_are_shown(model, luxe):
    question = {"question": "Tabs?", "options": [{"label": "Yes"}, {"label": "No"}], "recommended": "No"}
    model.script(call("question", questions=[question]), "Planned.", "Still planning.")
    assert "Tabs? Took: No" in luxe("--headless", "--plan", "-p", "Plan it.").stderr
    assert "add --mode build" in luxe("--headless", "-c", "-p", "Build it.").stderr


@pytest.mark.parametrize("command", [("--headless", "-p", "Go."), ("loop", "start")])
def test_json_output_holds_no_key_that_the_model_wrote(workspace, model, luxe, command):
    workspace.models(providers={"lab": {"base_url": model.url, "api_key": "sk-secret-123456"}})
    workspace.commit({"PLAN.md": "Say hello.\n"})
    last = call("phase_done", summary="Done.") if "loop" in command else "It is sk-secret-123456."
    model.script(call("bash", command="echo sk-secret-123456"), last)
    output = luxe(*command, "--format", "json").stdout
    assert "echo [masked]" in output
    assert "sk-secret-123456" not in output


def test_a_silent_pipe_holds_up_only_a_run_that_needs_it_and_a_slow_one_is_not_cut(model, luxe):
    model.script(*["Heard."] * 4)

    def start(*arguments):
        return luxe.start("--headless", *arguments, stdin=subprocess.PIPE)

    def read_until(process, words):
        assert any(words in line for line in process.stderr)

    slow = start("-p", "Slow:")
    slow.stdin.write("first half, ")
    slow.stdin.flush()
    silent, late, bare = start("-p", "Silent."), start("-p", "Late:", "--wait-for-input"), start()
    read_until(silent, "goes on without piped input")
    assert silent.wait(60) == 0
    read_until(late, "Waiting for piped input")
    read_until(bare, "Waiting for piped input")
    for process, rest in ((slow, "second half"), (late, "at last"), (bare, "Only this.")):
        assert process.communicate(rest, 60)[0] == "Heard.\n"
    prompts = ("Silent.", "Slow:\n\nfirst half, second half", "Late:\n\nat last", "Only this.")
    assert all(request.last.startswith(prompt) for request, prompt in zip(model.requests, prompts, strict=True))
