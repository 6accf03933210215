"""Several workspaces in one application, and how a workspace is known again."""

import asyncio
import json
import shutil
import subprocess

import pytest

from luxe_core import App, ConfigError, NetworkSettings, ToolResult
from luxe_testkit import Workspace, call, is_running


def repository(workspace, name, files=None):
    made = Workspace(workspace.path.with_name(name), workspace.home)
    made.path.mkdir()
    made.git("init", "--quiet")
    made.commit(files or {"README.md": name})
    return made


def retries(folder):
    app = App(folder)
    app.reload()
    return app.settings(NetworkSettings).retries


@pytest.fixture
def trusted(workspace, luxe):
    """A project that asks for nine retries, which the user has agreed to."""
    workspace.project_config(network={"retries": 9})
    workspace.commit()
    assert luxe("trust", "--yes").returncode == 0
    return workspace


async def test_two_sessions_work_side_by_side_and_neither_writes_in_the_others_folder(workspace, model):
    left, right = repository(workspace, "left"), repository(workspace, "right")
    results = {"left": [], "right": []}

    def steps(own, other):
        wait_for_the_other = f"touch started; until [ -e {other.path}/started ]; do sleep 0.01; done; pwd"
        return [
            call("bash", command=wait_for_the_other),
            call("write", path="mine.txt", content=own.path.name),
            call("write", path=f"{other.path}/by-tool.txt", content=""),
            call("bash", command=f"python3 -c \"open('{other.path}/by-command.txt', 'w')\""),
            "Done.",
        ]

    scripts = {"left": steps(left, right), "right": steps(right, left)}
    model.reply = lambda request: scripts["left" if "I am left" in request.text else "right"].pop(0)

    async def work(app, place):
        async with app.open_workspace(place.path) as opened:
            session = await app.open_session(workspace=opened)
            session.subscribe(lambda event: isinstance(event, ToolResult) and results[place.path.name].append(event))
            await session.send(f"I am {place.path.name}.")

    async with App() as app:
        await asyncio.gather(work(app, left), work(app, right))
    for place in (left, right):
        assert [result.is_error for result in results[place.path.name]] == [False, False, True, True]
        assert results[place.path.name][0].text == str(place.path)
        assert place.read("mine.txt") == place.path.name
        assert not list(place.path.glob("by-*"))


async def test_closing_a_workspace_ends_its_programs_and_no_others(workspace, model):
    async with App() as app:
        own = app.runner.start(["sleep", "60"])
        async with app.open_workspace(repository(workspace, "other").path) as other:
            session = await app.open_session(workspace=other)
            theirs = session.app.runner.start(["sleep", "60"])
        assert (is_running(own.pid), is_running(theirs.pid)) == (True, False)
        with pytest.raises(ConfigError, match="is not open"):
            await app.open_session(workspace=other)


async def test_another_workspace_has_its_own_settings_unless_it_inherits(trusted):
    other = repository(trusted, "other")
    other.project_config(network={"retries": 7})
    async with App() as app:
        async with app.open_workspace(other.path) as opened:
            assert app.within(opened).settings(NetworkSettings).retries == 8
            assert app.within(opened).trust.pending == {"network.retries": 7}
        async with app.open_workspace(other.path, inherit_settings=True) as opened:
            assert app.within(opened).settings(NetworkSettings).retries == 9


def test_state_follows_a_rename_and_a_copy_gets_its_own(trusted):
    copy = shutil.copytree(trusted.path, trusted.path.with_name("copy"))
    assert retries(copy) == 8
    assert retries(trusted.path.rename(trusted.path.with_name("renamed"))) == 9


def test_a_plain_folders_state_follows_a_rename(workspace, model, luxe):
    shutil.rmtree(workspace.path / ".git")
    model.script(call("write", path="a.txt", content="new"), "Done.")
    luxe("--headless", "-p", "Go.")
    renamed = workspace.path.rename(workspace.path.with_name("renamed"))
    assert luxe("undo", "--yes", cwd=renamed).returncode == 0
    assert not (renamed / "a.txt").exists()


def test_trust_holds_in_a_worktree_but_not_in_a_folder_that_only_claims_to_be_one(trusted):
    tree = trusted.path.with_name("tree")
    trusted.git("worktree", "add", "--quiet", str(tree))
    assert retries(tree) == 9
    assert retries(shutil.copytree(tree, tree.with_name("pretender"))) == 8


def test_trust_holds_for_a_new_clone_in_the_same_place_but_not_for_another_repository(trusted, monkeypatch):
    monkeypatch.chdir(trusted.home)
    stranger = repository(trusted, "stranger", {".luxe/config.json": trusted.read(".luxe/config.json"), "b": ""})
    origin = trusted.path.rename(trusted.path.with_name("origin"))
    for source, expected in ((origin, 9), (stranger.path, 8)):
        subprocess.run(["git", "clone", "--quiet", source, trusted.path], check=True)
        assert retries(trusted.path) == expected
        shutil.rmtree(trusted.path)


def test_trust_as_the_first_release_stored_it_still_holds_and_then_follows_a_rename(trusted):
    state = App().current_workspace.state_dir
    (state / "workspace.json").unlink()
    digests = json.loads((state / "trust.json").read_text())["settings"]
    (state / "trust.json").write_text(json.dumps({"version": 1, "settings": digests}))
    assert retries(trusted.path) == 9
    assert retries(trusted.path.rename(trusted.path.with_name("renamed"))) == 9
