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


def still_used(names: list[str], found: str, trail: Trail) -> bool:
    """Whether a search for removed names found uses that are now broken. A name that has only moved breaks none."""
    matched_lines = "\n".join(re.findall(r"(?m)^.+?:\d+:(.*)", found))
    used = _names(matched_lines).intersection(names)
    return bool(used if trail.is_renaming else used - defined_names(matched_lines))


def defined_names(code: str) -> set[str]:
    """The functions, classes and constants that some code defines."""
    return {keyword_name or constant for keyword_name, constant in re.findall(_DEFINITION, code)}


def _names(text: str) -> set[str]:
    return set(re.findall(_NAME, text))
