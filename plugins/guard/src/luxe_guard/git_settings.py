"""Git's settings that are dangerous to leave behind, and taking them back."""

import os
import re
import shlex
from pathlib import Path

from luxe_core import git

_NAMES_A_PROGRAM = re.compile(
    r"(alias|filter|include|includeif|credential|pager|hook)\..*"
    r"|core\.(hookspath|fsmonitor|sshcommand|pager|editor|askpass|gitproxy|worktree)"
    r"|.*\.(command|cmd|driver|textconv|external|program|editor|receivepack|uploadpack)"
)
_CAN_FORCE_A_PUSH = re.compile(r"remote\..*\.(push|mirror)")


def acts_later(key: str) -> bool:
    """Whether a setting makes the user's own git commands run a program, or overwrite a remote."""
    return any(pattern.fullmatch(key.lower()) for pattern in (_NAMES_A_PROGRAM, _CAN_FORCE_A_PUSH))


async def take_back(file: Path, earlier_content: bytes) -> list[str]:
    """Undo the dangerous settings that a file has gained. Returns the commands that make them again."""
    earlier, now = await _dangerous(earlier_content), await _dangerous(file.read_bytes())
    commands = []
    for key, values in now.items():
        if set(values) <= set(earlier.get(key, ())):
            continue
        await _config("--file", str(file), "--unset-all", key)
        for value in earlier.get(key, ()):
            await _config("--file", str(file), "--add", key, value)
        for position, value in enumerate(values):
            action = "--add" if position else "--replace-all"
            commands.append(shlex.join(["git", "config", "--file", str(file), action, key, value]))
    return commands


async def _dangerous(content: bytes) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for setting in os.fsdecode(await _config("--file", "-", "--null", "--list", stdin=content)).split("\0"):
        key, _, value = setting.partition("\n")
        if acts_later(key):
            found.setdefault(key, []).append(value)
    return found


async def _config(*arguments: str, stdin: bytes = b"") -> bytes:
    return await git(Path("/"), "config", *arguments, stdin=stdin)  # outside the repository, which may be broken
