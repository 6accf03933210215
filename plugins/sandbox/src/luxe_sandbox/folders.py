"""The folders that a confined command may write."""

import os
import re
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from luxe_core import temporary_folders
from luxe_sandbox.layout import all_but

# Each program's caches. Only downloads and build products: no `bin`, and no settings.
_CACHES = {
    "python3": "{cache}/pip {home}/.local/share/virtualenv",
    "poetry": "{cache}/pypoetry",
    "conda": "{home}/.conda/pkgs",
    "npm": "{home}/.npm {cache}/node {cache}/node-gyp",
    "yarn": "{home}/.yarn/berry {cache}/yarn",
    "pnpm": "{home}/.local/share/pnpm/store {cache}/pnpm",
    "bun": "{home}/.bun/install/cache",
    "deno": "{cache}/deno",
    "cargo": "{cargo}/registry {cargo}/git",
    "go": "{home}/go/pkg {cache}/go-build",
    "mvn": "{home}/.m2/repository {home}/.m2/wrapper",
    "gradle": "{gradle}/caches {gradle}/daemon {gradle}/native {gradle}/wrapper {gradle}/.tmp",
    "dotnet": "{home}/.nuget/packages",
    "ccache": "{cache}/ccache",
}
_CARGO_LOCKS = (".package-cache", ".package-cache-mutate")
_CACHE_VARIABLES = (
    "PIP_CACHE_DIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "GOCACHE",
    "GOMODCACHE",
    "CARGO_TARGET_DIR",
)
_OWN_CACHE = "luxe-commands"


def temporary() -> list[Path]:
    """The system's folders for temporary files."""
    # macOS keeps each user's temporary folder, T, beside the one for compilers' caches.
    return [one.parent if one.match("/private/var/folders/*/*/T") else one for one in temporary_folders()]


def git_folders(workspace: Path) -> list[Path]:
    """Where a worktree or a submodule keeps its repository.

    A script could rewrite `.git` to name any folder, so that folder must name the workspace too.
    """
    with suppress(OSError, ValueError):
        folder = (workspace / (workspace / ".git").read_text().removeprefix("gitdir:").strip()).resolve()
        if folder.parent.name == "worktrees":
            repository = folder.parent.parent
            named_back = (folder / (folder / "gitdir").read_text().strip()).resolve()
            is_ours = named_back == workspace / ".git" and (repository / "objects").is_dir()
            return [repository] if is_ours else []
        submodules_setting = re.search(r"^\s*worktree = (.*)", (folder / "config").read_text(), re.M)
        if submodules_setting and (folder / submodules_setting[1]).resolve() == workspace:
            return [folder]
    return []


def redirections() -> dict[str, str]:
    """Variables that send programs to a cache of the commands' own."""
    own = _folder("XDG_CACHE_HOME", ".cache") / _OWN_CACHE
    return {
        # uv hard-links every environment to its cache, so commands must not share the user's.
        "UV_CACHE_DIR": str(own / "uv"),
        "UV_TOOL_DIR": str(own / "uv-tools"),
        "SPAWN_WRAP_SHIM_ROOT": str(own),  # nyc before 15 would write in the home folder
    }


def caches() -> list[Path]:
    """The caches of package managers and compilers. Only what exists can be granted, so some are made now."""
    cache, cargo = _folder("XDG_CACHE_HOME", ".cache"), _folder("CARGO_HOME", ".cargo")
    roots = {"home": Path.home(), "cache": cache, "cargo": cargo, "gradle": _folder("GRADLE_USER_HOME", ".gradle")}
    folders = [cache / _OWN_CACHE, *(Path(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name))]
    for folder in folders:
        make_if_possible(folder)
    for program, names in _CACHES.items():
        is_installed = shutil.which(program) is not None
        for name in names.split():
            folders.append(folder := Path(name.format_map(roots)))
            if is_installed:
                make_if_possible(folder)
    locks = [cargo / name for name in _CARGO_LOCKS]
    for lock in locks:
        with suppress(OSError):
            lock.touch(exist_ok=False)
    elsewhere = [folder for folder in folders if not folder.is_relative_to(cache)]
    return [*elsewhere, *_general_caches(cache), *locks]


def _general_caches(cache: Path) -> list[Path]:
    """The folders where any program may keep a cache, without the user's cache of uv if there is one."""
    folders = list(all_but(cache, [cache / "uv", cache / "luxe"])) if (cache / "uv").exists() else [cache]
    if sys.platform == "darwin":
        folders += [Path.home() / "Library/Caches", Path.home() / "Library/pnpm/store"]
    return folders


def make_if_possible(folder: Path) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True)


def _folder(variable: str, default: str) -> Path:
    given = os.environ.get(variable, "")
    return Path(given) if os.path.isabs(given) else Path.home() / default
