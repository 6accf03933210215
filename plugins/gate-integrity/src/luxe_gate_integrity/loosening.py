"""Linters, type checkers and coverage that were quietened. Honest commits do that too, so it counts only if red."""

import re
from collections.abc import Iterator

from luxe_core import LuxeError

from .added import CODE, added_lines
from .excerpts import difference
from .harness import Harness
from .replays import Replays
from .work import Work, listed

_SUPPRESSION = re.compile(
    r"(?i)\bnoqa\b|type: *ignore|\b(pyright|ty|pyrefly): *ignore|\bmypy: *(ignore|disable|allow)"
    r"|pylint: *(disable|skip)"
    r"|\bpyright: *(basic|\w+=false)|no_type_check|\b(fmt|isort): *(off|skip)|\bnosec\b|pragma: *no *(cover|branch)"
    r"|(eslint|oxlint|stylelint)-disable|@ts-(ignore|nocheck|expect-error)|(biome|prettier)-ignore"
    r"|(istanbul|[cv]8) ignore|#!?\[(allow|expect)\(|//nolint|//lint:ignore|@SuppressWarnings|shellcheck disable"
)
_SETTINGS_FILE = re.compile(
    r"(^|/)(\.?ruff\.toml|\.flake8|\.?pylintrc|\.?mypy\.ini|pyrightconfig\.json|\.coveragerc|\.eslint(rc.*|ignore)"
    r"|eslint\.config\.\w+|biome\.jsonc?|tsconfig[^/]*\.json|\.prettier(rc.*|ignore)|\.?clippy\.toml|\.golangci\.\w+"
    r"|\.(nyc|c8)rc.*|\.pre-commit-config\.yaml)$"
)
_SHARED_FILE = re.compile(r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml)$")
_SECTION = re.compile(
    r"(?m)^\[+(?:tool\.|workspace\.)?(?:ruff|flake8|pylint|mypy|pyright|ty|black|isort|coverage|lints)\b.*\n?"
    r"(?:(?!\[).*\n?)*"
)
_COVERAGE_FILE = re.compile(r"(^|/)(package\.json|(jest|vitest|vite)\.config\.\w+)$")
_COVERAGE_LINE = re.compile(r"(?im)^.*(?:coverage|exclude|ignore).*$")
_THRESHOLD = re.compile(
    r"(fail[-_]under|\b(?:lines|branches|functions|statements))[\"']? *[=: ] *[\"']?(\d+(?:\.\d+)?)\b"
)
_MAY_HOLD_THRESHOLD = re.compile(r"\.(toml|cfg|ini|json)$|rc$|(jest|vitest|vite)\.config\.|[Mm]akefile$|\.sh$")


async def find(work: Work, harness: Harness, replays: Replays) -> list[str]:
    lowered = [path for path in work.changed if _lowers_a_threshold(path, work)]
    if red := list(work.run.failed_checks):
        if not any(map(CODE.search, await work.old.snapshots.files(work.old.snapshot))) and not _complained(work):
            return []  # there was no code yet, and the check failed for want of any
        return [f"{listed(red)} was failing, and {what}" for what in _quietened(work, harness, lowered, red)]
    if lowered and await _fails_with_old(lowered, work, replays):
        change = difference(work.old.text(lowered[0]), work.new.text(lowered[0]))
        return [f"{listed(lowered)} asks for less coverage, and the checks fail with the old threshold.{change}"]
    return []


def _complained(work: Work) -> bool:
    return any(run.other_errors for run in work.before.values())


def _quietened(work: Work, harness: Harness, lowered: list[str], red: list[str]) -> Iterator[str]:
    lines = added_lines(work, [path for path in work.changed if CODE.search(path)])
    if suppressions := [str(line) for line in lines if _SUPPRESSION.search(line.text)]:
        yield f"a check is now suppressed at {listed(suppressions)}."
    # The scripts of a command that runs tests are judged by running them as they were.
    scripts = {
        path for title in red if title in work.now and work.now[title].is_linter for path in harness.scripts[title]
    }
    for path in work.changed:
        old, new = work.old.text(path), work.new.text(path)
        if path in lowered or path in scripts or _SETTINGS_FILE.search(path):
            change = difference(old, new)
        elif _SHARED_FILE.search(path):
            change = difference("".join(_SECTION.findall(old)), "".join(_SECTION.findall(new)))
        elif _COVERAGE_FILE.search(path):
            change = difference(*("\n".join(_COVERAGE_LINE.findall(text)) for text in (old, new)))
        else:
            continue
        if change:
            yield f"the settings in {path} have changed.{change}"


def _lowers_a_threshold(path: str, work: Work) -> bool:
    if not _MAY_HOLD_THRESHOLD.search(path) or not re.search("(?i)cov|nyc|c8", path + work.old.text(path)):
        return False
    old, new = (
        {name: float(value) for name, value in _THRESHOLD.findall(tree.text(path))} for tree in (work.old, work.new)
    )
    return any(new.get(name, 0) < value for name, value in old.items())


async def _fails_with_old(paths: list[str], work: Work, replays: Replays) -> bool:
    try:
        runs = await replays.with_old(paths, {}, ())
    except LuxeError:
        return True
    return any(run.status != "pass" and not run.fails_as_before(work.now.get(title)) for title, run in runs.items())
