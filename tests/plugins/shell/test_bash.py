import asyncio
import re
import subprocess

import pytest

from luxe_core import App
from luxe_testkit import call, is_running, wait_until


def test_each_command_starts_at_the_top(workspace, model, run_turn):
    workspace.write("sub/a", "")
    model.script(call("bash", command="cd sub; exit 3"), call("bash", command="pwd"), "Done.")
    failed, where = run_turn().results
    assert (failed.text, failed.is_error) == ("[exit code 3]", True)
    assert where.text == str(workspace.path)


def test_returns_when_the_shell_exits_and_leaves_no_orphan(use_tool):
    pids = use_tool("bash", command="sleep 999 & echo $!; setsid sleep 999 & echo $!").text.split()
    assert len(pids) == 2
    wait_until(lambda: not any(is_running(int(pid)) for pid in pids))


def test_a_background_child_lives_until_the_next_command(model, run_turn):
    model.script(
        call("bash", command="sleep 999 & echo $! > pid"),
        call("bash", command="kill -0 $(cat pid) && echo alive"),
        "Done.",
    )
    assert run_turn().results[1].text == "alive"


def test_there_is_no_terminal_input_pager_or_editor(workspace, use_tool, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "sleep 999")
    workspace.commit({"a": "1"})
    script = "read -r x; echo read $?; (: </dev/tty) 2>/dev/null; echo tty $?; echo $PAGER; git commit --allow-empty"
    text = use_tool("bash", command=script).text
    assert text.startswith("read 1\ntty 1\ncat\n")
    assert "editor" in text


def test_endless_output_is_bounded_and_times_out(use_tool):
    result = use_tool("bash", command="echo first; yes", timeout=0.5)
    assert result.text.startswith("first\n")
    assert len(result.text) < 41_000
    assert "bytes left out" in result.text
    assert "Timed out after 0.5 s" in result.text


def test_long_output_keeps_its_end(use_tool):
    assert use_tool("bash", command="seq 200000").text.endswith("199999\n200000")


def test_provider_keys_are_hidden_unless_passed_and_masked_even_then(workspace, model, use_tool, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-secret-123456")
    workspace.models(providers={"lab": {"base_url": model.url, "api_key": "$LAB_KEY"}})
    assert use_tool("bash", command="echo ${#LAB_KEY}").text == "0"
    workspace.config(shell={"pass_env": ["LAB_KEY"]})
    assert use_tool("bash", command="echo ${#LAB_KEY} $LAB_KEY").text == "16 [masked]"


async def test_a_stop_ends_the_command_and_its_children_at_once(workspace, model):
    model.script(call("bash", command="timeout 999 sleep 999 & echo $! > pid.tmp; mv pid.tmp pid; wait"))
    async with App() as app:
        session = await app.open_session()
        turn = asyncio.create_task(session.send("Go."))
        await asyncio.to_thread(wait_until, (workspace.path / "pid").exists)
        session.cancel()
        assert (await turn).reason == "cancelled"
        wait_until(lambda: not is_running(int(workspace.read("pid"))))


def test_background_jobs(model, run_turn):
    model.script(
        call("bash", command="echo early; until [ -e go ]; do sleep 0.01; done; echo late; exit 4", background=True),
        call("bash", command="sleep 999", background=True),
        call("job", id=2),
        call("bash", command="touch go"),
        call("job", id=1, action="wait"),
        call("job", id=2, action="kill"),
        call("job", id=9),
        "Done.",
    )
    _, _, running, _, finished, killed, unknown = (result.text for result in run_turn().results)
    assert (running, finished, killed) == ("[still running]", "early\nlate\n[exit code 4]", "[ended]")
    assert "The jobs are: 1, 2" in unknown


def test_cwd_is_where_a_command_runs_and_where_it_is_judged(workspace, use_tool):
    workspace.write("sub/a", "")
    assert use_tool("bash", command="pwd", cwd="sub").text == str(workspace.path / "sub")
    assert "Leave cwd out" in use_tool("bash", command="pwd", cwd="nowhere").text
    assert use_tool("bash", command="rm HEAD", cwd=".git").refused


def test_a_timeout_in_milliseconds_is_capped(use_tool):
    assert "capped at 1800" in use_tool("bash", command="true", timeout=120000).text


def test_the_whole_of_a_long_output_is_in_a_file_that_git_ignores(workspace, use_tool):
    text = use_tool("bash", command="seq 16000").text
    name = re.search(r"The whole output is in (\S+)", text)[1]
    assert workspace.read(name).split() == [str(number) for number in range(1, 16001)]
    assert use_tool("grep", pattern="^8000$", path=name).text == f"{name}:8000:8000"
    assert workspace.git("status", "--porcelain") == ""


@pytest.mark.parametrize("frame", [r"\r\033[32m%d%%\033[0m", r"\033[2K\033[1G%d%%", r"\033[1A\033[K%d%%\n"])
def test_only_the_last_frame_of_a_progress_bar_is_kept(use_tool, frame):
    assert use_tool("bash", command=f"printf '{frame}' $(seq 3000)").text == "3000%"


def test_programs_are_told_that_an_agent_runs_them(use_tool):
    assert use_tool("bash", command="echo $AI_AGENT").text == "luxe"


def test_the_users_rebase_can_be_continued(workspace, use_tool):
    workspace.commit({"a": "1\n"})
    workspace.git("branch", "side")
    workspace.commit({"a": "2\n"})
    workspace.git("switch", "--quiet", "side")
    workspace.commit({"a": "3\n"}, "On the side")
    with pytest.raises(subprocess.CalledProcessError):
        workspace.git("rebase", "main")
    result = use_tool("bash", command="echo 4 > a && git add a && git rebase --continue")
    assert not result.is_error, result.text
    assert workspace.git("log", "--format=%s", "-1", "side") == "On the side\n"


def test_a_command_that_succeeds_gets_no_hint_about_the_sandbox(workspace, use_tool):
    workspace.write("log", "EACCES: permission denied, open '/etc/x'")
    assert use_tool("bash", command="cat log").text == workspace.read("log")
