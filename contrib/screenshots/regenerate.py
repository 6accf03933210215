"""Redraw docs/images/ with `uv run python contrib/screenshots/regenerate.py [FOLDER]`.

The real program runs in a pseudo-terminal on a real project. The model is scripted, its token counts and price too.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import night_story
import story
from svg import DARK, LIGHT, Scheme, draw

from luxe_testkit import Command, ScriptedModel, Workspace
from luxe_testkit.terminal import Terminal

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[2] / "docs" / "images"
WIDE, SMALL = (124, 43), (80, 24)


@contextmanager
def luxe(
    *arguments: str, size: tuple[int, int], scheme: Scheme = DARK, chosen: bool = True, commit: bool = False
) -> Iterator[tuple[Terminal, ScriptedModel, Command]]:
    with TemporaryDirectory() as folder, ScriptedModel() as model:
        home = Path(folder).resolve()
        workspace = Workspace(home / "wordcount", home)
        workspace.path.mkdir()
        workspace.git("init", "--quiet")
        for name, content in story.FILES.items():
            workspace.write(name, content)
        workspace.write(".gitignore", "__pycache__/\n")
        if commit:
            workspace.git("config", "user.name", "Luxe")
            workspace.git("config", "user.email", "luxe@example.com")
            workspace.commit({"pytest.ini": "[pytest]\nconsole_output_style = classic\n"})
        workspace.models(
            default_model="lab/qwen3-coder" if chosen else None,
            providers={"lab": {"base_url": f"{model.url}/v1"}},
            models={"lab/qwen3-coder": {"context_window": 131_000, "cost": {"input": 0.3, "output": 1.2}}},
        )
        model.routes["/v1/models"] = {"data": [{"id": "qwen3-coder"}]}
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=f"{Path(sys.executable).parent}:{os.defpath}", LANG="C.UTF-8")
        os.environ.update(LUXE_NO_DISCOVERY="1", LUXE_NO_LANGUAGE_SERVERS="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        paper = "/".join(scheme.paper[at : at + 2] for at in (1, 3, 5))
        command = Command(workspace)
        with Terminal(command, *arguments, size=size, background=paper) as terminal:
            terminal.wait("shift+tab")
            yield terminal, model, command


def shoot(terminal: Terminal, awaited: str, name: str, scheme: Scheme = DARK) -> None:
    terminal.wait(awaited)
    terminal.settle(1)
    (FOLDER / f"{name}.svg").write_text(draw(terminal.screen, scheme), "utf-8")


def shoot_the_loop() -> None:
    with luxe(size=(132, 38), commit=True) as (terminal, model, command):
        crew = model.reply = night_story.Crew()
        command.workspace.commit({"PLAN.md": night_story.PLAN})
        try:
            terminal.type("/loop --jobs 4\r")
            for question in ("Use these as the gate?", "Start the loop?"):
                terminal.wait(question)
                terminal.settle(1)
                terminal.type("1\r")
            terminal.wait(lambda: crew.waiting == 3, 300)
            shoot(terminal, "2 of 6 done", "loop")
            crew.go_on.set()
            terminal.wait("■ paused", 300)
            with Terminal(command, size=(110, 27)) as next_morning:
                shoot(next_morning, "Needs attention", "morning")
        finally:
            crew.go_on.set()
            command("loop", "stop")


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    shoot_the_loop()
    with luxe(size=WIDE) as (terminal, model, _):
        model.script(*story.BUILD)
        terminal.type("Empty files report one line. Fix it, and cover it with a test.\r")
        shoot(terminal, "Both tests pass", "app")
    with luxe("--plan", size=(124, 30)) as (terminal, model, _):
        model.script(*story.PLAN)
        terminal.type("Plan a --top flag that lists the most common words.\r")
        terminal.wait("Type your own answer")
        terminal.settle(1)
        terminal.type("1")
        shoot(terminal, "How should ties", "question")
        terminal.type("\r")
        shoot(terminal, "Build it here", "plan-ready")
    with luxe("--mode", "approve", size=SMALL, scheme=LIGHT) as (terminal, model, _):
        model.script(story.FIX)
        terminal.type("Empty files report one line. Fix it.\r")
        shoot(terminal, "Allow once", "approval", LIGHT)
    with luxe(size=SMALL, chosen=False) as (terminal, model, _):
        terminal.type("What does this project do?\r")
        shoot(terminal, "PROVIDER/ID", "first-run")


if __name__ == "__main__":
    main()
