"""What a person does around a run: check it, leave it, hear from it, steer it, read its report and propose its work."""

import json
import os
import re
import shutil
import signal
import subprocess
import threading

import pytest

from luxe_loop.records.state import Progress, State
from luxe_loop.views.report import Report
from luxe_loop.views.status import Status
from luxe_testkit import call, wait_until

DONE = call("phase_done", summary="Done, as @octocat asked in #12 | <b>")
BLOCKED = call("phase_blocked", reason="Which bucket?")
PLAN = "# Files\n## Phase 1: First\nWrite a.txt.\n## Phase 2a: Second\nWrite b.txt.\n## Phase 2b: Third\nAfter: 1\n"
STAND_IN_GH = """#!/bin/sh
test -e "$0.opened" && { echo 'a pull request for branch "x" already exists:\nhttp://127.0.0.1/pull/1' >&2; exit 1; }
printf '%s\\0' "$@" > "$0.opened"
echo http://127.0.0.1/pull/1
"""


def write(name):
    return call("write", path=name, content="x\n")


@pytest.fixture
def notifications(workspace):
    file = workspace.home / "notified.jsonl"
    workspace.config(loop={"notify": [["sh", "-c", 'cat >> "$0"', str(file)]]})
    return lambda: [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


@pytest.fixture
def gh(workspace, monkeypatch):
    """A bare remote and a stand-in for gh. The function gives the arguments that opened the pull request."""
    program = workspace.write("../bin/gh", STAND_IN_GH)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    workspace.git("init", "--quiet", "--bare", "../remote.git")
    workspace.git("remote", "add", "origin", "../remote.git")
    return lambda: program.with_suffix(".opened").read_text().split("\0")[:-1]


def test_check_shows_the_plan_and_the_gates_and_spends_nothing(workspace, model, luxe, status):
    workspace.commit({"tasks.md": "- [x] 1. Done\n- [ ] 2. Next\n- [ ] 3. Apart\n  After: none\n## Later\n- [ ] More"})
    workspace.config(gate={"commands": [["sh", "-c", "echo broken; exit 1"]]}, loop={"notify": [["no-such-tool"]]})
    done = luxe("loop", "check", "tasks.md")
    assert done.returncode == 0, done.stderr
    for expected in ("1  Done  [skipped: marked as done]", "3  Apart  [after: none]", '"Later" (line 5)', "broken"):
        assert expected in done.stdout
    assert "cannot reach `no-such-tool`" in done.stdout
    workspace.git("checkout", "--quiet", "--detach")
    refused = luxe("loop", "check", "tasks.md", "--commit", "--json")
    assert refused.returncode == 2
    assert "HEAD" in json.loads(refused.stdout)["problems"][0]
    assert (model.requests, status()["stopped"]) == ([], "not started yet")


def test_a_parked_phase_is_announced_answered_and_proposed(workspace, model, luxe, status, notifications, gh):
    workspace.commit({"PLAN.md": PLAN})
    workspace.git("push", "--quiet", "origin", "main")
    model.script(write("a.txt"), DONE, BLOCKED, write("c.txt"), DONE)
    assert luxe("loop", "start", "--worktree").returncode == 3
    parked, paused = notifications()
    branch = status()["branch"]
    assert parked.items() >= {"event": "parked", "phase": 2, "branch": branch}.items()
    assert re.search(r"phase 2a \(Second\) is parked: .*Which bucket\?", parked["text"])
    assert (paused["event"], paused["exit_code"]) == ("paused", 3)
    assert re.search(r"Phase 2a is parked: .*Which bucket\?", luxe("loop", "status").stdout)

    report = luxe("loop", "report").stdout
    assert re.findall(r"(?m)^## (.*)", report)[:3] == ["Needs attention", "Phases", "Branch"]
    assert "| 2a: Second | parked |" in report
    assert "2 files changed, 2 insertions(+)" in report
    assert r"as `@octocat` asked in `#12` \| \<b\>" in report
    phases = json.loads(luxe("loop", "report", "--json").stdout)["phases"]
    assert [(phase["label"], phase["status"], phase["verified"]) for phase in phases] == [
        ("1", "accepted", False),
        ("2a", "parked", False),
        ("2b", "accepted", False),
    ]

    assert ["Which bucket?" in "".join(phase["attention"]) for phase in phases] == [False, True, False]

    assert luxe("loop", "pr", env={"LUXE_COMMAND": "1"}).returncode == 2
    assert luxe("loop", "pr").stdout == "http://127.0.0.1/pull/1\n"
    command, flags = gh()[:2], dict(zip(gh()[2::2], [*gh()[3::2], None], strict=True))
    assert command == ["pr", "create"]
    assert flags.items() >= {"--head": branch, "--base": "main", "--title": "Files", "--draft": None}.items()
    assert "Which bucket?" in flags["--body"]

    assert "is not open" in luxe("loop", "tell", "--phase", "1", "No.").stderr
    assert "next `luxe loop start`" in luxe("loop", "tell", "--phase", "2A", "The bucket is logs-eu.").stdout
    model.script(write("b.txt"), DONE)
    assert luxe("loop", "start", "--worktree").returncode == 0
    assert "logs-eu" in model.requests[-2].text
    assert notifications()[-1]["event"] == "finished"
    workspace.git("update-ref", "refs/remotes/origin/main", workspace.git("commit-tree", "-m", "Old", "main:").strip())
    again = luxe("loop", "pr")
    assert "keeps the description" in again.stdout
    assert "from before the run, which origin/main lacks" in again.stderr
    assert workspace.git("-C", "../remote.git", "ls-tree", "--name-only", branch).split() == [
        *("PLAN.md", "a.txt", "b.txt", "c.txt")
    ]


def test_pr_refuses_what_it_cannot_propose_and_pushes_nothing(workspace, model, luxe, plan, gh):
    assert "--worktree" in luxe("loop", "pr").stderr
    model.script(write("a.txt"), DONE, write("b.txt"), DONE)
    luxe("loop", "start", "--commit")
    refused = luxe("loop", "pr")
    assert (refused.returncode, "--head" in refused.stderr) == (2, True)
    only_git = workspace.home / "only-git"
    only_git.mkdir()
    (only_git / "git").symlink_to(shutil.which("git"))
    assert "`git push origin main:luxe/night`" in luxe("loop", "pr", env={"PATH": str(only_git)}).stderr
    unreachable = luxe("loop", "pr", "--head", "night", "--remote", "../gone.git")
    assert (unreachable.returncode, "no pull request was opened" in unreachable.stderr) == (1, True)
    assert workspace.git("ls-remote", "origin") == ""
    assert luxe("loop", "pr", "--head", "night").returncode == 0
    assert workspace.git("ls-remote", "origin").split()[1:] == ["refs/heads/night"]
    assert "--draft" not in gh()


def test_work_that_the_branch_lacks_is_named_and_not_proposed(workspace, model, luxe, plan, gh):
    model.script(write("a.txt"), DONE, write("b.txt"), DONE)
    luxe("loop", "start", "--commit", "--max-turns", "1")
    assert "## Needs attention\n\n- **The plan is not finished:**" in luxe("loop", "report").stdout
    luxe("loop", "start")
    assert "The branch lacks phase 1." in luxe("loop", "report").stdout
    refused = luxe("loop", "pr", "--head", "night")
    assert (refused.returncode, "lacks phase 1" in refused.stderr) == (2, True)
    workspace.commit({"b.txt": "x\n"})
    assert luxe("loop", "pr", "--head", "night").returncode == 0


def test_a_branch_is_followed_from_a_question_through_a_fork_to_its_merge(
    workspace, model, luxe, plan, status, notifications, gh
):
    asks = call("phase_blocked", reason="<!channel> @here: is a < b in <http://127.0.0.1|this>?")
    closes = call("phase_done", summary="Fixes us/app#7 and GH-8.")
    model.script(write("a.txt"), closes, write("b.txt"), asks, DONE)
    luxe("loop", "start", "--worktree")
    assert "‹!channel> ＠here: is a < b in ‹http://127.0.0.1|this>?" in notifications()[0]["text"]
    report = luxe("loop", "report").stdout
    assert "not finished" not in report
    assert "Fixes `us/app#7` and `GH-8`." in report
    [folder] = re.findall(r"unfinished work of phase 1 is in `(.*)`", report)
    assert os.path.exists(f"{folder}/b.txt")
    luxe("loop", "start")

    workspace.git("remote", "set-url", "origin", "git@example.invalid:me/app.git")
    workspace.git("remote", "set-url", "--push", "origin", "../remote.git")
    workspace.git("remote", "add", "upstream", "https://example.invalid/us/app")
    assert luxe("loop", "pr").returncode == 0
    assert gh()[2:4] == ["--head", "me:luxe/files"]

    workspace.commit({"mine.txt": "mine\n"})
    workspace.git("rebase", "--quiet", "main", "luxe/files")
    workspace.git("switch", "--quiet", "main")
    assert "2 files changed" in luxe("loop", "report").stdout
    workspace.git("merge", "--quiet", "luxe/files")
    workspace.git("branch", "--delete", "luxe/files")
    assert status()["next"] == "git status"
    assert "no longer exists" in luxe("loop", "pr").stderr


def test_a_diff_that_needs_attention_keeps_its_lines():
    phase = Progress(1, "Label", "", status="accepted", attention=["A test expects something else:\n- 2 words\n+   2w"])
    report = Report(Status(State(phases=[phase]), running=False, paused=False), "", [], {}, set())
    assert "something else:\n  ```\n  - 2 words\n  +   2w\n  ```" in report.as_markdown()


def test_a_worktree_borrows_uncommitted_documents_and_commits_only_what_the_agent_changed(workspace, model, luxe, crew):
    workspace.commit({"README.md": "Hello\n"})
    tasks = "- [ ] 1. One\n- [ ] 2. Two\n  After: none\n  See NOTES.md"
    documents = {"AGENTS.md": "Use tabs.", "specs/x/tasks.md": tasks, "specs/x/design.md": "Round.", "NOTES.md": "Red."}
    for name, text in (documents | {"draft.py": ""}).items():
        workspace.write(name, text)
    assert "uncommitted changes to draft.py." in luxe("loop", "check", "specs/x/tasks.md", "--worktree").stdout
    crew.scripts["1"] = [call("bash", command="echo Square. >> specs/x/design.md"), BLOCKED, DONE]
    crew.scripts["2"] = [call("bash", command="cat specs/x/design.md NOTES.md"), write("b.txt"), DONE]
    assert luxe("loop", "start", "specs/x/tasks.md", "--worktree").returncode == 3
    first, second = crew.requests["2"][:2]
    assert ("Use tabs." in first.system, "specs/x/tasks.md" in first.text) == (True, True)
    assert "Round.Red." in second.last
    assert luxe("loop", "start").returncode == 0
    assert workspace.git("diff", "--name-only", "main", "luxe/x").split() == ["b.txt", "specs/x/design.md"]
    assert "Round.Square." in workspace.git("show", "luxe/x:specs/x/design.md")


def test_a_detached_run_outlives_its_terminal_and_can_be_watched_and_told(workspace, model, luxe, plan, status):
    assert luxe("loop", "start", "--detach", "missing.md").returncode == 2
    assert "no run to watch" in luxe("loop", "watch").stderr
    release = threading.Event()
    model.script(lambda request: release.wait(60) and write("a.txt"), DONE, BLOCKED)
    terminal = luxe.start("loop", "start", "--detach", start_new_session=True)
    try:
        printed, _ = terminal.communicate(timeout=60)
        assert (terminal.returncode, "Luxe loop: PLAN.md" in printed, "luxe loop watch" in printed) == (0, True, True)
        with pytest.raises(ProcessLookupError):  # a hang-up finds nothing of the run in the terminal's group
            os.killpg(terminal.pid, signal.SIGHUP)
        wait_until(lambda: model.requests)
        impatient, patient = (luxe.start("loop", "watch", stderr=subprocess.STDOUT) for _ in range(2))
        assert any("working on phase 0" in line for line in impatient.stdout)
        impatient.send_signal(signal.SIGINT)
        assert impatient.wait(60) == 130
        assert "next request" in luxe("loop", "tell", "Use", "tabs.").stdout
        release.set()
        watched, _ = patient.communicate(timeout=60)
    finally:
        release.set()
        luxe("loop", "stop")
    assert patient.returncode == 3
    assert re.search(r"s    write a.txt\n.*phase 0 accepted.*phase 1 parked", watched, re.DOTALL)
    assert "Use tabs." in model.requests[1].text
    assert status()["parked"] == [1]


def test_an_unreachable_address_is_named_and_changes_nothing(workspace, model, luxe):
    workspace.commit()
    workspace.config(loop={"notify": [f"{model.url}/T0K3N-0f-the-hook"]})
    model.script(write("a.txt"), DONE)
    done = luxe("loop", "start", "--goal", "Write a.txt.", "--format", "json")
    assert done.returncode == 0
    assert "Could not notify 127.0.0.1" in done.stderr
    assert "T0K3N" not in done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert (lines[0]["type"], lines[-1]["type"], lines[-1]["finished"]) == ("banner", "result", True)
    assert "phase_accepted" in [line["event"]["type"] for line in lines if "event" in line]
