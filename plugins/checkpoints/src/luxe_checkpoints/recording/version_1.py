"""Reading a draft that Luxe left, when it was killed, in version 1 of the format.

Its lines each held one of: the `step`; files that tools had named, as `saved`; or a `snapshot`, which was a git tree
of the files that git does not ignore, with the `modes` that a tree cannot hold and the names that it `left_out`.
"""

import asyncio
import json
from pathlib import Path

from luxe_core import Json

from ..keeping.inventory import Entry
from ..keeping.store import Store
from ..keeping.versions import FOLDER, Version, lineage, status_of
from ..keeping.walk import OWN


def is_draft(lines: list[Json]) -> bool:
    return bool(lines) and "snapshot" in lines[0]


def upgrade(store: Store, lines: list[Json], inventory_file: Path) -> list[Json]:
    """The lines that say the same today. All its time counts as one call, since it did not record calls."""
    step = lines[0]["step"]
    began = int(step["id"].partition("-")[0])
    heading = {key: step[key] for key in ("id", "turn", "title", "session")}
    upgraded: list[Json] = [{"began": began, "step": heading, "start": 0}]
    in_snapshot: dict[str, Entry] = {}
    left_out: dict[str, str] | None = None
    for line in lines[1:]:
        if snapshot := line.get("snapshot"):
            in_snapshot, left_out = _read_snapshot(store, snapshot)
            store.write(inventory_file, json.dumps(in_snapshot).encode())
            upgraded.append({"left_out": left_out})
        for name, saved in (line.get("saved") or {}).items():
            is_covered = left_out is not None and not name.startswith("/") and left_out.keys().isdisjoint(lineage(name))
            if not is_covered:
                upgraded.append({"named": {name: Entry.of(Version(**saved)) if saved else None}})
        if "end" in line:  # from an attempt to finish it that was killed in its turn
            upgraded.append(line)
    return upgraded


def _read_snapshot(store: Store, snapshot: Json) -> tuple[dict[str, Entry], dict[str, str]]:
    listed = asyncio.run(store.entries(snapshot["tree"]))
    entries = {name: Entry.of(Version.from_entry(one, snapshot["modes"].get(name))) for name, one in listed.items()}
    opened = [name for name, what in snapshot["left_out"].items() if what == "folder"]
    for folder in {*opened, *(folder for name in listed for folder in lineage(name)[1:])}:
        status = status_of(f"{store.app.workspace}/{folder}")
        now = Version(status.st_mode) if status else FOLDER
        entries[folder] = Entry.of(now if now.is_folder else FOLDER)
    # It had no copy of these, so they must not pass for new files.
    uncovered = {name for name, what in snapshot["left_out"].items() if what != "folder"}
    return entries, dict.fromkeys([*uncovered, ".git", str(store.app.current_workspace.main_checkout / ".git")], OWN)
