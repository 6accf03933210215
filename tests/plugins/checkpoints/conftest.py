import os
import stat

import pytest

from luxe_core import Notice
from luxe_testkit import ScriptedUser, call


@pytest.fixture
def turn(model, run_turn):
    """Run one turn of calls. A string is a shell command."""

    def run(*steps, prompt="Go.", **options):
        model.script(*(call("bash", command=step) if isinstance(step, str) else step for step in steps), "Done.")
        done = run_turn(prompt, **options)
        assert not any(result.is_error for result in done.results), done.results
        return done

    return run


@pytest.fixture
def slash(run_turn):
    """What a slash command shows, when the user gives these answers."""

    def run(line, *answers):
        done = run_turn(line, user=ScriptedUser(*answers or ["Go ahead"]))
        return "\n".join([*(notice.text for notice in done.of(Notice)), done.end.detail])

    return run


@pytest.fixture
def tree(workspace):
    """Everything in the workspace, with modes and link targets, but for git's and Luxe's own folders."""

    def read():
        found = {}
        for folder, folders, files in os.walk(workspace.path):
            folders[:] = [name for name in folders if name not in (".git", ".luxe")]
            for path in (workspace.path / folder / name for name in folders + files):
                mode = path.lstat().st_mode
                content = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
                found[str(path.relative_to(workspace.path))] = (oct(mode), content)
        return found

    return read


@pytest.fixture
def script(workspace, turn):
    """Run a turn with a script that the floor cannot see into."""

    def run(text, **options):
        path = workspace.home / "script.sh"
        path.write_text(text)
        return turn(f"sh -e {path}", **options)

    return run
