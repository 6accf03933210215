"""Showing what an undo would do. Every file is listed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from luxe_core import LuxeError, plural, printable

from ..journal import Edit, is_file_edit
from ..keeping.repository import Role
from ..keeping.versions import Version, as_file
from .undo import Undo


def preview(undo: Undo) -> str:
    clean = {name: edit for name, edit in undo.clean_edits.items() if is_file_edit(edit)}
    in_git = {name: edit for name, edit in clean.items() if undo.repositories.find(name)}
    in_project = [name for name in clean if name not in in_git]
    by_commands = {name for step in undo.steps if not step.is_undo for name in step.edits.keys() - set(step.by_tools)}
    outdated = dict.fromkeys(undo.outdated, "it has changed again since, and git ignores it or keeps it for itself")
    sections = {
        "Redo:" if undo.is_redo else "Undo:": list(dict.fromkeys(step.title for step in undo.steps)),
        "Files:": [_line(name, clean[name]) for name in in_project if name not in by_commands],
        "Files that changed during a command (one that you saved just then is among them):": [
            _line(name, clean[name]) for name in in_project if name in by_commands
        ],
        "Git:": list(_git_lines(undo, in_git)),
        "Conflicts, changed again since:": sorted(name for name in undo.conflicts if is_file_edit(undo.edits[name])),
        "Left alone:": [f"{name}: {why}" for name, why in sorted((undo.left_alone | outdated).items())],
        "Cannot be restored:": [f"{name}: {what}" for name, what in sorted(undo.lost.items())],
    }
    return undo.store.app.mask("\n".join(line for heading in sections for line in _section(heading, sections[heading])))


def outcome(undo: Undo, changed: Sequence[str], redo_command: str) -> str:
    """What to say when it is done."""
    files = f"{plural(len(changed), 'file')} changed."
    return f"Redone: {files}" if undo.is_redo else f"Undone: {files} `{redo_command}` takes this back."


def _section(heading: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield heading
        yield from (f"  {printable(line)}".replace("\n", "\\n") for line in lines)


def _line(name: str, edit: Edit) -> str:
    return f"{_verb(edit):8}{name}"


def _verb(edit: Edit) -> str:
    if not as_file(edit.after):
        return "delete"
    return "revert" if as_file(edit.before) else "restore"


def _git_lines(undo: Undo, edits: dict[str, Edit]) -> Iterator[str]:
    """Where HEAD and each branch will stand is spelled out, and objects are only counted."""
    objects: Counter[tuple[str, str]] = Counter()
    for name, edit in edits.items():
        file = undo.repositories.find(name)
        if file and file.role is Role.OBJECT:
            objects[_verb(edit), file.repository] += 1
        elif file and edit.after and (file.part == "HEAD" or file.part.startswith("refs/")):
            yield f"{_line(name, edit)}, to {_target(undo, edit.after)}"
        else:
            yield _line(name, edit)
    for (verb, repository), count in objects.items():
        yield f"{verb:8}{plural(count, 'object file')} in {repository}"


def _target(undo: Undo, version: Version) -> str:
    """The branch or the commit that a ref names."""
    with suppress(LuxeError):
        text = undo.store.load(version.blob).decode(errors="replace").strip()
        return text.removeprefix("ref: ").removeprefix("refs/heads/") if text.startswith("ref: ") else text[:12]
    return "what it was"
