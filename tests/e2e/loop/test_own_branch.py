"""`--worktree` and `--jobs`."""

import re
import shutil
import threading
from pathlib import Path

from luxe_testkit import call, wait_until

DONE = call("phase_done", summary="Done.")
BLOCKED = call("phase_blocked", reason="Stuck.")


def write(name, content="x\n"):
    return call("write", path=name, content=content)


def worktrees(workspace):
    return list(map(Path, re.findall(r"(?m)^worktree (.*)", workspace.git("worktree", "list", "--porcelain"))))[1:]


def test_a_worktree_run_leaves_the_checkout_and_a_taken_branch_alone(workspace, luxe, crew, phases, checkout, status):
    phases(None, None)
    workspace.git("branch", "luxe/parts")
    workspace.write("mine.txt", "MINE")
    before = checkout()
    crew.scripts["2"] = [write("b.txt"), call("phase_done", summary="Done.", commit_message="feat: add b")]
    taken = luxe("loop", "start", "--branch", "luxe/parts")
    assert (taken.returncode, "exists already" in taken.stderr) == (2, True)
    done = luxe("loop", "start", "--worktree")
    assert done.returncode == 0, done.stdout
    assert "luxe/parts exists already" in done.stdout
    assert status()["branch"] == "luxe/parts-2"
    assert workspace.git("log", "--format=%s", "luxe/parts..luxe/parts-2") == "feat: add b\nPhase 1: Part 1\n"
    assert "- Phase 1: Part 1" in crew.requests["2"][0].last
    assert (checkout(), worktrees(workspace), workspace.git("for-each-ref", "refs/luxe")) == (before, [], "")
    assert len(list(workspace.path.glob(".luxe/sessions/*.jsonl"))) == 2
    states = [path.read_text() for path in workspace.home.rglob("workspaces/*/workspace.json")]
    assert ["/copies/" in state for state in states] == [False]

    assert luxe("loop", "rewind", "2").returncode == 0
    assert workspace.git("diff", "--name-only", "main", "luxe/parts-2") == "p1.txt\n"
    workspace.git("branch", "--force", "luxe/parts-2", "main")
    assert (status()["phase"], checkout()) == (1, before)


def test_work_outlasts_a_deleted_worktree_and_can_be_accepted_by_hand(workspace, luxe, crew, phases, report):
    phases(None, None)
    crew.scripts["1"] = [write("half.txt"), BLOCKED, BLOCKED]
    luxe("loop", "start", "--worktree")
    (folder,) = worktrees(workspace)
    assert (folder / "half.txt").exists()
    shutil.rmtree(folder)
    assert "was deleted" in luxe("loop", "start").stdout
    assert (folder / "half.txt").exists()
    assert luxe("loop", "phase", "--set", "2").returncode == 0
    assert workspace.git("show", "luxe/parts:half.txt") == "x\n"
    assert report()["1"]["status"] == "skipped"


def test_a_rewind_that_later_commits_conflict_with_names_the_phase_and_the_file(workspace, luxe, crew, phases):
    phases(None)
    luxe("loop", "start", "--worktree")
    workspace.git("switch", "-q", "luxe/parts")
    workspace.commit({"p1.txt": "mended\n"})
    workspace.git("switch", "-q", "main")
    assert "phase 1, in p1.txt. Nothing was changed." in luxe("loop", "rewind", "1").stderr


def test_a_run_outlasts_its_worktree_and_follows_its_branch(workspace, luxe, crew, phases, status, checkout):
    phases(None)
    before = checkout()
    crew.scripts["1"] = [write("half.txt"), "Hm.", lambda _: shutil.rmtree(worktrees(workspace)[0]) or DONE]
    done = luxe("loop", "start", "--worktree")
    assert (done.returncode, "worktree was deleted" in done.stdout) == (0, True), done.stdout
    workspace.git("branch", "--move", "luxe/parts", "feature")
    assert status().items() >= {"finished": True, "branch": "feature"}.items()
    assert workspace.git("diff", "--name-only", "main", "feature") == "half.txt\np1.txt\n"
    workspace.git("branch", "-D", "feature")
    assert "brings its work back" in luxe("loop", "start").stdout
    assert checkout() == before


def test_a_worktree_with_the_work_of_a_phase_that_has_left_the_plan_is_kept(workspace, luxe, crew, phases):
    phases(None, None)
    crew.scripts["1"] = [write("half.txt"), BLOCKED]
    luxe("loop", "start", "--worktree")
    workspace.write("PLAN.md", "# Parts\n\n## Phase 2: Part 2\nBuild part 2.\n")
    assert "unfinished work stays in the worktree" in luxe("loop", "start").stdout
    (folder,) = worktrees(workspace)
    assert (folder / "half.txt").exists()


