"""Getting a diff ready for a reviewer. Whatever is left out is named."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from luxe_core import App, ConfigError, clip, git

_LOCK_FILE = re.compile(
    r".*\.(lock|lockb|lockfile)|.*[-.]lock\.(json|ya?ml|hcl)|go\.(work\.)?sum|npm-shrinkwrap\.json|Package\.resolved"
)
_HEADER = re.compile(r'diff --git .* "?b/(.*?)"?$', re.M)
_LEAST_SHARE = 300


def _require_repository(app: App) -> None:
    if not (app.workspace / ".git").exists():
        raise ConfigError("A review reads what is uncommitted, and this is not a git repository. Run `git init` first.")


async def fork_point(app: App, ref: str) -> str:
    """The commit at which this branch left `ref`, so that what `ref` has gained since is no part of the review."""
    _require_repository(app)
    top = app.workspace
    commit = await git(top, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}", ok=(0, 1, 128))
    if not commit:
        raise ConfigError(f'--base: there is no branch, tag or commit "{ref}". `git branch --all` lists the branches.')
    shared = await git(top, "merge-base", commit.decode().strip(), "HEAD", ok=(0, 1, 128))
    if not shared:
        raise ConfigError(f"--base: this branch shares no history with {ref}. In a shallow clone, fetch more of it.")
    return shared.decode().strip()


async def working_diff(app: App, start: str | None) -> str:
    """From a commit, or the last one, to the files as they are, new ones included. The repository is left untouched."""
    _require_repository(app)
    top = app.workspace
    places = await git(top, "rev-parse", "--git-path", "index", "--git-path", "objects")
    index, objects = (top / line for line in os.fsdecode(places).splitlines())
    base = await git(top, "rev-parse", "--quiet", "--verify", start or "HEAD", ok=(0, 1))
    base = base or await git(top, "hash-object", "-t", "tree", "--stdin")
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_OBJECT_DIRECTORY": folder}
        Path(folder, "info").mkdir()
        Path(folder, "info/alternates").write_bytes(os.fsencode(objects))
        if index.exists():
            shutil.copy2(index, folder)
        await git(top, "add", "--intent-to-add", "--ignore-errors", ".", env=env, ok=(0, 1))
        form = ("--no-renames", "--src-prefix=a/", "--dst-prefix=b/")
        diff = await git(top, "diff", *form, base.decode().strip(), "--", env=env)
    # Sessions and the journal are left out, even if they are no longer ignored.
    records = tuple(f"{file.path.rstrip('/')}/" for file in app.own_files if file.kind == "records")
    return "".join(text for path, text in _sections(diff.decode(errors="replace")) if not path.startswith(records))


def _sections(diff: str) -> Iterator[tuple[str, str]]:
    """Each file's path and diff."""
    for section in re.split(r"(?m)^(?=diff --git )", diff):
        if header := _HEADER.match(section):
            yield header[1], section


def _summary(path: str, section: str, why: str) -> str:
    added, removed = (len(re.findall(rf"(?m)^{sign}(?!{sign}{sign} )", section)) for sign in (r"\+", "-"))
    return f"[{path}: {added} lines added, {removed} removed; not shown: {why}]\n"


def fitted(diff: str, room: int, may_read: Callable[[str], bool]) -> str:
    """The diff in about `room` characters. Small files stay whole, and the large ones share what is left."""
    sections = []
    for path, section in _sections(diff):
        if _LOCK_FILE.fullmatch(PurePosixPath(path).name):
            section = _summary(path, section, "a lock file, summarised")
        elif not may_read(path):
            section = _summary(path, section, "you may not read it")
        sections.append((path, section))
    shown: dict[int, str] = {}
    for index in sorted(range(len(sections)), key=lambda index: len(sections[index][1])):
        path, section = sections[index]
        if len(section) > (share := room // (len(sections) - len(shown))):
            notice = f"[The diff of {path} is cut, as it is too large. Read the file for the rest.]\n"
            too_little = share < _LEAST_SHARE
            section = _summary(path, section, "cut for room") if too_little else f"{clip(section, share)}\n{notice}"
        shown[index] = section
        room -= len(section)
    return "".join(section for _, section in sorted(shown.items()))
