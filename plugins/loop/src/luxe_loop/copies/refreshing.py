"""Bringing a kept worktree what a person has added to their checkout since, such as a key in `.env` or a library."""

import os
from pathlib import Path

from luxe_core import git, in_thread, read_json, write_json

from .furnishing import Copy
from .ignored import is_cargo_target, is_environment
from .mirror import survey

_VERSION = 1


def note_what_was_brought(copy: Copy, places: dict[Path, Path]) -> None:
    """Record how each original and its copy stand, to tell later which of the two has changed."""
    stood = read_json(_record(copy)).get("places", {})
    for source, place in places.items():
        copied = None if is_environment(source) else survey(str(place)).fingerprint
        stood[str(place)] = {"original": survey(str(source)).fingerprint, "copy": copied}
    write_json(_record(copy), {"version": _VERSION, "places": stood})


async def refresh(copy: Copy) -> bool:
    """Returns whether anything was brought."""
    outdated = await in_thread(lambda: _outdated(copy))
    places = {source: place for source, place in outdated.items() if await _stays_out_of_commits(copy, source, place)}
    if places:
        await in_thread(lambda: copy.bring_now(places))
        await in_thread(lambda: note_what_was_brought(copy, places))
    return bool(places)


def _outdated(copy: Copy) -> dict[Path, Path]:
    """What has changed on both sides stays, as it may be work. An environment is none: it can be installed again."""
    stood = read_json(_record(copy)).get("places", {})
    outdated = {}
    for source, place in copy.places.items():
        before = stood.get(str(place), {})
        if is_cargo_target(source) or before.get("original") == survey(str(source)).fingerprint:
            continue
        if not os.path.lexists(place) or is_environment(source) or before.get("copy") == survey(str(place)).fingerprint:
            outdated[source] = place
        else:
            copy.app.warn(f"{source} has changed, and so has its copy {place}, which is left as it is.")
    return outdated


async def _stays_out_of_commits(copy: Copy, source: Path, place: Path) -> bool:
    if is_environment(source):
        return True  # it gets a .gitignore of its own
    name = f"{place.relative_to(copy.root)}{'/' if source.is_dir() and not source.is_symlink() else ''}"
    if await git(copy.root, "check-ignore", "--", name, ok=(0, 1, 128)):
        return True
    copy.app.warn(f"The worktree lacks your {name}, since the run's branch does not ignore it.")
    return False


def _record(copy: Copy) -> Path:
    return copy.home / "brought.json"
