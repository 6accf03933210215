"""Real commands under the real sandbox. Every write is aimed at a folder that the test made."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from luxe_core import App
from luxe_sandbox import folders, seatbelt
from luxe_testkit import call

TEMPORARY = folders.temporary


@pytest.fixture(autouse=True)
def scratch(workspace, monkeypatch):
    """Stands in for /tmp, so that the test's other folders are outside it, as on a user's machine."""
    folder = workspace.path.parent / "tmp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(folders, "temporary", lambda: [folder, Path("/dev/shm")])
    return folder


@pytest.fixture
def sh(workspace):
    """Runs a script in the sandbox, without the floor in front of it."""

    async def run(script, folder=workspace.path, **flags):
        async with App(folder, **flags) as app:
            done = await app.runner.run(["bash", "-ec", script], timeout=120)
        if any("sandbox does not work" in warning for warning in app.warnings):
            pytest.skip("this kernel has no Landlock")
        return done

    return run


@pytest.mark.parametrize(
    "script",
    [
        "echo x > ~/new",
        "echo x >> ~/kept",
        ": > ~/kept",
        "rm ~/kept",
        "mv ~/kept .",
        "ln ~/kept .",
        "ln -s ~ h; : > h/kept",
    ],
)
async def test_nothing_outside_can_be_changed(workspace, sh, script):
    (workspace.home / "kept").write_text("mine")
    assert (await sh(script)).code
    assert (workspace.home / "kept").read_text() == "mine"
    assert not (workspace.home / "new").exists()


def test_python_cannot_get_round_the_floor_and_the_agent_learns_of_the_settings(workspace, use_tool):
    result = use_tool("bash", command=f"""{sys.executable} -c "open('../outside', 'w')" """)
    assert "--add-dir" in result.text
    assert "sandbox.writable" in result.text
    assert not (workspace.path.parent / "outside").exists()


async def test_the_usual_places_are_writable_and_luxe_itself_stays_free(workspace, sh):
    done = await sh("mkdir a b; touch a/f; mv a/f b; rm $(mktemp); echo > /dev/null; mkdir ~/.cache/tool; echo ok")
    assert done.output == "ok\n"
    (workspace.home / "by-luxe").write_text("")


async def test_the_user_can_open_more_folders_and_an_untrusted_project_cannot(workspace, sh):
    workspace.config(sandbox={"writable": ["~/data"]})
    workspace.project_config(sandbox={"writable": ["~/wanted"]})
    (workspace.home / "added").mkdir()
    assert not (await sh("touch ~/data/x ~/added/x", add_dir=[workspace.home / "added"])).code
    assert (await sh("mkdir -p ~/wanted/x")).code
    assert not (await sh("touch ~/wanted/x", trust_project=True)).code


async def test_a_folder_added_later_is_writable_from_then_on(workspace):
    (later := workspace.home / "later").mkdir()
    async with App(workspace.path) as app:
        assert (await app.runner.run(["touch", str(later / "x")], timeout=60)).code
        app.current_workspace.add_dir(later)
        assert not (await app.runner.run(["touch", str(later / "x")], timeout=60)).code


async def test_the_users_uv_cache_is_out_of_reach(workspace, sh):
    (workspace.home / ".cache/uv").mkdir(parents=True)
    assert (await sh("touch ~/.cache/uv/x")).code
    assert not (await sh('mkdir -p "$UV_CACHE_DIR" "$SPAWN_WRAP_SHIM_ROOT/x" && touch ~/.cache/pip/x')).code


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_a_command_cannot_read_luxes_environment(sh):
    assert (await sh(f"cat /proc/{os.getpid()}/environ > /dev/null")).code


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_nor_through_the_thread_that_waits_for_the_next_command(workspace):
    script = f"until [ -s thread ]; do sleep 0.01; done; cat /proc/{os.getpid()}/task/$(cat thread)/environ"
    async with App(workspace.path) as app:
        before = set(threading.enumerate())
        command = app.runner.start(["bash", "-c", script])
        if any("sandbox does not work" in warning for warning in app.warnings):
            pytest.skip("this kernel has no Landlock")
        newest = max(thread.native_id for thread in set(threading.enumerate()) - before)
        workspace.write("thread", str(newest))
        await command.wait(60)
        assert "Permission denied" in command.take_output()


def can_mount():
    return (
        sys.platform == "darwin" or subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0
    )


@pytest.mark.skipif(not can_mount(), reason="needs the right to make a mount namespace")
async def test_a_home_folder_under_tmp_is_still_out_of_reach(workspace, sh, scratch, monkeypatch):
    monkeypatch.setattr(folders, "temporary", TEMPORARY)
    monkeypatch.setenv("TMPDIR", str(scratch.parent))
    monkeypatch.setenv("XDG_STATE_HOME", str(scratch / "state"))
    for path in ("~/x", "~/.config/luxe/config.json", "$XDG_STATE_HOME/luxe/x"):
        assert "--add-dir" in (await sh(f"echo x > {path}")).output, path
    assert not (await sh("rm $(mktemp); touch here $TMPDIR/x ~/.cache/pip/x")).code
    (workspace.home / "by-luxe").write_text("")


def test_a_script_cannot_grant_consent_by_running_luxe(workspace, model, run_turn):
    allow = f"{sys.executable} -m luxe_core royal allow --yes"
    workspace.write("grant.sh", f"{allow}; env -u LUXE_COMMAND {allow}")
    model.script(call("bash", command="sh grant.sh"), "Done.")
    turn = run_turn()
    assert "Only a person" in turn.results[0].text
    assert not (turn.session.app.state_dir / "royal.json").exists()


async def test_git_commits_in_a_worktree_and_a_submodule(workspace, sh):
    workspace.commit({"a": ""})
    workspace.git("worktree", "add", "--quiet", "../tree")
    workspace.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(workspace.path), "sub")
    for folder in (".", "../tree", "sub"):
        done = await sh("date > b; git add b; git commit -qm B", workspace.path / folder)
        assert not done.code, done.output


async def test_a_forged_git_file_opens_nothing(workspace, sh):
    (forged := workspace.path.parent / "forged").mkdir()
    (forged / ".git").write_text(f"gitdir: {workspace.path}/.git")
    assert (await sh(f"touch {workspace.path}/.git/x", forged)).code


SERVER = """
import http.server, multiprocessing, pty, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.handle_request).start()
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{server.server_port}")
multiprocessing.Lock(), pty.openpty()
"""
WORK = {
    "python3": f"{sys.executable} server.py; {sys.executable} -m pytest -q --disable-plugin-autoload test_a.py",
    "uv": f"uv venv -q -p {sys.executable} --offline; .venv/bin/python -V",
    "npm": "npm pack --offline ./dep; echo {} > package.json; npm install --offline --no-audit ./dep-1.0.0.tgz",
    "cargo": "cargo new -q --lib c; cd c; cargo check -q --offline",
}


@pytest.mark.parametrize("program", WORK)
async def test_ordinary_work_needs_no_setting(workspace, sh, monkeypatch, program):
    monkeypatch.delenv("PYTEST_DEBUG_TEMPROOT")  # pytest must find its usual folder writable
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    workspace.write("server.py", SERVER)
    workspace.write("test_a.py", "def test_a(tmp_path): (tmp_path / 'a').touch()")
    workspace.write("dep/package.json", '{"name": "dep", "version": "1.0.0"}')
    done = await sh(WORK[program])
    assert not done.code, done.output


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_without_landlock_it_says_so_and_the_floor_stays(workspace, model, run_turn, monkeypatch):
    import py_landlock

    def missing():
        raise py_landlock.LandlockNotAvailableError("kernel too old")

    monkeypatch.setattr(py_landlock, "get_abi_version", missing)
    model.script(call("bash", command="echo hi"), call("bash", command="touch ~/x"), "Done.")
    turn = run_turn()
    assert [result.refused for result in turn.results] == [False, True]
    assert [warning for warning in turn.warnings if "sandbox does not work here (kernel too old)" in warning]


def test_the_macos_profile_lets_inner_folders_override_outer_ones(workspace, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert workspace.home / "Library/Caches" in folders.caches()
    argv = seatbelt.launcher([Path('/private/tmp/home/a"b'), Path("/private/tmp")], [Path("/private/tmp/home")])
    assert argv[3:] == ["-DP0=/private/tmp", "-DP1=/private/tmp/home", '-DP2=/private/tmp/home/a"b', "--"]
    assert [line.split()[0] for line in argv[2].splitlines()[-3:]] == ["(allow", "(deny", "(allow"]


def test_a_loop_hides_each_file_that_secrets_are_learnt_from_unless_programs_need_it():
    """The guard lists files to parse, and the sandbox folders to hide. A new sign-in belongs in both."""
    from luxe_guard import secret_sources
    from luxe_sandbox import credentials

    hidden = [*credentials._IN_HOME, *(f".config/{name}" for name in credentials._IN_CONFIG)]
    learnt = [*secret_sources._IN_HOME, *secret_sources._FOLDERS_IN_HOME]
    left_open = {name for name in learnt if not any(f"{name}/".startswith(f"{one}/") for one in hidden)}
    left_open |= {*secret_sources._NAMED_BY_VARIABLE} - {*credentials._VARIABLES}
    of_installs = """.netrc NETRC .npmrc NPM_CONFIG_USERCONFIG .yarnrc.yml .pypirc .config/pip/pip.conf
        .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
        .config/composer/auth.json .cache/huggingface/token"""
    of_shells = ".gitconfig .env .envrc .profile .bash_profile .bashrc .zshenv .zprofile .zshrc .secrets"
    assert left_open == {*of_installs.split(), *of_shells.split()}
