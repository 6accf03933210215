"""Showing what an undo would do. Every file is listed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from luxe_core import LuxeError, plural, printable

from ..journal import Edit, is_file_edit
from ..keeping.repository import Role
from ..keeping.versions import Version, as_file
from .undo import Undo

_OUTDATED = "it has changed again since, and git ignores it or keeps it for itself"


def preview(undo: Undo, *, force: bool = False) -> str:
    """The list to show. With `force`, it is already settled that the conflicts are overwritten."""
    clean = {name: edit for name, edit in undo.clean_edits.items() if is_file_edit(edit)}
    in_git = {name: edit for name, edit in clean.items() if undo.repositories.find(name)}
    in_project = [name for name in clean if name not in in_git]
    by_commands = {name for step in undo.steps if not step.is_undo for name in step.edits.keys() - set(step.by_tools)}
    sections = {
        "Redo:" if undo.is_redo else "Undo:": list(dict.fromkeys(step.title for step in undo.steps)),
        "Files:": [_line(name, clean[name]) for name in in_project if name not in by_commands],
        "Files that changed during a command (one that you saved just then is among them):": [
            _line(name, clean[name]) for name in in_project if name in by_commands
        ],
        "Git:": list(_git_lines(undo, in_git)),
        **(_forced_sections(undo) if force else _unforced_sections(undo)),
        "Cannot be restored:": _with_reasons(undo.lost),
    }
    return undo.store.app.mask("\n".join(line for heading in sections for line in _section(heading, sections[heading])))


def _forced_sections(undo: Undo) -> dict[str, list[str]]:
    overwritten = _files_among(undo, undo.conflicts | undo.outdated)
    return {
        "Conflicts, whose later changes go too:": [_line(name, undo.edits[name]) for name in overwritten],
        "Left alone:": _with_reasons(undo.left_alone),
    }


def _unforced_sections(undo: Undo) -> dict[str, list[str]]:
    def warning(name: str) -> str:
        would_be_deleted = not undo.is_redo and _verb(undo.edits[name]) == "delete"
        return " (overwriting the conflicts deletes it)" if would_be_deleted else ""

    outdated = {name: _OUTDATED + warning(name) for name in undo.outdated}
    return {
        "Conflicts, changed again since:": [name + warning(name) for name in _files_among(undo, undo.conflicts)],
        "Left alone:": _with_reasons(undo.left_alone | outdated),
    }


def _files_among(undo: Undo, names: set[str]) -> list[str]:
    return sorted(name for name in names if is_file_edit(undo.edits[name]))


def _with_reasons(reasons: dict[str, str]) -> list[str]:
    return [f"{name}: {reason}" for name, reason in sorted(reasons.items())]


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
