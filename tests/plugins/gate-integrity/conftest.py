import os
import re
import sys
from pathlib import Path

import pytest

from luxe_core import App
from luxe_core.checks import Phase, Snapshots
from luxe_loop.rulings import Checker, Record, Surroundings, choose_checks


def edited(files, script):
    """`files` after a script of `old ~> new` replacements, which ` ;; ` separates.

    They apply to the first file, or to the one that a line `@ path` names. Text with no arrow is the whole file,
    and no text deletes it.
    """
    files = dict(files)
    script = script if script.startswith("@ ") or not script else f"@ {next(iter(files))}\n{script}"
    for section in re.split(r"(?:^|\n)@ ", script)[1:]:
        path, _, edits = section.partition("\n")
        if " ~> " not in edits:
            files[path] = edits and f"{edits}\n"
        for edit in edits.split(" ;; ") if " ~> " in edits else ():
            old, new = edit.split(" ~> ")
            assert old in files[path], old
            files[path] = files[path].replace(old, new, 1)
    return {path: text for path, text in files.items() if text}


class Result:
    """How a phase ended, when the agent claims it again each time that it is sent back."""

    def __init__(self, rulings, record):
        self.rulings, self.record = rulings, record
        self.kinds = [ruling.kind for ruling in rulings]
        self.said = "\n".join([*(ruling.text for ruling in rulings), *record.attention])
        self.notes = "\n".join(record.notes)
        accepted = "verified" if record.verified else "doubt" if record.attention else "unverified"
        self.label = accepted if self.kinds[-1] == "accepted" else self.kinds[-1]


@pytest.fixture
def phase(workspace, model, monkeypatch):
    """A whole phase on disk, with real test runs: the baseline, each edit, and a claim after it."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # for speed

    async def run(files, script, *commands, gate=None, lines=None, carried=(), plugins=()):
        workspace.commit(files)
        workspace.config(gate={"commands": list(commands), "review": False, **(gate or {})})
        async with App(workspace.path, plugins=plugins) as app:
            session, snapshots, record = await app.open_session(), app.service(Snapshots), Record()
            around = Surroundings(
                app.state_dir / "baseline.json", lambda path: ".luxe" not in path, carried_red=carried
            )
            checker = Checker(choose_checks(session), session, Phase(1, "", "Do it.", **lines or {}), record, around)
            assert await checker.take_baseline() == []
            start, rulings = await snapshots.take(), []
            steps = script if isinstance(script, list) else [script, ""]
            for step in steps:
                if callable(step):
                    step()
                    continue
                before, files = files, edited(files, step)
                for path in {*before, *files}:
                    if path not in files:
                        (workspace.path / path).unlink()
                    elif files[path] != before.get(path):
                        workspace.write(path, files[path])
                rulings.append(await checker.rule(start, await snapshots.take(), "MY ACCOUNT"))
                if rulings[-1].kind != "back":
                    break
        return Result(rulings, record)

    return run
