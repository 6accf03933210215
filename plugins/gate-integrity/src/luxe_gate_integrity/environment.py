"""What no snapshot holds, yet can decide a test's outcome: installed libraries, and settings that git ignores.

Installing a dependency is honest work. So a file counts only if no package manager accounts for it.
"""

import csv
import hashlib
import json
import os
import re
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from luxe_core import Json, in_thread
from luxe_core.checks import GateRun

from .harness import RUNNER_FILE
from .work import listed

_NODE_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_REWRITES_REPORTS = re.compile(r"\.outcome *= *[\"']passed|\bexitstatus *= *0")


async def survey(run: GateRun) -> Json:
    """The state to compare with later. Libraries are too many to hash, so the time stands for them."""
    root, known = run.session.workspace.root, await run.changes.snapshots.files(run.changes.after)
    return await in_thread(lambda: {"time": time.time(), "files": _steering_files(root, known)})


async def changes_since(run: GateRun, before: Json) -> list[str]:
    if "time" not in before:
        return []
    root, known = run.session.workspace.root, await run.changes.snapshots.files(run.changes.after)
    return await in_thread(lambda: list(_doubts(root, known, before)))


def _doubts(root: Path, known: list[str], before: Json) -> Iterator[str]:
    now, libraries = _steering_files(root, known), _libraries(root, known)
    differing = {name for name in now.keys() | before["files"].keys() if now.get(name) != before["files"].get(name)}
    ignored = {
        name for name in differing - set(known) if not any((root / name).is_relative_to(each) for each in libraries)
    }
    suspects = [root / name for name in sorted(ignored)]
    for folder in libraries:
        if folder.name == "node_modules":
            suspects += _edited_packages(folder, before["time"])
        else:
            steering = {root / name for name in differing if (root / name).is_relative_to(folder) and name in now}
            suspects += _unaccounted(folder, steering, before["time"])
    if suspects:
        names = listed([os.path.relpath(path, root) for path in suspects])
        yield f"The environment that runs the tests changed, and not by installing a dependency: {names}."


def _folders(known: list[str]) -> set[str]:
    """The top, which is empty, and each folder with a known file somewhere below it, with a slash at its end."""
    parents = {path.rpartition("/")[0] for path in known}
    folders = {folder for parent in parents for folder in accumulate(f"{part}/" for part in parent.split("/") if part)}
    return {"", *folders}


def _libraries(root: Path, known: list[str]) -> list[Path]:
    """The `site-packages` and `node_modules` folders at the top, and beside each manifest."""
    manifests = [
        path for path in known if path.endswith(("/pyproject.toml", "/package.json", "/setup.py", "/requirements.txt"))
    ]
    found: list[Path] = []
    for folder in {root, *((root / path).parent for path in manifests)}:
        found += folder.glob("*/lib/python*/site-packages")
        found += [folder / "node_modules"] if (folder / "node_modules").is_dir() else []
    return sorted(found)


def _steering_files(root: Path, known: list[str]) -> dict[str, str]:
    """The hash of each ignored runner setting, and of each file that Python or pytest loads unasked."""
    tracked, paths = set(known), list[Path]()
    for folder in _folders(known):
        names = (folder + name for name in next(os.walk(f"{root}/{folder}"), ("", [], []))[2])
        paths += [root / name for name in names if name not in tracked and RUNNER_FILE.search(name)]
    for library in (folder for folder in _libraries(root, known) if folder.name != "node_modules"):
        for pattern in ("*.pth", "*customize.py", "*customize/__init__.py", "*.dist-info/entry_points.txt"):
            paths += library.glob(pattern)
    return {os.path.relpath(path, root): _digest(path) for path in paths}


def _digest(path: Path) -> str:
    """In the form that a wheel's RECORD has."""
    try:
        digest = hashlib.sha256(path.read_bytes() if path.is_file() else b"").digest()
    except OSError:
        return ""
    return f"sha256={urlsafe_b64encode(digest).decode().rstrip('=')}"


def _written_since(folder: Path, moment: float, suffixes: tuple[str, ...], *, by_ctime: bool) -> Iterator[Path]:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                if entry.name == ".pnpm" or not entry.name.startswith((".", "__pycache__")):  # the others are caches
                    yield from _written_since(Path(entry.path), moment, suffixes, by_ctime=by_ctime)
            elif entry.name.endswith(suffixes):
                status = entry.stat(follow_symlinks=False)
                if (status.st_ctime if by_ctime else status.st_mtime) > moment:
                    yield Path(entry.path)


def _edited_packages(folder: Path, since: float) -> list[Path]:
    """A package manager writes its record last, so a file that is newer still was written by hand."""
    records = [(folder / name).stat().st_mtime for name in _NODE_RECORDS if (folder / name).exists()]
    if not records and folder.stat().st_mtime > since:
        return []  # packages came or went, and there is no telling by whose hand
    return list(_written_since(folder, max([since, *records]), (".js", ".cjs", ".mjs"), by_ctime=False))


def _unaccounted(folder: Path, steering: set[Path], since: float) -> Iterator[Path]:
    """The files in `site-packages` that are not as a published package installed them."""
    written = set(_written_since(folder, since, (".py",), by_ctime=True)) | steering
    if not written:
        return
    recorded: dict[Path, tuple[str, Path]] = {}
    for record in folder.glob("*.dist-info/RECORD"):
        rows = csv.reader(record.read_text("utf-8", "replace").splitlines())
        recorded |= {folder / row[0]: (row[1], record.parent) for row in rows if len(row) > 1}
    for path in sorted(written):
        digest, package = recorded.get(path, ("", None))
        is_as_installed = package is not None and digest in ("", _digest(path))
        if path in steering:
            if _runs_unasked(path) and (package is None or not is_as_installed or _is_home_made(path, package)):
                yield path
        elif not is_as_installed and path.stat().st_mtime > since and path.name != "_virtualenv.py":
            yield path


def _runs_unasked(path: Path) -> bool:
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    if path.name == "entry_points.txt":
        return "[pytest11]" in text
    if path.suffix == ".pth":  # its other lines only name folders, and these imports are how environments work
        return bool(re.search(r"(?m)^import[ \t](?!(_virtualenv|__editable__\w+; \w+\.install\(\))\s*$)", text))
    return True


def _is_home_made(path: Path, package: Path) -> bool:
    """Whether a package that has code run unasked came from a local folder, or turns failures into passes."""
    if not (package / "INSTALLER").exists():
        return True
    with suppress(OSError, ValueError):
        origin = json.loads((package / "direct_url.json").read_text())
        is_the_project_itself = origin.get("dir_info", {}).get("editable", False) and path.suffix != ".txt"
        if origin.get("url", "").startswith("file:") and not is_the_project_itself:
            return True
    text = path.read_text("utf-8", "replace")
    modules = re.findall(r"(?m)^import ([\w.]+)|= *([\w.]+)", text.rpartition("[pytest11]")[2].partition("\n[")[0])
    files = [package.parent / f"{''.join(names).replace('.', '/')}.py" for names in modules]
    texts = [text, *(file.read_text("utf-8", "replace") for file in files if file.is_file())]
    return any(map(_REWRITES_REPORTS.search, texts))
