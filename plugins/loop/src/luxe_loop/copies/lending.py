"""Lending a worktree the documents that an agent works from, which people often have not committed yet.

They are there before a phase's first snapshot, so they are no part of its commit unless the agent changes them.
"""

import os
import re
import shutil
from collections.abc import Container, Iterable
from pathlib import Path

_INSTRUCTIONS = ("AGENTS*.md", "CLAUDE*.md", ".claude/*.md")
# Under an agent's own folder, such as .luxe, .claude or .kiro.
_GUIDANCE = tuple(f".*/{folder}/**/*" for folder in ("skills", "commands", "rules", "agents", "steering", "memory"))
_NAMED_DOCUMENT = re.compile(r"(?<![\w./-])[\w./-]+\.md\b")


def documents_to_lend(root: Path, plan_file: str, plan_text: str, committed: Container[str]) -> list[str]:
    """The agents' instructions, the Markdown beside a plan that has a folder, and any that the plan names."""
    folder = (root / plan_file).parent if plan_file else root
    paths = [path for pattern in (*_INSTRUCTIONS, *_GUIDANCE) for path in root.glob(pattern)]
    paths += [start / name for name in _NAMED_DOCUMENT.findall(plan_text) for start in (root, folder)]
    if folder != root and folder.is_relative_to(root):
        paths += folder.rglob("*.md")
    files = {path.resolve() for path in paths if os.path.isfile(path)}
    names = (str(file.relative_to(root)) for file in files if file.is_relative_to(root))
    return sorted(name for name in names if name not in committed and ".git" not in Path(name).parts)


def lend(names: Iterable[str], original: Path, copy: Path) -> None:
    """Copy those that the copy lacks."""
    for name in names:
        target = copy / name
        is_free = not os.path.lexists(target) and not any(map(os.path.isfile, target.parents))
        if is_free and target.resolve() == target and (original / name).is_file():  # never through an agent's link
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(original / name, target)
