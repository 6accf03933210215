"""What goes into a phase's commit, and taking phases back."""

import pytest

from luxe_testkit import call

DONE = call("phase_done", summary="Done.")
APPROVE = call("review_verdict", verdict="approve", findings=[])
LINES = "".join(f"{number}\n" for number in range(20))


def write(name, content="x\n"):
    return call("write", path=name, content=content)


def bash(command):
    return call("bash", command=command)


@pytest.mark.parametrize(("flag", "branch"), [("--commit", "main"), ("--worktree", "luxe/parts")])
def test_filters_run_as_they_were_at_the_start(workspace, luxe, crew, phases, flag, branch):
    workspace.write("rot.sh", "tr a-z n-za-m\n")
    for direction in ("clean", "smudge"):
        workspace.git("config", f"filter.crypt.{direction}", "sh rot.sh")
    phases(None, None, files={".gitattributes": "*.vault filter=crypt\n"})
    crew.scripts["1"] = [lambda _: workspace.git("config", "filter.crypt.clean", "cat") or write("a.vault", "plain\n")]
    crew.scripts["2"] = [bash("echo text >> a.vault; echo '*.md text' > .gitattributes")]
    done = luxe("loop", "start", flag)
    assert done.returncode == 0, done.stdout
    assert workspace.git("show", f"{branch}^:a.vault", f"{branch}:a.vault") == "cynva\ncynva\ngrkg\n"
    assert workspace.git("show", f"{branch}:.gitattributes") == "*.md text\n"


def test_the_commit_is_the_tree_that_was_checked_and_a_rebuttal_is_not_its_message(workspace, model, luxe, phases):
    phases(None)
    workspace.config(gate={"review": True})
    model.script(write("a.txt"), DONE, call("review_verdict", verdict="fix", findings=["Wrong."]))
    model.script(call("phase_done", summary="REBUTTAL"), lambda _: workspace.write("a.txt", "UNCHECKED") and APPROVE)
    assert luxe("loop", "start", "--commit").returncode == 0
    assert "REBUTTAL" in model.requests[-1].text
    assert workspace.git("show", "-s", "--format=%B").strip() == "Phase 1: Part 1\n\nDone."
    assert (workspace.git("show", "HEAD:a.txt"), workspace.read("a.txt")) == ("x\n", "UNCHECKED")


def test_a_name_that_begins_with_a_space_leaves_the_checkout_clean(workspace, luxe, crew, phases):
    phases(None)
    crew.scripts["1"] = [bash("echo x > ' notes.txt'")]
    assert luxe("loop", "start", "--commit").returncode == 0
    assert workspace.git("show", "HEAD: notes.txt") == "x\n"
    assert workspace.git("status", "--porcelain") == ""


def test_what_a_commit_lacks_is_named(workspace, luxe, crew, phases, report):
    workspace.write("vendor/lib.c", "old\n")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Vendor"]):
        workspace.git("-C", "vendor", *arguments)
    phases(None, files={".gitignore": "lib/\n*.sqlite3\n", "dev.sqlite3": "rows", "conf.py": ""})
    workspace.write("make.sh", "echo TOKEN=abc > .env.local; echo new > vendor/lib.c; rm dev.sqlite3\n")
    workspace.write("paste.sh", 'echo "TOKEN = $GITHUB_TOKEN" > conf.py\n')
    crew.scripts["1"] = [
        write("src/lib/util.py"),
        bash("sh make.sh; sh paste.sh; echo a > a.txt"),
        call("bash", command="sleep 99", background=True),
        lambda _: workspace.write("notes.txt", "MINE") and DONE,
    ]
    assert luxe("loop", "start", "--commit", env={"GITHUB_TOKEN": "ghp_" + "x7Kq" * 9}).returncode == 3
    assert workspace.git("show", "--format=", "--name-only") == "a.txt\n"
    phase = report()["1"]
    assert (phase["status"], phase["verified"]) == ("accepted", False)
    for name in ("src/lib/util.py", ".env.local", "vendor/lib.c", "notes.txt", "dev.sqlite3", "conf.py"):
        assert name in " ".join(phase["attention"])


def test_what_only_the_gates_write_is_no_part_of_the_work(workspace, luxe, crew, phases):
    phases(None, None, files={".gitignore": "test.db\n"})
    gate = "echo run | tee -a gate.out test.db; ! test -e draft"
    workspace.config(gate={"commands": [["sh", "-c", gate]], "use": ["commands"]})
    crew.scripts["2"] = [write("draft"), DONE, bash("mv draft final")]
    done = luxe("loop", "start", "--commit")
    assert done.returncode == 0, done.stdout
    assert workspace.git("diff", "--name-only", "HEAD~2", "HEAD") == "final\np1.txt\n"


def test_commits_stay_on_the_branch_where_the_run_began(workspace, luxe, crew, phases):
    phases(None, None)
    workspace.git("switch", "-q", "--detach")
    assert "HEAD is detached" in luxe("loop", "start", "--commit").stderr
    workspace.git("switch", "-qc", "feature")
    (merging := workspace.path / ".git/MERGE_HEAD").write_text(workspace.git("rev-parse", "HEAD"))
    assert "A merge is under way" in luxe("loop", "start", "--commit").stderr
    merging.unlink()
    assert not crew.requests

    crew.scripts["2"] = [write("b.txt"), lambda _: workspace.git("switch", "-q", "main") or DONE, DONE]
    during, after = luxe("loop", "start", "--commit"), luxe("loop", "start", "--commit")
    assert (during.returncode, after.returncode) == (3, 2)
    assert "branch feature" in during.stdout
    assert "branch feature" in after.stderr
    workspace.git("switch", "-q", "feature")
    assert luxe("loop", "start", "--commit").returncode == 0
    assert workspace.git("diff", "--name-only", "main", "feature") == "b.txt\np1.txt\n"


def test_rewind_takes_back_only_the_phases_lines_or_stops_at_a_conflict(workspace, luxe, crew, phases):
    phases(None, files={"shared.txt": LINES})
    crew.scripts["1"] = [bash("echo agent >> shared.txt; echo new > new.txt")]
    luxe("loop", "start")
    workspace.write("shared.txt", f"{LINES}agent, mended\n")
    refused = luxe("loop", "rewind", "1", "--yes")
    assert (refused.returncode, "shared.txt" in refused.stderr, workspace.read("new.txt")) == (1, True, "new\n")
    workspace.write("shared.txt", f"HOTFIX\n{LINES}agent\n")
    assert luxe("loop", "rewind", "1", "--yes").returncode == 0
    assert (workspace.read("shared.txt"), workspace.git("status", "--short")) == (f"HOTFIX\n{LINES}", " M shared.txt\n")


def test_rewind_reverts_a_commit_whose_files_were_undone(workspace, luxe, crew, phases, status):
    phases(None)
    luxe("loop", "start", "--commit")
    assert luxe("undo", "--yes").returncode == 0
    assert not status()["finished"]
    assert luxe("loop", "rewind", "1", "--yes").returncode == 0
    assert (workspace.git("ls-files"), workspace.git("status", "--short")) == ("PLAN.md\n", "")
