"""Rewinding after a person has tidied the phases' commits."""

import pytest

from luxe_core import App
from luxe_loop.engine.options import Options
from luxe_loop.engine.rewind import plan_rewind
from luxe_loop.engine.run import run_plan
from luxe_testkit import call

DONE = call("phase_done", summary="Done.")


@pytest.fixture
def night(workspace, model):
    """Run a phase for each of these commands."""

    async def run(*commands, **options):
        plan = "".join(f"## Phase {number}: Part {number}\n" for number in range(1, len(commands) + 1))
        workspace.commit({"PLAN.md": f"# Parts\n{plan}", "log.txt": "0\n"})
        model.script(*(step for command in commands for step in (call("bash", command=command), DONE)))
        async with App(workspace.path) as app:
            await run_plan(app, Options(**options))

    return run


async def rewind(workspace, name):
    async with App(workspace.path) as app, plan_rewind(app, name) as planned:
        return await planned.apply()


async def test_rewind_follows_a_renamed_branch(workspace, night):
    await night("echo 1 >> log.txt", worktree=True)
    workspace.git("branch", "--move", "luxe/parts", "feature")
    said = await rewind(workspace, "1")
    assert workspace.git("show", "feature:log.txt") == "0\n"
    assert said[0].endswith("1 file restored on branch feature.")


async def test_what_a_person_amended_into_a_phases_commit_stays(workspace, night):
    await night("echo 1 >> log.txt; touch unwanted.txt", worktree=True)
    workspace.git("switch", "luxe/parts")
    workspace.git("rm", "unwanted.txt")
    workspace.git("add", workspace.write("mine.txt", "mine\n").name)
    workspace.git("commit", "--amend", "--no-edit")
    workspace.git("switch", "main")
    await rewind(workspace, "1")
    assert workspace.git("diff", "--name-only", "main", "luxe/parts") == "mine.txt\n"


async def test_phases_that_were_squashed_into_the_first_are_reverted_in_the_checkout(workspace, night):
    await night(*(f"echo {number} >> log.txt" for number in "123"), commit=True)
    workspace.git("reset", "--soft", "HEAD~2")
    workspace.git("commit", "--amend", "--no-edit")
    await rewind(workspace, "1")
    assert (workspace.git("show", "HEAD:log.txt"), workspace.git("status", "--porcelain")) == ("0\n", "")


async def test_rewind_follows_a_branch_that_was_both_renamed_and_rebased(workspace, night):
    await night("echo 1 >> log.txt", worktree=True)
    workspace.git("branch", "--move", "luxe/parts", "feature")
    workspace.commit({"mine.txt": "mine\n"})
    workspace.git("rebase", "main", "feature")
    workspace.git("switch", "main")
    await rewind(workspace, "1")
    assert workspace.git("diff", "--name-only", "main", "feature") == ""
