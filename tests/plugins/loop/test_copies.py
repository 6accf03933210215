"""Working copies of real layouts: commands in a copy run the copy's code, and the original stays as it was."""

import asyncio
import json
import os
import py_compile
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from luxe_core import App, ConfigError, repository_programs
from luxe_core.checks import Snapshots, WorkingCopies
from luxe_loop.copies import Copies

# A build backend of the project's own, so that pip and uv need no network.
BACKEND = """\
import os, zipfile

def build_editable(folder, config_settings=None, metadata_directory=None):
    name, info = "calc-1-py3-none-any.whl", "calc-1.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src"))
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\ncalc = calc:main\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
SOURCE = "src/calc/__init__.py"
CODE = "import sys\ndef main():\n    print('old', sys.prefix)\n"
PYTHON_PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": BACKEND,
    SOURCE: CODE,
    ".gitignore": ".venv\n.env\n__pycache__\n",
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def sh(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout.strip()


async def output(copy, command):
    done = await copy.runner.run(["bash", "-c", command], timeout=120)
    assert done.code == 0, done.output
    return done.output.strip()


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.relative_to(folder).parts[0] != ".git")
    return {path: path.read_bytes() for path in paths}


def in_app(work):
    async def main():
        async with App() as app:
            return await work(app, app.shared(Copies))

    return asyncio.run(main())


def in_worktree(*commands):
    async def work(app, copies):
        assert await copies.problems() == []
        async with copies.worktree("job", start="HEAD") as copy:
            return [copy.root, *[await output(copy, command) for command in commands]]

    return in_app(work)


def install_with_uv(environment):
    sh(f"uv venv -q --python {sys.executable} {environment} && uv pip install -q --python {environment} -e .")


@pytest.mark.parametrize("installer", ["pip", pytest.param("uv", marks=needs("uv"))])
def test_an_editable_install_runs_the_copy(workspace, monkeypatch, installer):
    workspace.commit(PYTHON_PROJECT)
    if installer == "uv":
        install_with_uv(".venv")
    else:
        sh(f"{sys.executable} -m venv .venv && .venv/bin/pip install -q --no-index --no-build-isolation -e .")
    workspace.write(".env", f"DATA={workspace.path}/data\nBACKUP={workspace.path}-old\n")
    monkeypatch.setenv("VIRTUAL_ENV", f"{workspace.path}/.venv")
    monkeypatch.setenv("PATH", f"{workspace.path}/.venv/bin:{os.environ['PATH']}")
    before = files_of(workspace.path)

    root, _, *runs, dotenv, _ = in_worktree(
        f"sed -i.bak s/old/new/ {SOURCE}",
        "calc",
        "env -i .venv/bin/calc",
        "$VIRTUAL_ENV/bin/python -I -c 'import calc; calc.main()'",
        "unset PYTHONPATH; . .venv/bin/activate; calc",
        "cat .env",
        "echo >> .env; echo >> .venv/pyvenv.cfg; echo >> $(echo .venv/lib/*/site-packages/calc-1.dist-info/WHEEL)",
    )
    assert runs == [f"new {root}/.venv"] * 4
    assert dotenv == f"DATA={root}/data\nBACKUP={workspace.path}-old"
    assert files_of(workspace.path) == before


@needs("uv")
@pytest.mark.parametrize("activated", [True, False])
def test_an_environment_outside_the_project_runs_the_copy(workspace, monkeypatch, activated):
    workspace.commit(PYTHON_PROJECT)
    install_with_uv(environment := workspace.path.with_name("env"))
    if activated:
        monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")
    command = "PYTHONPATH=. calc" if activated else f"{environment}/bin/calc"
    assert in_worktree(f"sed -i.bak s/old/new/ {SOURCE}", command)[-1].startswith("new ")
    assert sh(f"{environment}/bin/calc").startswith("old ")


@needs("uv")
def test_scripts_run_from_a_long_path_with_a_space(workspace, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(workspace.home / "my data"))
    workspace.commit(PYTHON_PROJECT)
    install_with_uv(".venv")
    root, printed = in_worktree(".venv/bin/calc")
    assert printed == f"old {root}/.venv"


@needs("npm")
def test_an_npm_workspace_runs_the_copy(workspace):
    library = {"name": "@demo/lib", "version": "1.0.0", "bin": {"demo": "cli.js"}}
    workspace.write("packages/lib/cli.js", "#!/usr/bin/env node\nconsole.log(require('@demo/lib'))").chmod(0o755)
    workspace.commit(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"]}),
            "packages/lib/package.json": json.dumps(library),
            "packages/lib/index.js": "module.exports = 'old'",
            ".gitignore": "node_modules/\n",
        }
    )
    sh("npm install --offline --no-audit --no-fund")
    (workspace.path / "node_modules/linked").symlink_to(workspace.path / "packages/lib")
    printed = in_worktree(
        "sed -i.bak s/old/new/ packages/lib/index.js", "node_modules/.bin/demo", "node -p \"require('linked')\""
    )
    assert printed[2:] == ["new", "new"]
    assert sh("node_modules/.bin/demo") == "old"


@needs("cargo")
@pytest.mark.parametrize("shared_target", [False, True])
def test_cargo_builds_each_snapshot_and_leaves_the_original_alone(workspace, monkeypatch, shared_target):
    if shared_target:
        monkeypatch.setenv("CARGO_TARGET_DIR", str(workspace.path.with_name("target")))
    package = '[package]\nname = "{}"\nversion = "0.1.0"\n'
    workspace.write("../shared/Cargo.toml", package.format("shared"))
    workspace.write("../shared/src/lib.rs", "")
    manifest = package.format("demo") + '[dependencies]\nshared = { path = "../shared" }\n'
    workspace.commit({"Cargo.toml": manifest, "src/main.rs": 'fn main() { print!("old") }', ".gitignore": "target\n"})

    async def work(app, copies):
        snapshots, printed = app.service(Snapshots), []
        old = await snapshots.take()
        workspace.write("src/main.rs", 'fn main() { print!("new") }')
        assert sh("cargo run -q --offline") == "new"
        for snapshot in (await snapshots.take(), old):
            async with copies.replay(snapshot) as copy:
                printed.append(await output(copy, "cargo run -q --offline"))
        return printed

    assert in_app(work) == ["new", "old"]
    assert sh("cargo run -q --offline") == "new"


@needs("uv")
def test_a_replay_is_used_again_and_follows_the_snapshot_and_the_environment(workspace):
    workspace.commit(PYTHON_PROJECT | {"kept.txt": "kept"})
    workspace.git("tag", "v1")
    install_with_uv(".venv")

    async def work(app, copies):
        snapshots, service = app.service(Snapshots), app.service(WorkingCopies)
        old = await snapshots.take()
        workspace.write(SOURCE, CODE.replace("old", "new"))
        workspace.write("src/added/one.py", "")
        workspace.write("run.sh", "echo ran").chmod(0o755)
        new = await snapshots.take()
        async with service.replay(new) as copy:
            first = copy.root
            assert await output(copy, ".venv/bin/calc; ./run.sh; git describe --tags") == f"new {first}/.venv\nran\nv1"
            await output(copy, ".venv/bin/python -c 'import added.one'; echo spoilt > kept.txt; touch stray.txt")
            assert app.within(copy).service(WorkingCopies).repoint(f"{workspace.path}/a") == f"{first}/a"
        (next(workspace.path.glob(".venv/lib/*/site-packages")) / "fresh.py").write_text("print('installed')")
        async with service.replay(old) as copy, service.replay(new) as second:
            assert copy.root == first != second.root
            assert await output(copy, ".venv/bin/calc; .venv/bin/python -m fresh") == f"old {first}/.venv\ninstalled"
            assert await output(copy, "cat kept.txt; git status --short; ls src") == "keptcalc"
        return first

    assert not in_app(work).exists()
    assert workspace.git("worktree", "list").count("\n") == 1


def test_a_folder_without_git_can_be_replayed(workspace):
    shutil.rmtree(workspace.path / ".git")
    workspace.write(".gitignore", ".env\n")
    workspace.write(".env", "A=1\n")
    workspace.write("a.txt", "one")

    async def work(app, copies):
        async with copies.replay(await app.service(Snapshots).take()) as copy:
            return await output(copy, "cat .env a.txt")

    assert in_app(work) == "A=1\none"


def test_a_replay_runs_the_source_and_not_what_was_compiled_from_another_version(workspace):
    source = workspace.write("answer.py", "print('other')")
    py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    workspace.write("answer.py", "print('source')")

    async def work(app, copies):
        async with copies.replay(await app.service(Snapshots).take()) as copy:
            return await output(copy, f"{sys.executable} -c 'import answer'")

    assert in_app(work) == "source"


def test_a_replay_of_a_worktree_leads_to_neither(workspace, monkeypatch):
    workspace.commit({"src/a.txt": "one"})
    monkeypatch.setenv("SOURCES", f"{workspace.path}/src")

    async def work(app, copies):
        async with copies.worktree("job", start="HEAD") as worktree:
            inside = app.within(worktree)
            async with inside.service(WorkingCopies).replay(await inside.service(Snapshots).take()) as copy:
                assert await output(copy, "echo $SOURCES") == f"{copy.root}/src"
        assert not copy.root.exists()
        assert list(workspace.home.rglob(".trash/**/a.txt")), "a phase's end must not wait for the deleting"

    in_app(work)
    assert not list(workspace.home.rglob(".trash"))


def test_submodules_come_along(workspace):
    workspace.write("../library/a.txt", "from the library")
    sh("cd ../library && git init -q && git add . && git commit -qm one")
    sh("git -c protocol.file.allow=always submodule add -q ../library vendor && rm -rf ../library")
    workspace.commit()
    _, printed = in_worktree("cat vendor/a.txt; echo changed > vendor/a.txt")
    assert printed == workspace.read("vendor/a.txt") == "from the library"


def test_a_discarded_worktree_leaves_no_files_and_no_record(workspace):
    workspace.commit({"a.txt": "one"})
    root, _ = in_worktree("echo work > b.txt")
    in_app(lambda app, copies: copies.discard("job"))
    assert not list(root.parents[2].iterdir())
    assert workspace.git("worktree", "list").count("\n") == 1


def test_a_deleted_worktree_comes_back_with_its_commits(workspace, capsys):
    workspace.commit({"a.txt": "one"})
    root, _ = in_worktree("echo work > b.txt && git add . && git commit -qm work")
    shutil.rmtree(root.parents[1])
    assert in_worktree("cat b.txt")[1] == "work"
    assert "was deleted" in capsys.readouterr().err


def test_a_kept_worktree_gets_what_the_user_has_added_since_and_keeps_its_own(workspace, capsys):
    workspace.commit({".gitignore": ".env\nnode_modules/\n*.db\ndata/\n"})
    for name in (".env", "dev.db", "node_modules/old/index.js"):
        workspace.write(name, "old\n")
    root, _ = in_worktree("echo agent > dev.db")
    for name in (".env", "dev.db", "node_modules/new/index.js", "data/a.csv", "key.pem"):
        workspace.write(name, "the user's\n")
    workspace.write(".gitignore", workspace.read(".gitignore") + "key.pem\n")
    _, brought, kept = in_worktree("cat .env node_modules/new/* data/*", "cat dev.db; git status --short")
    assert (brought.splitlines(), kept) == (["the user's"] * 3, "agent")
    warnings = capsys.readouterr().err
    assert "dev.db has changed, and so has its copy" in warnings
    assert "lacks your key.pem" in warnings
    assert root.parents[3].stat().st_mode & 0o077 == 0


def test_a_worktree_survives_a_renamed_project(workspace, monkeypatch):
    workspace.commit({"a.txt": "one"})
    in_worktree("echo work > b.txt")
    monkeypatch.chdir(workspace.path.rename(workspace.path.with_name("renamed")))
    assert in_worktree("git status --short")[1] == "?? b.txt"


def test_setup_runs_once_and_again_when_a_manifest_changes(workspace):
    workspace.config(loop={"setup": [["sh", "-c", 'echo "$LUXE_ORIGINAL" >> made']]})
    workspace.commit({"a.txt": "one", ".gitignore": "made\n"})
    commits = []
    for files in ({"a.txt": "two"}, {"package.json": "{}"}):
        commits.append(workspace.git("rev-parse", "HEAD").strip())
        workspace.commit(files)

    async def work(app, copies):
        async with copies.worktree("job", start=commits[0]) as copy:
            await output(copy, "touch stray; echo spoilt > a.txt")
            await copies.check_out("job", commits[1])
            assert await output(copy, "cat made a.txt; git status --short") == f"{workspace.path}\ntwo"
            await copies.check_out("job", "main")
            assert await output(copy, "wc -l < made") == "2"

    in_app(work)
    assert not (workspace.path / "made").exists()


def test_a_failing_setup_shows_its_output_and_is_tried_again(workspace):
    workspace.commit({"a.txt": "one"})
    workspace.config(loop={"setup": [["sh", "-c", "echo no registry; exit 3"]]})
    with pytest.raises(ConfigError, match=r"exit code 3:\nno registry"):
        in_worktree()
    workspace.config(loop={"setup": [["touch", "made"]]})
    assert in_worktree("ls made")[1] == "made"


def test_a_copy_that_cannot_be_written_leaves_nothing_behind(workspace):
    workspace.commit({".gitignore": "data\n"})
    workspace.write("data/big.bin", bytes(300_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    async def work(app, copies):
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
        try:
            await copies.worktree("job", start="HEAD").__aenter__()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with pytest.raises(ConfigError, match=r"Cannot make a working copy.*too large"):
        in_app(work)
    assert workspace.git("worktree", "list").count("\n") == 1
    assert in_worktree("wc -c < data/big.bin")[1] == "300000"


def test_what_cannot_be_sound_is_named_beforehand(workspace):
    assert "Commit your files first" in in_app(lambda app, copies: copies.problems())[0]
    Path("current").symlink_to(workspace.write("v1/a.txt", "one").parent)
    workspace.commit()
    assert "current is a link to" in in_app(lambda app, copies: copies.problems())[0]


def test_a_secret_that_only_an_uncommitted_rule_ignores_is_not_exposed(workspace):
    workspace.commit({"a.txt": "one"})
    workspace.write(".gitignore", ".env\n")
    workspace.write(".env", "TOKEN=1")
    with pytest.raises(ConfigError, match=r"Commit your \.gitignore first"):
        in_worktree()


@pytest.mark.parametrize(
    ("filter_name", "setup"),
    [
        pytest.param("git-crypt", "git-crypt init", marks=needs("git-crypt")),
        pytest.param("lfs", "git lfs install --local", marks=needs("git-lfs")),
    ],
)
def test_a_worktree_holds_what_the_repositorys_filters_give(workspace, filter_name, setup):
    sh(setup)
    workspace.commit({".gitattributes": f"*.dat filter={filter_name}\n", "a.dat": "one"})
    first = workspace.git("rev-parse", "HEAD").strip()
    workspace.commit({"a.dat": "two"})
    assert b"two" not in subprocess.check_output(["git", "cat-file", "blob", "HEAD:a.dat"])

    async def work(app, copies):
        copies.programs = await repository_programs(app.workspace)
        async with copies.worktree("job", start=first) as copy:
            assert await output(copy, "cat a.dat") == "one"
            await copies.check_out("job", "main")
            assert await output(copy, "cat a.dat; git status --short") == "two"
        await copies.discard("job")

    in_app(work)
    assert sh("rm a.dat && git checkout -q a.dat && cat a.dat") == "two"
