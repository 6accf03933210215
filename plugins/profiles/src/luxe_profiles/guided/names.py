"""The names that a change took away, which other code may still use."""

import re

from .trail import Step, Trail

_DEFINITION = r"\b(?:def|class|function|func|fn|struct|const)\s+(\w+)|\b([A-Z][A-Z\d_]+)\s*="
_NAME = r"\b[A-Za-z_]\w*"


def removed_names(change: Step, trail: Trail) -> list[str]:
    """Those whose definitions it removed, and in a renaming, those of the prompt that it replaced."""
    lines = change.result.diff.splitlines()
    before = "\n".join(line[1:] for line in lines if line.startswith("-") and not line.startswith("--- "))
    after = "\n".join(line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ "))
    removed = defined_names(before) - defined_names(after)
    if trail.is_renaming:
        removed |= _names(trail.prompt) & (_names(before) - _names(after))
    return sorted(removed)


def files_left_behind(trail: Trail) -> list[str]:
    """The files in which the search after the last change found a name that it removed.

    A name that is defined in another place has only moved, so its uses still work.
    """
    later = trail.since_last_change
    if not trail.changes or not later or later[0].call.name != "grep":
        return []
    matches = re.findall(r"(?m)^(.+?):\d+:(.*)", later[0].result.text)
    names = set(removed_names(trail.changes[-1], trail))
    if not trail.is_renaming:
        names -= defined_names("\n".join(line for _, line in matches))
    return sorted({file for file, line in matches if names & _names(line)})


def defined_names(code: str) -> set[str]:
    """The functions, classes and constants that some code defines."""
    return {keyword_name or constant for keyword_name, constant in re.findall(_DEFINITION, code)}


def _names(text: str) -> set[str]:
    return set(re.findall(_NAME, text))
