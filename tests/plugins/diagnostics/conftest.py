import os
import shutil
import sys
from pathlib import Path

import pytest

# Where .ci/run puts it. Worked out before any test changes the home folder.
NODE_MODULES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "luxe-ci/typescript/node_modules")


@pytest.fixture
def install(workspace, monkeypatch):
    """Put a program on a PATH that has no other language server, and let Luxe look for it."""
    folder = workspace.home / "bin"
    folder.mkdir()
    for name in ("git", "bash", "sh", "node"):
        if path := shutil.which(name):
            (folder / name).symlink_to(path)
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("LUXE_NO_LANGUAGE_SERVERS")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    workspace.config(diagnostics={"wait_secs": 100})  # the machine may be busy
    return lambda program: (folder / program.name).symlink_to(program)


@pytest.fixture
def ty():
    if not (program := Path(sys.executable).with_name("ty")).exists():
        pytest.skip("needs ty, which is in the dev group")
    return program


@pytest.fixture
def node_modules():
    if not (shutil.which("node") and (NODE_MODULES / ".bin/typescript-language-server").exists()):
        pytest.skip("needs Node.js and typescript-language-server, which .ci/run installs")
    return NODE_MODULES


@pytest.fixture
def pushing(workspace):
    """Check `*.txt` with the small server beside this file."""
    command = [sys.executable, "-S", str(Path(__file__).with_name("pushing_server.py"))]
    workspace.config(diagnostics={"*.{txt,text}": command, "wait_secs": 100})
    return command


@pytest.fixture
def reported(model, run_turn):
    """For each call that the model makes in one turn, the lines of its result that name new errors."""

    def run(*calls, **options):
        model.script(*calls, "Done.")
        run.turn = run_turn(**options)
        assert run.turn.end.reason == "done"
        assert not [result.text for result in run.turn.results if result.is_error]
        return [result.text.partition(" new error")[2].splitlines()[1:] for result in run.turn.results]

    return run
