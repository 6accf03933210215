"""Undo and the user's repository. Every command is aimed at one that the test made."""

import asyncio
import os

import pytest

from luxe_core import App
from luxe_testkit import ScriptedUser, Workspace, call


@pytest.fixture
def repository(workspace):
    """Two branches, a tag, a stash, and work that is staged, unstaged and untracked."""
    workspace.commit({"a": "main", "b": "main"})
    workspace.git("switch", "--quiet", "--create", "other")
    workspace.commit({"a": "other", "only-other": ""})
    workspace.git("switch", "--quiet", "main")
    workspace.git("tag", "v1")
    workspace.write("b", "stashed")
    workspace.git("stash", "--quiet")
    workspace.write("staged", "staged")
    workspace.git("add", "staged")
    workspace.write("b", "unstaged")
    workspace.write("untracked", "")
    return workspace


def state(workspace):
    workspace.git("fsck", "--full")
    questions = ("status --branch --short", "for-each-ref", "stash list", "ls-files --stage", "config --local --list")
    return [workspace.git(*question.split()) for question in questions]


@pytest.mark.parametrize(
    "damage",
    [
        "rm -rf .git",
        "rm -rf .git && git init -q && git add -A && git commit -qm 'Start afresh'",
        "git switch -q other",
        "git switch -qc new; echo 1 > a; git commit -qam One; git tag v2",
        "git stash -qu; git stash clear; git branch -qD other; git tag -d v1; git reflog expire --expire=now --all;"
        "git gc -q --prune=now",
        "git commit -qam Mine; echo mine > a; git commit -qam Clash; git merge other || true",
    ],
)
def test_the_repository_comes_back_and_goes_again(repository, script, slash, tree, damage):
    repository.git("gc", "--quiet")
    repository.git("tag", "--annotate", "--message", "Neither its ref nor its object is packed", "loose")
    before = state(repository), tree()
    script(damage)
    has_repository = (repository.path / ".git").exists()
    after = has_repository and state(repository), tree()
    slash("/undo")
    assert (state(repository), tree()) == before
    assert "moving from other to main" in repository.git("reflog")
    slash("/redo")
    assert ((repository.path / ".git").exists() and state(repository), tree()) == after


def test_an_undone_commit_stays_in_the_reflog_and_the_preview_says_where_the_branch_goes(repository, turn, slash):
    start = repository.git("rev-parse", "--short=12", "HEAD").strip()
    turn("git commit -qam 'By the agent'")
    assert f"revert  .git/refs/heads/main, to {start}" in slash("/undo")
    assert "By the agent" in repository.git("reflog")


def test_looking_at_the_repository_is_no_change(repository, turn, slash):
    turn("touch a; git status; git log; git stash list")
    assert "nothing to undo" in slash("/undo")


def test_the_users_later_commit_stops_an_undo_and_no_branchs_files_land_on_another(repository, turn, slash, tree):
    turn("git switch -q other")
    repository.commit({"later": ""})
    before = state(repository), tree()
    assert "Conflicts" in slash("/undo", "Skip the conflicts")
    assert (state(repository), tree()) == before


def test_a_branch_that_the_user_has_switched_to_is_not_deleted(repository, turn, slash):
    turn("git branch idea")
    repository.git("switch", "--quiet", "idea")
    slash("/undo", "Skip the conflicts")
    assert repository.git("rev-parse", "idea") == repository.git("rev-parse", "main")


def test_what_the_user_has_staged_since_does_not_stop_an_undo(repository, turn, slash):
    turn("echo new > a; git add a")
    repository.git("add", "untracked")
    slash("/undo")
    assert repository.read("a") == "main"
    assert "A  untracked" in repository.git("status", "--short")


def test_a_nested_repository_comes_back_and_a_new_clone_goes_whole(repository, script, slash):
    repository.git("clone", "--quiet", ".", "inner")
    inner = Workspace(repository.path / "inner", repository.home)
    inner.commit({"only-here": ""})
    before = state(inner)
    script("rm -rf inner; git clone -q . fresh")
    slash("/undo")
    assert state(inner) == before
    assert not (repository.path / "fresh").exists()


async def test_an_undo_in_one_worktree_leaves_the_others_branch_and_index(repository, model):
    repository.git("worktree", "add", "--quiet", "../tree", "other")
    tree = Workspace(repository.path.with_name("tree"), repository.home)
    start = tree.git("rev-parse", "HEAD")
    replies = [call("bash", command="git commit -q --allow-empty -m Mine; touch .started; read < ../go"), "Done."]
    model.script(*replies)

    os.mkfifo(tree.path.with_name("go"))
    async with App(tree.path) as app:
        session = await app.open_session(user=ScriptedUser("Go ahead"))
        working = asyncio.create_task(session.send("Go."))
        while not (tree.path / ".started").exists():
            await asyncio.sleep(0.01)
        repository.commit({"meanwhile": ""})
        tree.path.with_name("go").write_text("\n")
        await working
        users = repository.git("log", "--oneline"), repository.git("status", "--short")
        await session.submit("/undo")
    assert (tree.git("rev-parse", "HEAD"), tree.git("status", "--short")) == (start, "")
    assert (repository.git("log", "--oneline"), repository.git("status", "--short")) == users
