"""Seeing that accepted work has been taken away, as by `git reset --hard`, `luxe undo` or a fresh clone.

Only a file that is back exactly as it was before, or before the last turn, counts. Any other change is a person's
further work.
"""

import os
from collections.abc import Callable, Mapping
from hashlib import sha1
from pathlib import Path

from luxe_core import some_of

from .state import Progress, State

_LOST = "Some of its work is gone: "


def content_id(content: bytes) -> str:
    """What git would call this content."""
    return sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def id_of_file(path: Path) -> str:
    """The `content_id` of a file or a link, or nothing if there is none."""
    if path.is_symlink():
        return content_id(os.fsencode(os.readlink(path)))
    return content_id(path.read_bytes()) if path.is_file() else ""


def missing_work(state: State, id_now: Callable[[str], str]) -> dict[int, list[str]]:
    """For each accepted phase, the files that no longer hold its work."""
    accepted = sorted((one for one in state.phases if one.status == "accepted"), key=lambda one: one.accepted_at)
    authors: dict[str, list[Progress]] = {}  # the phases that changed each file, in order
    for phase in accepted:
        for path in phase.contents:
            authors.setdefault(path, []).append(phase)
    missing: dict[int, list[str]] = {}
    for path, phases in authors.items():
        for phase in _undone(path, id_now(path), phases):
            missing.setdefault(phase.number, []).append(path)
    return missing


def _undone(path: str, now: str, phases: list[Progress]) -> list[Progress]:
    """Going back through a file's history to where it was as it is now, the phases that are passed on the way."""
    for index, phase in reversed(list(enumerate(phases))):
        if now == phase.contents[path].after:
            return phases[index + 1 :]
        if now == phase.contents[path].before or now in phase.contents[path].drafts:
            return phases[index:]
    return []


def is_taken_away(phase: Progress, missing: list[str]) -> bool:
    """A person may well drop a file or two. `git reset --hard` puts back all the old ones, and leaves the new."""
    old_files = {path for path, contents in phase.contents.items() if contents.before}
    was_reset = bool(old_files) and old_files.issubset(missing)
    was_redrafted = any(set(phase.contents[path].drafts) - {phase.contents[path].after} for path in missing)
    return was_reset or was_redrafted or 2 * len(missing) >= max(1, len(phase.contents))


def is_a_choice(phase: Progress, missing: list[str], id_now: Callable[[str], str], head: Mapping[str, str]) -> bool:
    """Whether a person has committed some of the phase's work, without the rest. `head` has the committed ids."""
    kept = phase.contents.keys() - set(missing)
    has_committed_some = any(head.get(path, "") != phase.contents[path].before for path in kept)
    return has_committed_some and all(head.get(path, "") == id_now(path) for path in missing)


def reopen_lost_phases(state: State, missing: Mapping[int, list[str]]) -> list[str]:
    """Open the phases whose work is gone, and return a sentence about each."""
    notices = []
    for index, phase in enumerate(state.phases):
        phase.attention = [text for text in phase.attention if not text.startswith(_LOST)]
        if not (paths := missing.get(phase.number)):
            continue
        files = some_of(paths, 3)
        if is_taken_away(phase, paths):
            state.phases[index] = reopened = phase.reopened()
            reopened.reason = f"it was accepted once, but its work in {files} has been taken away"
            reopened.commit, reopened.original_commit, reopened.reclaimed = phase.commit, phase.original_commit, paths
            notices.append(f"Phase {phase.name} is open again: {reopened.reason}.")
        else:
            phase.attention.append(f"{_LOST}{files}.")
            phase.verified = False
    return notices