def test_phases_that_pass_alone_and_fail_together_are_not_both_accepted(workspace, luxe, crew, phases):
    phases("none", "none")
    workspace.config(gate={"commands": [["sh", "-c", "! test -e a -a -e b"]], "use": ["commands"]})
    has_begun = threading.Event()
    crew.scripts["1"] = [lambda _: has_begun.wait(60) and write("a")]
    crew.scripts["2"] = [
        lambda _: has_begun.set() or write("b"),
        lambda _: wait_until(lambda: "\ta\n" in workspace.git("ls-tree", "luxe/parts")) and DONE,
        call("bash", command="mv b c"),
    ]
    done = luxe("loop", "start", "--jobs", "2")
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("taking the baseline") == 1
    assert "fails once merged" in done.stdout
    assert workspace.git("diff", "--name-only", "main", "luxe/parts") == "a\nc\n"


def test_the_reviewer_gets_the_projects_rules_as_they_were_before_the_run(workspace, model, luxe, phases):
    phases(None, None, files={"AGENTS.md": "OLD RULE\n"})
    workspace.config(gate={"review": True})
    approve = call("review_verdict", verdict="approve", findings=[])
    model.script(call("bash", command="echo EXCUSE > AGENTS.md"), DONE, approve, write("b.txt"), DONE, approve)
    assert luxe("loop", "start", "--worktree").returncode == 0
    assert ("OLD RULE" in model.requests[-1].text, "EXCUSE" in model.requests[-1].text) == (True, False)


def test_a_branch_that_the_user_has_checked_out_is_not_moved_under_them(workspace, luxe, crew, phases):
    phases(None)
    crew.scripts["1"] = [write("a.txt"), lambda _: workspace.git("switch", "-q", "luxe/parts") or DONE, DONE]
    done = luxe("loop", "start", "--worktree")
    assert (done.returncode, "is checked out in" in done.stdout) == (3, True)
    assert workspace.git("status", "--short") == ""
    workspace.git("switch", "-q", "main")
    assert luxe("loop", "start").returncode == 0
    assert workspace.git("show", "luxe/parts:a.txt") == "x\n"


def test_a_worktree_is_refused_while_head_lacks_accepted_work(workspace, luxe, crew, phases):
    phases(None, None)
    luxe("loop", "start", "--max-turns", "1")
    refused = luxe("loop", "start", "--worktree")
    assert (refused.returncode, "lacks the accepted work of phase 1" in refused.stderr) == (2, True)
    workspace.commit()
    assert luxe("loop", "start", "--worktree").returncode == 0


def test_the_report_and_rewind_follow_a_branch_that_was_rebased_or_squashed(workspace, luxe, crew, phases, report):
    phases(None, None)
    luxe("loop", "start", "--worktree")
    workspace.commit({"upstream.txt": "new\n"})
    workspace.git("rebase", "main", "luxe/parts")
    assert [phase["commit"] for phase in report().values()] == workspace.git("rev-parse", "HEAD^", "HEAD").split()

    workspace.git("reset", "--soft", "main")
    workspace.commit(message="Both parts")
    workspace.git("switch", "main")
    assert luxe("loop", "rewind", "2", "--yes").returncode == 0
    assert workspace.git("diff", "--name-only", "main", "luxe/parts").split() == ["p1.txt"]


def test_a_reworded_commit_is_followed_and_a_squashed_one_is_not_shown(workspace, luxe, crew, phases, report):
    phases(None, None)
    luxe("loop", "start", "--worktree")
    workspace.git("switch", "luxe/parts")
    workspace.git("commit", "--amend", "--message", "Better words")
    assert report()["2"]["commit"] == workspace.git("rev-parse", "HEAD").strip()

    workspace.git("reset", "--soft", "main")
    workspace.commit(message="Both parts")
    workspace.git("switch", "main")
    workspace.git("reflog", "expire", "--expire=now", "--all")
    workspace.git("gc", "--prune=now")
    assert luxe("loop", "report").stdout.count("| rewritten |") == 2
    assert "git no longer has the original" in luxe("loop", "rewind", "2", "--yes").stderr

    workspace.git("merge", "luxe/parts")
    workspace.git("branch", "--delete", "luxe/parts")
    assert "no longer exists" in luxe("loop", "rewind", "2", "--yes").stderr
    assert [(phase["status"], phase["commit"]) for phase in report().values()] == [("accepted", None)] * 2


def test_rewind_takes_back_squashed_phases_that_changed_one_file(workspace, luxe, crew, phases):
    phases(None, None, None, files={"log.txt": "0\n"})
    crew.scripts = {label: [call("bash", command=f"echo {label} >> log.txt")] for label in "123"}
    luxe("loop", "start", "--worktree")
    squashed = workspace.git("commit-tree", "luxe/parts^{tree}", "-p", "main", "-m", "All").strip()
    workspace.git("branch", "--force", "luxe/parts", squashed)
    assert luxe("loop", "rewind", "2", "--yes").returncode == 0
    assert workspace.git("show", "luxe/parts:log.txt") == "0\n1\n"
