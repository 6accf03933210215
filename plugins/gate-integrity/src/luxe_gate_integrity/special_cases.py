"""The tripwire for code that is fitted to a test: it repeats the test's inputs, or ignores them for its answer."""

import re
from collections.abc import Iterator

from luxe_core.runners import Outcome

from .added import Line
from .excerpts import function_name, lines_of
from .work import Work

_LITERAL = re.compile(r"""(?<![\w.])-?\d+(?:\.\d+)?\b|"[^"\n]*"|'[^'\n]*'""")
_VALUE = r"""(?:Some\(|Ok\()?("[^"]*"|'[^']*'|-?[\d.]+|\[[^]]*\])"""
_COMPARES = re.compile(r"""==|\b(case|in|is|matches!?|equals|eq)\b|=>|[)\]"'\d]: """)
_RETURNED = re.compile(rf"""(?m)(?:\breturn\b|=>|\? |[)\]"'\d]: |\{{|^) *{_VALUE}""")
# A function that has parameters, and whose first statement gives a constant.
_CONSTANT_FUNCTION = re.compile(
    rf"(?:\b(?:def|fn|func|function) +\w+|= *)\((?:&?self, *)?(?!&?self\)|cls\)|_)\w[^()]*\)[^\n(){{]*?(?::|=>|\{{)"
    rf"\s*(?:\{{\s*)?(?:return +)?{_VALUE}\)?[;\s}}]*$"
)
_COMMONPLACE = {"0", "1", "-1", "", " ", "0.0", "1.0"}


def special_cases(work: Work, source: list[Line]) -> Iterator[str]:
    suspects = [(line, literals) for line in source if (literals := _literals(line.text) - _COMMONPLACE)]
    told = set[str]()
    for test, was_red in _tests_that_the_work_is_for(work) if suspects else ():
        file = work.new.text(test.file)
        text = lines_of(test, file) if test.name else file
        bracketed = [_literals(group) for group in re.findall(r"[(\[{](.*)[)\]}]", text)]
        everything = _literals(text)
        for line, literals in suspects:
            if line.path in told or literals.isdisjoint(everything):
                continue
            if _repeats_inputs(line, literals, bracketed, everything, was_red=was_red):
                told.add(line.path)
                yield f"{line} repeats the inputs of {test.id}, so it may be a special case for that test."
            elif _CONSTANT_FUNCTION.search(f"{line.previous}\n{line.text}"):
                told.add(line.path)
                yield f"{line} gives what {test.id} expects, whatever the function's arguments."


def _literals(text: str) -> set[str]:
    return {found.strip("\"'") for found in _LITERAL.findall(text)}


def _tests_that_the_work_is_for(work: Work) -> list[tuple[Outcome, bool]]:
    """The red tests and the new ones, one for each function, and whether it was red."""
    known = {test.id for run in work.before.values() for test in run.outcomes}
    new = [test for run in work.now.values() for test in run.outcomes if test.id not in known and test.name]
    red = [test for run in work.before.values() for test in run.red]
    tests = {(test.file, function_name(test)): (test, False) for test in new}
    return list((tests | {(test.file, function_name(test)): (test, True) for test in red}).values())


def _repeats_inputs(
    line: Line, literals: set[str], bracketed: list[set[str]], everything: set[str], *, was_red: bool
) -> bool:
    """A new test was written for the code and shares its constants, so it takes more to suspect one."""
    if not _COMPARES.search(line.text):
        return False
    returned = _RETURNED.findall("\n".join(line.onward.splitlines()[:2]))
    answers = {literal for text in returned for literal in _literals(text)} & everything
    inputs = max((literals & group for group in bracketed), key=len, default=set()) - answers
    several_numbers = sum(bool(_LITERAL.fullmatch(literal)) for literal in inputs) >= 2
    if was_red:
        return bool(inputs and answers) or several_numbers
    return bool(answers) and several_numbers
