"""Files that tests need although they are no source, so that a commit without them would fail elsewhere."""

import os
import re
from collections.abc import Collection
from pathlib import Path

_SNAPSHOT = re.compile(r"(^|/)__snapshots__/|\.snap(shot)?$")
_IN_FIXTURES = re.compile(r"(^|/)(_*fixtures?_*|test[-_]?data|tests?/(data|resources))/")
_NAMED_LIKE_A_TEST = re.compile(r"(?i)(?<![a-z])(conftest|test|spec)s?(?![a-z])")
_PROSE_OR_IGNORE_FILE = re.compile(r"\.(md|rst|\w*ignore)$")
_LARGEST_SEARCHED = 1_000_000


def is_snapshot(path: str) -> bool:
    """Whether a file holds what a snapshot test expects. A runner writes it on the test's first run."""
    return bool(_SNAPSHOT.search(path))


def is_named_like_a_test(path: str) -> bool:
    return bool(_NAMED_LIKE_A_TEST.search(path))


def is_in_fixtures(path: str) -> bool:
    return is_snapshot(path) or bool(_IN_FIXTURES.search(path))


def named_by(root: Path, files: Collection[str], paths: Collection[str]) -> set[str]:
    """Those of `paths` whose file's name is a quoted string, or ends one, in the code of `files`."""
    if not paths:
        return set()
    strings: set[bytes] = set()
    for file in (root / name for name in files if not _PROSE_OR_IGNORE_FILE.search(name)):
        if file.is_file() and file.stat().st_size <= _LARGEST_SEARCHED:
            strings.update(re.findall(rb"""(?<=["'`/])[^"'`/\n]+(?=["'`])""", file.read_bytes()))
    return {path for path in paths if os.fsencode(Path(path).name) in strings}
