"""Working out what a patch would do to the workspace."""

from pathlib import Path

from attrs import evolve

from luxe_core import Call, Effect, Read, ToolError, Write

from .changing import FileChange, change_text, load, load_for_replacing, plan_write
from .hunks import apply_hunks
from .patch_format import Section, parse_patch
from .paths import locate, locate_for_writing, require_room_for_file


def patch_effects(call: Call, patch: str) -> list[Effect]:
    effects: list[Effect] = []
    for section in parse_patch(patch):
        path = _path_of(call, section)
        # A hunk that does not fit quotes the file, so an update reads as well as writes.
        effects += [Read(path), Write(path)] if section.action == "Update" else [Write(path)]
        if section.new_name:
            effects.append(Write(locate_for_writing(call, section.new_name)))
    return list(dict.fromkeys(effects))


def _path_of(call: Call, section: Section) -> Path:
    return (locate if section.action == "Update" else locate_for_writing)(call, section.name)


def plan_patch(call: Call, patch: str) -> list[FileChange]:
    plan = _Plan(call)
    for section in parse_patch(patch):
        plan.add(section)
    changes = [change for change in plan.changes.values() if change.before is not None or change.after is not None]
    # Deletions come last, so that a moved file's text is on the disk at every moment.
    return sorted(changes, key=lambda change: change.after is None)


class _Plan:
    """One change for each file. A section works on the file as the sections before it would leave it."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self.changes: dict[Path, FileChange] = {}

    def add(self, section: Section) -> None:
        name, path = section.name, _path_of(self._call, section)
        if section.action == "Add":
            self._record(plan_write(self._call, name, section.hunks[0].new))
        elif section.action == "Delete":
            self._refuse_link(name)
            before = self._content(path, name) if path in self.changes else load_for_replacing(self._call, path, name)
            self._record(FileChange(name, path, before, None, f"Deleted {name}."))
        else:
            self._update(section, path)

    def _update(self, section: Section, path: Path) -> None:
        name, new_name = section.name, section.new_name
        before = self._content(path, name)
        after = before
        try:
            if section.hunks:
                after = change_text(self._call, name, before, lambda text: apply_hunks(text, section.hunks))
        except ToolError as error:
            raise ToolError(f"The patch was not applied, because of {name}. {error}") from None
        new_path = locate_for_writing(self._call, new_name) if new_name else path
        if new_path == path:
            self._record(FileChange(name, path, before, after, f"Edited {name}."))
            return
        self._refuse_link(name)
        is_taken = self.changes[new_path].after is not None if new_path in self.changes else new_path.exists()
        if is_taken:
            raise ToolError(
                f"The patch was not applied: {new_name} exists. To replace it, delete it first in the patch."
            )
        require_room_for_file(self._call, new_path, new_name)
        source = path if path.exists() else None
        self._record(FileChange(new_name, new_path, None, after, f"Moved {name} to {new_name}.", moved_from=source))
        self._record(FileChange(name, path, before, None, summary=""))

    def _content(self, path: Path, name: str) -> bytes:
        if path not in self.changes:
            return load(path, name)
        content = self.changes[path].after
        if content is None:
            raise ToolError(f"The patch was not applied: it uses {name} after deleting or moving it. Reorder it.")
        return content

    def _record(self, change: FileChange) -> None:
        if earlier := self.changes.get(change.path):
            change = evolve(change, before=earlier.before)
        self.changes[change.path] = change

    def _refuse_link(self, name: str) -> None:
        """Every path is followed to its real file, which is not what deleting or moving a link means."""
        if (self._call.workspace.root / Path(name).expanduser()).is_symlink():
            raise ToolError(f"The patch was not applied: {name} is a symbolic link. Use rm or mv in bash for it.")
