"""Where a project and its user keep their Markdown for agents."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from luxe_core import App, OtherAgents, SettingsFile

Kind = Literal["skills", "commands", "agents"]
_PROJECT_FOLDERS = (".luxe", ".agents", ".claude", ".codex")


class Place(NamedTuple):
    """A file or a folder. The user's own may be a link to anywhere, and a project's may not."""

    path: Path
    is_users: bool = False


def find_entry(folder: Path, name: str) -> Path | None:
    """The folder's entry with this name, in any letter case. The exact name wins."""
    try:
        found = [entry for entry in os.listdir(folder) if entry.lower() == name.lower()]
    except OSError:
        return None
    return folder / min(found, key=lambda entry: entry != name) if found else None


def folders_down_to(app: App, path: Path) -> Sequence[Path]:
    """From the workspace's top to the path itself. There are none for a path outside the workspace."""
    upwards = [path, *path.parents]
    return upwards[upwards.index(app.workspace) :: -1] if app.workspace in upwards else []


def starting_folders(app: App) -> Sequence[Path]:
    """From the workspace's top to the folder that Luxe was started in, or just the top if that is elsewhere."""
    return folders_down_to(app, Path.cwd()) or [app.workspace]


def other_agents_settings(app: App) -> list[SettingsFile]:
    return [file for others in app.services(OtherAgents) for file in others.settings()]


def other_agents_homes(app: App) -> list[Path]:
    return [folder for others in app.services(OtherAgents) for folder in others.home_folders().values()]


def may_have_instructions(app: App) -> bool:
    """A quick look for the names that `instruction_files` reads, which spares other starts its import."""
    names: list[str] = []
    for folder in (app.config_dir, *other_agents_homes(app), *starting_folders(app)):
        with suppress(OSError):
            names += os.listdir(folder)
    return any(name.lower().startswith(("agents.", "claude.", ".claude", "rules")) for name in names)


def folders_of(app: App, kind: Kind) -> list[Place]:
    """The folders that exist for one kind of file. Of two files with one name, the earlier folder's is used."""
    return [folder for folder in _candidates(app, kind) if os.path.isdir(folder.path)]


def _candidates(app: App, kind: Kind) -> Iterator[Place]:
    for top in app.shared(_agent_folders):
        yield Place(top.path / kind, top.is_users)
        if kind == "commands" and top.is_users:
            yield Place(top.path / "prompts", is_users=True)  # Codex's name for them


def _agent_folders(app: App) -> list[Place]:
    """The folders such as `.claude` that may hold each kind: the project's, nearest first, and then the user's."""
    home = Path.home()
    users = [app.config_dir, home / ".luxe", home / ".agents", *other_agents_homes(app)]
    nearest_first = reversed(starting_folders(app))
    projects = [folder / name for folder in nearest_first for name in _PROJECT_FOLDERS]
    tops = [*(Place(top) for top in projects if top not in users), *(Place(top, is_users=True) for top in users)]
    # Only Luxe's own folder may first appear in the middle of a session.
    return [top for top in tops if top.path.name == ".luxe" or os.path.isdir(top.path)]
