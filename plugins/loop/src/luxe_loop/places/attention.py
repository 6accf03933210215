"""Sentences for the morning, about files that a phase has lost or that its commit lacks."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath

from luxe_core import some_of
from luxe_core.checks import AuthoredChange

_MOST_NAMED = 8
# A commit that lacks one of these may not build. Other ignored files are taken for what a program put out.
_SOURCE_SUFFIX = re.compile(
    r"\.(pyi?|[cm]?jsx?|tsx?|vue|svelte|s?css|rs|go|java|kt|scala|swift|cc?|h|[ch]pp|cs|rb|php|p[lm]|lua|exs?|dart|zig"
    r"|sh|sql|proto|json|ya?ml|toml|ini|cfg|md)$"
)
_PASSING_SUFFIXES = frozenset({".log", ".tmp", ".pid", ".pyc", ".lock", ".tsbuildinfo", ".egg-info", ".cache"})


def name_files(paths: Collection[str]) -> str:
    return some_of(sorted(paths), _MOST_NAMED)


def matters(change: AuthoredChange) -> bool:
    """Whether a change to an ignored file could be of interest."""
    return not is_passing(change.path) and (change.status != "added" or bool(_SOURCE_SUFFIX.search(change.path)))


def is_source(path: str) -> bool:
    """Whether a file is code or settings, which a test's outcome may depend on."""
    return bool(_SOURCE_SUFFIX.search(path)) and not path.endswith(".md")


def is_passing(name: str) -> bool:
    """Whether a file is such as a log, which a program writes as it runs."""
    path = PurePosixPath(name)
    return any(part.suffix in _PASSING_SUFFIXES for part in (path, *path.parents))


def ignored_sources(ignored: Sequence[AuthoredChange], data: Collection[str]) -> dict[str, str]:
    """The source files and the `data` that the agent wrote where git does not look, each with that reason."""
    written = (change.path for change in ignored if change.status != "deleted")
    return {path: "git ignores them" for path in written if path in data or _SOURCE_SUFFIX.search(path)}


def about_left_out(reasons: Mapping[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for path, reason in reasons.items():
        by_reason.setdefault(reason, []).append(path)
    return [f"The commit lacks these files, as {reason}: {name_files(paths)}." for reason, paths in by_reason.items()]


def about_late_changes(paths: Collection[str], kept_in: Path | None) -> str:
    where = f" Their last versions are in {kept_in}." if kept_in else ""
    return (
        "These files changed once the checks had begun, by your hand or a background program's, so the commit may "
        f"lack something that made them pass: {name_files(paths)}.{where}"
    )


def about_late_commits(paths: Collection[str]) -> str:
    names = name_files(paths)
    return f"These files were committed once the checks had begun, so the work was not checked with them: {names}."


def about_discarded(paths: Collection[str]) -> str:
    return (
        f"These files have lost uncommitted work that was there before the phase: {name_files(paths)}. "
        "If it is not in `git stash list`, `luxe undo` can bring it back."
    )


def about_put_back(paths: Collection[str]) -> str:
    return (
        "The agent's changes to these files were taken back while it worked, as by your `git stash`, so the phase "
        f"lacks them: {name_files(paths)}."
    )


def about_borrowed_proof(paths: Collection[str]) -> str:
    return f"The tests that show its work fail without your own changes to these files: {name_files(paths)}."


def about_lost(ignored: Sequence[AuthoredChange]) -> list[str]:
    """git has no copy of an ignored file, so a person would not find the loss there."""
    lost = [change for change in ignored if change.status != "added"]
    sentences = []
    for restorable, remedy in ((True, "`luxe undo` can bring them back"), (False, "Luxe has no copy of them")):
        if paths := [change.path for change in lost if change.restorable == restorable]:
            sentences.append(f"Files that git ignores were deleted or overwritten, and {remedy}: {name_files(paths)}.")
    return sentences
