import gc
import json
import logging
import re
import signal
import subprocess
from dataclasses import replace

import pytest

from luxe_core.cli.main import run
from luxe_testkit import call

BRANCH = "luxe/move-on"
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)


class Remotes:
    """Bare repositories, their list, a plan, and a scripted agent whose every request costs one dollar."""

    def __init__(self, workspace, model):
        self.workspace, self.folder = workspace, workspace.path.parent / "remotes"
        self.asked = []  # the repository and the phase of each request
        self.before_reply = lambda name, phase: None  # may wait, or give another reply
        model.reply = self._reply
        workspace.models(models={"scripted/m": {"context_window": 10**6, "cost": {"input": 0, "output": 100}}})
        workspace.config(gate={"commands": [["true"]]})

    def _reply(self, request):
        name = re.search(r"This is repository (\w+)", request.system + request.text)[1]
        phase = int(re.findall(r"Build part (\d+)", request.text)[-1])
        self.asked.append((name, phase))
        reply = self.before_reply(name, phase)
        if not reply and request.results:
            reply = call("phase_done", summary="Built it.", commit_message=f"Part {phase}")
        reply = reply or call("write", path=f"part{phase}.txt", content=f"{len(self.asked)}\n")
        return replace(reply, output_tokens=10_000)

    def add(self, name, files=None, where=None, submodules=None):
        workspace, remote = self.workspace, self.folder / (where or f"{name}.git")
        workspace.git("checkout", "--quiet", "--orphan", name)
        workspace.git("rm", "-rfq", "--ignore-unmatch", ".")
        for path, text in {"AGENTS.md": f"This is repository {name}.\n", **(files or {})}.items():
            workspace.git("add", str(workspace.write(path, text)))
        for path, url in (submodules or {}).items():  # each is at the commit of the repository "bare"
            workspace.git("config", "--file=.gitmodules", f"submodule.{path}.path", path)
            workspace.git("config", "--file=.gitmodules", f"submodule.{path}.url", url)
            entry = f"160000,{workspace.git('rev-parse', 'bare').strip()},{path}"
            workspace.git("update-index", "--add", "--cacheinfo", entry, ".gitmodules")
        workspace.git("commit", "--quiet", "--message", "Start")
        workspace.git("init", "--quiet", "--bare", str(remote))
        workspace.git("push", "--quiet", str(remote), "HEAD:main")
        workspace.git("rm", "-rfq", ".")
        return remote

    def list(self, *lines):
        self.workspace.write("repos.txt", "".join(f"{line}\n" for line in lines))

    def plan(self, phases):
        parts = "".join(f"## Phase {n}: Part {n}\nBuild part {n}.\n\n" for n in range(1, phases + 1))
        self.workspace.write("PLAN.md", f"# Move on\n\n{parts}")

    def git(self, folder, *arguments):
        return self.workspace.git("-C", str(folder), *arguments).strip()

    def commits(self, folder):
        """The subjects on the fleet's branch, oldest first, or None if there is no such branch."""
        try:
            return self.git(folder, "log", "--reverse", "--format=%s", f"main..{BRANCH}").splitlines()
        except subprocess.CalledProcessError:
            return None


@pytest.fixture
def remotes(workspace, model):
    return Remotes(workspace, model)


@pytest.fixture
def fleet(workspace, capsys, monkeypatch):
    """`luxe fleet …` in this process. It gives the exit code and all that was printed."""
    # The command takes its whole process for its own.
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    monkeypatch.setattr(gc, "freeze", lambda: None)
    handlers = {number: signal.getsignal(number) for number in SIGNALS}

    def command(*arguments):
        code = run(["fleet", *arguments])
        for number, handler in handlers.items():
            signal.signal(number, handler)
        return code, "".join(capsys.readouterr())

    command.run = lambda *flags: command("run", "PLAN.md", "--repos", "repos.txt", *flags)
    command.status = lambda: json.loads(command("status", "--json")[1])
    command.rows = lambda: {row["name"]: row for row in command.status()["repositories"]}
    return command
