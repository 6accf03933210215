"""The names that code uses and nothing defines: those that a change took away, and those that the tests wait for."""

import re
from difflib import get_close_matches
from pathlib import PurePath

from .suite import is_test_file
from .trail import Step, Trail

_DEFINITION = r"\b(?:def|class|function|func|fn|struct|const)\s+(\w+)|\b([A-Z][A-Z\d_]+)\s*="
_NAME = r"\b[A-Za-z_]\w*"
_NOT_FOUND = r"""(?x)
    (?: module\ '[\w.]+'\ has\ no\ attribute\ ' | cannot\ import\ name\ '  # Python
      | does\ not\ provide\ an\ export\ named\ '                          # Node
      | undefined:\ (?!\w+\.)                                             # Go
    ) (\w+)
"""
_LIKENESS_OF_A_TYPO = 0.85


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
    """The files that still hold what the model has replaced in another."""
    return _files_with_old_name(trail) or _files_with_old_value(trail)


def _files_with_old_value(trail: Trail) -> list[str]:
    """For a change "from OLD to NEW" that it has begun: the untouched files that the task names and that hold OLD."""
    values = re.findall(r"""(?i)\bfrom ["'`]?([^\s"'`]{3,})["'`]? to \S""", trail.prompt)
    old_texts = [str(change.call.arguments.get("old_string", "")) for change in trail.changes]
    replaced = [value for value in values if any(value in text for text in old_texts)]
    untouched = trail.known - {trail.file_of(change.call) for change in trail.changes}
    named = [file for file in sorted(untouched) if PurePath(file).name in trail.prompt]
    return [file for file in named if any(value in trail.text_of(file) for value in replaced)]


def _files_with_old_name(trail: Trail) -> list[str]:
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


def missing_names(trail: Trail) -> list[str]:
    """The names that the last run of the tests could not find, and that the code does not hold, even misspelt."""
    tested = trail.last("test")
    code = "\n".join(trail.text_of(file) for file in trail.known if not is_test_file(file))
    if not tested or not code or trail.is_renaming:
        return []
    not_found = set(re.findall(_NOT_FOUND, tested.result.text))
    present = _names(code)
    return sorted(name for name in not_found if not get_close_matches(name, present, cutoff=_LIKENESS_OF_A_TYPO))


def is_named_in_task(name: str, trail: Trail) -> bool:
    return name in _names(trail.prompt)


def defined_names(code: str) -> set[str]:
    """The functions, classes and constants that some code defines."""
    return {keyword_name or constant for keyword_name, constant in re.findall(_DEFINITION, code)}


def _names(text: str) -> set[str]:
    return set(re.findall(_NAME, text))
