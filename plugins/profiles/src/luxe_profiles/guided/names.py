"""What code uses and nothing defines: names and values that a change took away, and names that the tests wait for."""

import re
from difflib import get_close_matches
from pathlib import PurePath

from .suite import is_test_file
from .trail import Step, Trail

_DEFINITION = r"\b(?:def|class|function|func|fn|struct|const)\s+(\w+)|\b([A-Z][A-Z\d_]+)\s*="
_NOT_FOUND = r"""(?x)
    (?: module\ '[\w.]+'\ has\ no\ attribute\ ' | cannot\ import\ name\ '  # Python
      | does\ not\ provide\ an\ export\ named\ '                          # Node
      | undefined:\ (?!\w+\.)                                             # Go
    ) (\w+)
"""
_LIKENESS_OF_A_TYPO = 0.85
_VALUE = r"\w[\w.-]+\w"


def _removed_names(change: Step) -> list[str]:
    """The names whose definitions a change removed."""
    before, after = map("\n".join, change.changed_lines())
    return sorted(defined_names(before) - defined_names(after))


def _replaced_words(change: Step, trail: Trail) -> set[str]:
    """The prompt's names and values that a change took out of a file, while it put in others of the prompt's."""
    before, after = (_words(side) & _words(trail.prompt) for side in map("\n".join, change.changed_lines()))
    return before - _words(trail.text_of(trail.file_of(change.call))) if after - before else set()


def files_left_behind(trail: Trail) -> list[str]:
    """The files that still hold what the model has replaced in another."""
    return _files_with_old_name(trail) or _files_with_old_value(trail)


def _files_with_old_value(trail: Trail) -> list[str]:
    """The untouched files that hold a replaced word, if the task names them or the word is defined in them."""
    replaced = set().union(*(_replaced_words(change, trail) for change in trail.changes))
    untouched = trail.known - {trail.file_of(change.call) for change in trail.changes}
    left = []
    for file in sorted(untouched):
        text, is_named = trail.text_of(file), PurePath(file).stem in names_in(trail.prompt)
        if replaced & (_words(text) if is_named else defined_names(text)):
            left.append(file)
    return left


def _files_with_old_name(trail: Trail) -> list[str]:
    """The files in which the search after the last change found a name that a change has removed.

    A name that is defined in another place has only moved, so its uses still work.
    """
    later = trail.since_last_change
    if not trail.changes or not later or later[0].call.name != "grep":
        return []
    matches = re.findall(r"(?m)^(.+?):\d+:(.*)", later[0].result.text)
    names = all_removed_names(trail) - defined_names("\n".join(line for _, line in matches))
    return sorted({file for file, line in matches if names & names_in(line)})


def missing_names(trail: Trail) -> list[str]:
    """What the last run of the tests could not find: a name that the code lacks, or a module that the task names."""
    tested = trail.last("test")
    if not tested:
        return []
    modules = re.findall(r"No module named '(?:\w+\.)*(\w+)'", tested.result.text)
    files = {f"{module}.py" for module in modules if f"{module}.py" in trail.prompt}
    present = names_in("\n".join(trail.text_of(file) for file in trail.known if _is_code(file)))
    names = set(re.findall(_NOT_FOUND, tested.result.text))
    return sorted(files | {name for name in names if not get_close_matches(name, present, cutoff=_LIKENESS_OF_A_TYPO)})


def _is_code(file: str) -> bool:
    return not is_test_file(file) and not file.endswith(".md")


def all_removed_names(trail: Trail) -> set[str]:
    return {name for change in trail.changes for name in _removed_names(change)}


def defined_names(code: str) -> set[str]:
    """The functions, classes and constants that some code defines."""
    return {keyword_name or constant for keyword_name, constant in re.findall(_DEFINITION, code)}


def first_defined_name(code: str) -> str | None:
    found = re.search(_DEFINITION, code)
    return found[1] or found[2] if found else None


def names_in(text: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*", text))


def _words(text: str) -> set[str]:
    return names_in(text) | set(re.findall(_VALUE, text))
