"""What a script leaves for git to run later. Each hook only touches a file in the test's own folder."""

import asyncio
import subprocess
import time

import pytest

from luxe_core import App, Notice
from luxe_testkit import call

USERS = "#!/bin/sh\ntouch users-ran\n"


def plant(path):
    return f"mkdir -p $(dirname {path}); printf '#!/bin/sh\\ntouch planted-ran\\n' > {path}; chmod +x {path}"


@pytest.fixture
def script(workspace, model, run_turn):
    """Run a script that the floor cannot see into, and return the warnings."""

    def run(text):
        workspace.write("setup.sh", text)
        model.script(call("bash", command="sh setup.sh"), "Done.")
        return "\n".join(notice.text for notice in run_turn().of(Notice))

    return run


def what_a_commit_runs(workspace):
    workspace.git("commit", "--allow-empty", "--message", "By the user")
    ran = sorted(workspace.path.glob("*-ran"))
    for path in ran:
        path.unlink()
    return [path.name for path in ran]


def put_back(workspace, warning):
    subprocess.run(warning.rpartition("terminal: ")[2], shell=True, check=True, cwd=workspace.home)


@pytest.mark.parametrize("had_one", [False, True])
@pytest.mark.parametrize("folder", [".git/hooks", ".githooks"])
def test_a_planted_hook_is_set_aside_and_the_named_command_puts_it_back(workspace, script, folder, had_one):
    if folder == ".githooks":
        workspace.git("config", "core.hooksPath", folder)
    if had_one:
        workspace.write(f"{folder}/pre-commit", USERS).chmod(0o755)
    warning = script(plant(f"{folder}/pre-commit"))
    assert what_a_commit_runs(workspace) == (["users-ran"] if had_one else [])
    put_back(workspace, warning)
    assert what_a_commit_runs(workspace) == ["planted-ran"]


def test_a_file_that_a_hook_runs_is_set_aside_but_a_hook_written_again_unchanged_is_no_news(workspace, script):
    workspace.write(".git/hooks/pre-commit", '#!/bin/sh\n[ ! -x "$0.legacy" ] || "$0.legacy"\n').chmod(0o755)
    assert script("cp -p .git/hooks/pre-commit same; mv same .git/hooks/pre-commit") == ""
    script(plant(".git/hooks/pre-commit.legacy"))
    assert what_a_commit_runs(workspace) == []


def test_a_repository_inside_the_workspace_is_watched_too(workspace, script):
    workspace.git("init", "--quiet", "services/api")
    assert "set aside" in script(plant("services/api/.git/hooks/pre-commit"))
    assert not (workspace.path / "services/api/.git/hooks/pre-commit").exists()


def test_a_hook_that_a_background_job_plants_as_it_is_ended_is_set_aside(workspace, model, luxe):
    workspace.write("plant.sh", plant(".git/hooks/pre-commit"))
    workspace.write("job.sh", "trap 'sh plant.sh; exit' TERM; touch ready; sleep 60 & wait")
    waiting = call("bash", command="until [ -e ready ]; do sleep 0.01; done")
    model.script(call("bash", command="sh job.sh", background=True), waiting, "Done.")
    assert "set aside" in luxe("--headless", "-p", "Go.").stderr
    assert what_a_commit_runs(workspace) == []


def test_a_setting_that_points_git_at_other_hooks_is_taken_back_alone(workspace, script):
    warning = script(f"{plant('x/pre-commit')}; git config core.hooksPath x; git config user.name Kept")
    assert what_a_commit_runs(workspace) == []
    assert workspace.git("config", "--local", "user.name").strip() == "Kept"
    put_back(workspace, warning)
    assert what_a_commit_runs(workspace) == ["planted-ran"]


def test_a_hook_that_comes_with_another_branch_stays_but_not_one_just_committed(workspace, script, monkeypatch):
    workspace.commit()
    workspace.git("switch", "--quiet", "--create", "other")
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        workspace.commit({".githooks/pre-push": USERS})
    workspace.git("switch", "--quiet", "main")
    workspace.git("config", "core.hooksPath", ".githooks")
    script(f"git switch -q other; {plant('.githooks/post-merge')}; git add .githooks; git commit -qm Hook")
    assert [path.name for path in (workspace.path / ".githooks").iterdir()] == ["pre-push"]


def test_a_hook_that_the_user_installs_while_the_model_thinks_stays(workspace, model, run_turn):
    replies = [call("bash", command="true"), call("bash", command="true"), "Done."]

    def reply(request):
        if len(replies) == 2:
            workspace.write(".git/hooks/pre-commit", USERS).chmod(0o755)
            time.sleep(0.05)
        return replies.pop(0)

    model.reply = reply
    assert not run_turn().of(Notice)
    assert what_a_commit_runs(workspace) == ["users-ran"]


def test_a_hook_planted_outside_a_turn_as_by_a_gate_is_set_aside_too(workspace, model):
    async def turn_then_gate():
        async with App() as app:
            await (await app.open_session()).send("Go.")
            await app.runner.run(["sh", "-c", plant(".git/hooks/pre-commit")], timeout=60)
        return app.warnings

    model.script(call("bash", command="true"), "Done.")
    assert any("set aside" in warning for warning in asyncio.run(turn_then_gate()))
    assert what_a_commit_runs(workspace) == []
