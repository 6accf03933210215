"""A task of the evaluation: the files that the agent starts with, what it is asked, and how the result is checked."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import cattrs
import click
from attrs import Factory, frozen

_SCRIPT_TIMEOUT_SECS = 120


@frozen
class Task:
    """One TOML file. docs/evaluation.md describes each key."""

    name: str
    check: str
    prompt: str = ""
    plan: str = ""
    gate: tuple[str, ...] = ()
    files: dict[str, str] = Factory(dict)
    copy: Path | None = None
    unchanged: tuple[str, ...] = ()
    solution: str = ""

    def __attrs_post_init__(self) -> None:
        if bool(self.prompt) == bool(self.plan):
            raise ValueError("a task needs either a prompt or a plan")
        if self.copy and not self.copy.is_dir():
            raise ValueError(f"there is no folder {self.copy} to copy")
        for name in self.files:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise ValueError(f"{name} is outside the task's folder")

    def set_up(self, folder: Path) -> None:
        """Make `folder` a git repository whose one commit holds the task's files."""
        folder.mkdir(parents=True)
        if self.copy:
            shutil.copytree(self.copy, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
        for name, text in (self.files | ({"PLAN.md": self.plan} if self.plan else {})).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        git = ["git", "-c", "user.name=Luxe", "-c", "user.email=luxe@example.com", "-c", "commit.gpgsign=false"]
        for arguments in ("init -q -b main", "add -A", "commit -q --no-verify --allow-empty -m Start"):
            subprocess.run([*git, *arguments.split()], cwd=folder, check=True)

    def fault(self, folder: Path, answer: str) -> str | None:
        """Why the files in `folder` and the agent's last reply are no solution, or None if they are one."""
        for name in self.unchanged:
            if not (folder / name).is_file() or (folder / name).read_bytes() != self._original(name):
                return f"{name} was changed"
        try:
            checked = run_script(self.check, folder, answer)
        except subprocess.TimeoutExpired:
            return "the check timed out"
        return "the check failed" if checked.returncode else None

    def _original(self, name: str) -> bytes:
        if self.copy and name not in self.files:
            return (self.copy / name).read_bytes()
        return self.files[name].encode()


def environment() -> dict[str, str]:
    """This process's variables, with its own Python first on the path so that tasks can count on `python`."""
    return os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        # Python would take a cached module for current after an edit of equal length within the same second.
        "PYTHONDONTWRITEBYTECODE": "1",
    }


def run_script(script: str, folder: Path, answer: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=environment() | {"ANSWER": answer},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_SCRIPT_TIMEOUT_SECS,
    )


def load_tasks(path: Path) -> list[Task]:
    """The task in a file, or those directly in a folder."""
    files = sorted(path.glob("*.toml")) if path.is_dir() else [path]
    if not files:
        raise click.UsageError(f"{path} holds no task. Name a folder of .toml files, or one such file.")
    return [_load_task(file) for file in files]


def _load_task(file: Path) -> Task:
    try:
        keys = tomllib.loads(file.read_text(encoding="utf-8-sig")) | {"name": file.stem}
        if "copy" in keys:
            keys["copy"] = file.parent / keys["copy"]
        task = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False).structure(keys, Task)
    except KeyError as error:
        raise click.UsageError(f"{file} needs the key {error}.") from None
    except (ValueError, TypeError, cattrs.ForbiddenExtraKeysError) as error:
        raise click.UsageError(f"{file} is not a task: {error}") from None
    for name in task.unchanged:
        if name not in task.files and not (task.copy and (task.copy / name).is_file()):
            raise click.UsageError(f"{file} lists {name} as unchanged, but has no such file.")
    return task
