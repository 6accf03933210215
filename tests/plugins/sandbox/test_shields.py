"""Other workspaces and credentials, under each mechanism that Linux has for them. The home folder is made up."""

import subprocess
import sys
from pathlib import Path

import pytest

from luxe_core import Action, App, CredentialShield, Read
from luxe_sandbox import folders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these mechanisms are Linux's")
CREDENTIALS = (".ssh/deploy_key", ".aws/credentials", ".kube/config", ".config/gh/hosts.yml", ".git-credentials")


def refuse(*_):
    raise PermissionError


@pytest.fixture(params=["outside /tmp", "mount namespace", "user namespace", "landlock alone"], autouse=True)
def mechanism(request, workspace, monkeypatch):
    from luxe_sandbox import mounts

    temporary = workspace.path.parent
    flags = {"mount namespace": ["--mount"], "user namespace": ["--map-root-user", "--mount"]}.get(request.param)
    if flags and subprocess.run(["unshare", *flags, "true"], capture_output=True).returncode:
        pytest.skip(f"needs the right to make a {request.param}")
    if request.param == "outside /tmp":
        (temporary := temporary / "tmp").mkdir()
    elif request.param != "mount namespace":
        monkeypatch.setattr(mounts, "make_namespace", refuse)
    if request.param == "landlock alone":
        monkeypatch.setattr(mounts, "enter_new_user_namespace", refuse)
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(folders, "temporary", lambda: [temporary, Path("/dev/shm")])
    for name in (*CREDENTIALS, ".npmrc", ".ssh/known_hosts"):
        (workspace.home / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.home / name).write_text(f"made up: {name}\n")
    return request.param


async def sh(app, script):
    done = await app.runner.run(["bash", "-c", script], timeout=60)
    if any("sandbox does not work" in warning for warning in app.warnings):
        pytest.skip("this kernel has no Landlock")
    return done


async def test_credentials_are_hidden_only_meanwhile_and_ordinary_work_goes_on(workspace):
    script = f"cd; cat {' '.join(CREDENTIALS)} .npmrc 2>/dev/null"
    async with App() as app:
        with app.service(CredentialShield).hiding():
            assert (await sh(app, script)).output == "made up: .npmrc\n"
            assert "made up" not in (await sh(app, "ln -s ~/.ssh s; ln ~/.aws/credentials c; cat s/* c")).output
            (workspace.home / "later").write_text("later\n")
            work = "echo 1 > a; cat a ~/later; f=$(mktemp); echo 2 > $f; cat $f; git add a"
            assert (await sh(app, f"set -e; {work}")).output == "1\nlater\n2\n"
            assert "sandbox.readable" in (await sh(app, "cat ~/.ssh/deploy_key")).output
            reading = Action("read", (Read(workspace.home / ".ssh/deploy_key"),), app.mode())
            assert "sandbox.readable" in app.judge(reading).reason
        assert (await sh(app, script)).output.count("made up") == len(CREDENTIALS) + 1


async def test_the_user_can_open_a_folder_or_one_file_and_an_untrusted_project_cannot(workspace):
    workspace.config(sandbox={"readable": ["~/.aws", "~/.ssh/known_hosts"]})
    workspace.project_config(sandbox={"readable": ["~/.kube"]})
    async with App() as app:
        with app.service(CredentialShield).hiding():
            shown = (await sh(app, "cat ~/.aws/* ~/.ssh/* ~/.kube/* 2>/dev/null; true")).output
    assert shown == "made up: .aws/credentials\nmade up: .ssh/known_hosts\n"


async def test_a_worktree_commits_but_cannot_write_in_the_checkout_or_read_credentials(workspace, mechanism):
    workspace.commit({"a": "mine"})
    workspace.git("worktree", "add", "--quiet", "../tree")
    async with App() as app, app.open_workspace(workspace.path.with_name("tree")) as opened:
        tree = app.within(opened)
        with app.service(CredentialShield).hiding():
            done = await sh(tree, "date > b && git add b && git commit -qm B && git branch x && git branch -qd x")
            assert (done.code, done.output) == (0, "")
            assert "made up" not in (await sh(tree, "cat ~/.ssh/*")).output
            for target in (f"{workspace.path}/a", f"../{workspace.path.name}/new"):
                assert (await sh(tree, f"echo x > {target}")).code
            if "namespace" in mechanism:
                assert (await sh(tree, f"echo x > {workspace.path}/.git/hooks/pre-commit")).code
            assert (await sh(app, f"echo x > {opened.root}/a")).code
    assert (workspace.read("a"), workspace.git("status", "--porcelain")) == ("mine", "")
