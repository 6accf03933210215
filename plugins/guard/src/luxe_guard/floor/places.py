"""Where files may be changed."""

import os
import re
from pathlib import Path

from luxe_core import App, temporary_folders
from luxe_guard.paths import inside
from luxe_guard.shell.marks import shown, unresolved
from luxe_guard.shell.model import Touch, Use

# File name patterns that pick nothing out, such as `*` and `.[!.]*`.
MATCHES_ALL = re.compile(r"(\.|\.?\[[^]]*\]|[?*])*\*(\.\*)?")
_STREAMS = re.compile(r"/dev/(null|zero|full|tty|std(in|out|err)|fd/\d+|(tcp|udp)/.*)|/proc/self/fd/\d+")
_REMOVING = {Use.REPLACE, Use.DELETE, Use.DELETE_TREE}


class Places:
    """The folders around one workspace. Its *roots* are those that the agent works in: itself, and any opened ones."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._workspace = str(app.workspace)
        self._luxes_folders = [os.path.realpath(folder) for folder in (app.config_dir, app.state_root)]
        self._temporary = [str(folder) for folder in temporary_folders()]
        self._settings = _settings_paths(app)

    @property
    def _roots(self) -> list[str]:
        return [self._workspace, *map(str, self._app.current_workspace.extra_dirs)]

    @property
    def _other_workspaces(self) -> list[str]:
        return [str(workspace.root) for workspace in self._app.workspaces if str(workspace.root) not in self._roots]

    def holds_a_root(self, path: str) -> bool:
        return any(inside(root, path) for root in self._roots)

    def objection(self, touch: Touch) -> str | None:
        """Why this may not be done, if it may not."""
        if _changes_nothing(touch):
            return None
        return self._objection_to_reach(touch) or self._objection_to_place(touch)

    def _objection_to_reach(self, touch: Touch) -> str | None:
        """Whether it takes too much with it."""
        use, path = touch.use, touch.path
        folder, name = os.path.split(path)
        empties_folder = use in (Use.DELETE, Use.DELETE_TREE) and MATCHES_ALL.fullmatch(name)
        if (use is Use.DELETE_TREE or empties_folder) and unresolved(touch.spelled):
            return (
                "the command deletes a tree whose path is not known beforehand (only a spelled-out path can be checked)"
            )
        for own in self._luxes_folders:
            if inside(path, own) or (use in _REMOVING and inside(own, path)):
                return f"{shown(path)} holds Luxe's own settings or state"
        if use in _REMOVING and self.holds_a_root(path):
            return f"the command removes all of {path}"
        if empties_folder and (self.holds_a_root(folder) or folder in self._temporary):
            return f"the command deletes everything in {folder}"
        return None

    def _objection_to_place(self, touch: Touch) -> str | None:
        path = touch.path
        root = _innermost(path, self._roots)
        other = _innermost(path, self._other_workspaces)
        if len(other) > len(root):
            return f"{shown(path)} belongs to another workspace, {other}"
        if not root:
            advice = "the user can open a folder with --add-dir or sandbox.writable"
            return None if self._is_scratch(touch) else f"{shown(path)} is outside the workspace ({advice})"
        if ".git" in path[len(root) :].lower().split("/"):
            return f"{shown(path)} is git's own, and only git may change it"
        if path.lower() in self._settings and touch.use is not Use.MAKE_FOLDER:
            return f"{path} holds the project's settings for Luxe, which only the user may change"
        return None

    def _is_scratch(self, touch: Touch) -> bool:
        """Whether it is in a temporary folder, and no neighbour of a workspace or a home folder that is there too."""
        temporary = _innermost(os.path.dirname(touch.path), self._temporary)
        if not temporary:
            return False
        climbs_out_of_workspace = inside(self._workspace, temporary) and inside(touch.spelled, self._workspace)
        if climbs_out_of_workspace:
            return False
        top_entry = os.path.join(temporary, touch.path[len(temporary) :].lstrip("/").partition("/")[0])
        checkouts = [self._workspace, str(self._app.current_workspace.main_checkout), *self._other_workspaces]
        precious = [*checkouts, os.path.realpath(Path.home()), *self._luxes_folders]
        return not any(inside(folder, top_entry) for folder in precious)


def _changes_nothing(touch: Touch) -> bool:
    match touch.use:
        case Use.READ:
            return True
        case Use.WRITE:
            return _STREAMS.fullmatch(touch.path) is not None
        case Use.MAKE_FOLDER:
            return os.path.isdir(touch.path)
    return False


def _innermost(path: str, folders: list[str]) -> str:
    """The deepest of the folders that hold a path. Empty if none does."""
    return max((folder for folder in folders if inside(path, folder)), key=len, default="")


def _settings_paths(app: App) -> set[str]:
    """The project's files that configure Luxe, and the hidden folders that hold them, in lower case."""
    files = [Path(own.path) for own in app.own_files if own.kind == "settings"]
    folders = [file.parent for file in files if file.parent.name.startswith(".")]
    paths = [app.workspace / name for name in files + folders]
    return {str(spelling).lower() for path in paths for spelling in (path, os.path.realpath(path))}
