"""A throwaway project with a home folder of its own, and the real command run in it."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Workspace:
    """A test's project folder and home folder, with helpers to fill them."""

    path: Path
    home: Path

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name: str) -> str:
        return (self.path / name).read_bytes().decode()

    def git(self, *arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True, text=True).stdout

    def commit(self, files: Mapping[str, str | bytes] | None = None, message: str = "Start") -> None:
        """Write these files, and commit everything."""
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    @property
    def config_dir(self) -> Path:
        return self.home / ".config" / "luxe"

    def config(self, **blocks: Any) -> None:
        """Add to the user's config.json."""
        _merge_into(self.config_dir / "config.json", blocks)

    def project_config(self, **blocks: Any) -> None:
        """Add to the project's .luxe/config.json."""
        _merge_into(self.path / ".luxe" / "config.json", blocks)

    def models(self, **blocks: Any) -> None:
        """Add to models.json."""
        _merge_into(self.config_dir / "models.json", blocks)


def _merge_into(path: Path, blocks: Mapping[str, Any]) -> None:
    """Add to a JSON file. A block that is there already keeps the keys that are not given."""
    data = json.loads(path.read_text()) if path.exists() else {}
    for name, block in blocks.items():
        data[name] = {**data.get(name, {}), **block} if isinstance(block, dict) else block
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data, indent=2))


@dataclass
class Command:
    """Runs `luxe` in the workspace, with text for input and output. `env` adds to the environment."""

    workspace: Workspace
    started: list["subprocess.Popen[str]"] = field(default_factory=list)

    def start(self, *arguments: str, env: Mapping[str, str] | None = None, **options: Any) -> "subprocess.Popen[str]":
        """Start the command and leave it running. `options` go to `subprocess.Popen`."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "luxe_core", *arguments],
            env={**os.environ, **(env or {})},
            text=True,
            **{"cwd": self.workspace.path, **defaults, **options},
        )
        self.started.append(process)
        return process

    def __call__(
        self, *arguments: str, input: str = "", env: Mapping[str, str] | None = None, **options: Any
    ) -> "subprocess.CompletedProcess[str]":
        """Run the command to its end. A traceback on its standard error fails the test."""
        process = self.start(*arguments, env=env, stdin=subprocess.PIPE, **options)
        stdout, stderr = process.communicate(input, timeout=150)
        assert "Traceback (most recent call last)" not in (stderr or ""), stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def wait_until(condition: Callable[[], T], seconds: float = 60) -> T:
    """Wait until a function returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.01)
    return value


def is_running(pid: int) -> bool:
    """False for a process that has ended, even if nothing has collected it yet."""
    done = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    state = done.stdout.strip()
    is_zombie = state.startswith("Z")
    return bool(state) and not is_zombie
