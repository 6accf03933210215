"""A test's own lines, found by its name and their indentation. They are for showing, and for tripwires."""

import difflib
import re

from luxe_core import printable
from luxe_core.runners import Outcome

from .work import Work

_SHOWN_LINES = 12
_LINE_WIDTH = 200
_MOST_COMPARED_LINES = 2_000
_MOST_SUCCESSORS = 200
_WORD = re.compile(r"\w+|\S")
_DECORATION = ("@", "#[")


def function_name(test: Outcome) -> str:
    """The name without parameters or subtests, which is what stands in the file."""
    if test.file.endswith(".go"):
        return test.name.partition("::")[0]
    return test.name.partition("[")[0] if test.file.endswith(".py") else test.name


def own_name(test: Outcome) -> str:
    """The name without its classes or groups, which a test keeps when it moves."""
    return test.name.rpartition("::")[2]


def lines_of(test: Outcome, text: str) -> str:
    """Empty if the test is not written out, as when a loop or a macro makes it."""
    *owners, name = function_name(test).split("::")
    if not name or name not in text:
        return ""
    start = 0
    if owners and (owner := _declaration(owners[-1]).search(text)):
        start = owner.start()
    if not (found := _declaration(name).search(text, start)):
        return ""
    line_start = text.rfind("\n", 0, found.start()) + 1
    below = _block(text, line_start)
    return _decorators(text, line_start, _indent(below)) + below


def _declaration(name: str) -> re.Pattern[str]:
    escaped = re.escape(name)
    return re.compile(rf"\b(?:def|class|fn|func|mod|void|fun) +{escaped}\b|\(\s*[\"'`]{escaped}[\"'`]")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _block(text: str, start: int) -> str:
    """A line, with those below it that are indented further or close its brackets."""
    depth = _indent(text[start : start + 200])
    block = re.compile(rf".*\n?(?:(?:[ \t]*|[ \t]{{{depth + 1},}}.*|[ \t]{{{depth}}}[)\]}}].*)(?:\n|\Z))*")
    found = block.match(text, start)
    return found[0].rstrip() if found else ""


def _decorators(text: str, end: int, depth: int) -> str:
    """The lines above a function that hold its parameters and marks."""
    lines, kept = text[max(0, end - 20_000) : end].splitlines(keepends=True), 0
    for count, line in enumerate(reversed(lines), 1):
        if _indent(line) == depth and line.lstrip().startswith(_DECORATION):
            kept = count
        elif line.strip() and _indent(line) <= depth and not line.lstrip().startswith((")", "]")):
            break
    return "".join(lines[len(lines) - kept :])


def examples(text: str) -> list[str]:
    """The lines of a file's doctests, in Python or in Rust."""
    python = re.findall(r"(?m)^[ \t]*>>>.*(?:\n[ \t]*(?!\"\"\"|''')\S.*)*", text)
    rust = re.findall(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```", text)
    return [line.strip() for block in python + rust for line in block.splitlines()]


def is_doctest(test: Outcome) -> bool:
    names_a_module = test.file.endswith(".py") and "." in function_name(test)
    return test.name.endswith("(doctest)") or names_a_module


def is_edited(test: Outcome, work: Work) -> bool:
    """Whether the test's own lines differ, layout aside."""
    if test.file not in work.changed:
        return False
    old, new = work.old.text(test.file), work.new.text(test.file)
    if is_doctest(test):
        return not set(examples(old)) <= set(examples(new))
    return "".join(lines_of(test, old).split()) != "".join(lines_of(test, new).split())


def difference(old: str, new: str) -> str:
    """The lines that differ, ready to go below a sentence."""
    before, after = ([line.strip() for line in text.splitlines() if line.strip()] for text in (old, new))
    if len(before) + len(after) > _MOST_COMPARED_LINES:  # difflib can take quadratic time
        gone, come = set(before) - set(after), set(after) - set(before)
        lines = [*(f"-{line}" for line in before if line in gone), *(f"+{line}" for line in after if line in come)]
    else:
        lines = [line for line in list(difflib.unified_diff(before, after, n=0))[2:] if not line.startswith("@@")]
    shown = [f"{line[0]} {printable(line[1:_LINE_WIDTH])}" for line in lines[:_SHOWN_LINES]]
    if len(lines) > _SHOWN_LINES:
        shown.append(f"({len(lines) - _SHOWN_LINES} more lines)")
    return "".join(f"\n  {line}" for line in shown)


def change_to(test: Outcome, work: Work, others: list[str]) -> str:
    """What differs in the test itself, or else in its file, or else in the first of the `others`."""
    old, new = work.old.text(test.file), work.new.text(test.file)
    if test.file in work.changed:
        was = lines_of(test, old)
        return difference(was, lines_of(test, new) or _successor(was, work)) or difference(old, new)
    return change_in(others, work)


def _successor(lines: str, work: Work) -> str:
    """The lines of the new test that is most like these, as after a rename or a move, if one is."""
    known = {(test.file, function_name(test)) for run in work.before.values() for test in run.outcomes}
    now = {(test.file, function_name(test)): test for run in work.now.values() for test in run.outcomes}
    arrived = [test for function, test in now.items() if function not in known][:_MOST_SUCCESSORS]
    texts = {tuple(_WORD.findall(text)): text for test in arrived if (text := lines_of(test, work.new.text(test.file)))}
    closest = difflib.get_close_matches(tuple(_WORD.findall(lines)), texts, n=1, cutoff=0.7)
    return texts[tuple(closest[0])] if closest else ""


def change_in(paths: list[str], work: Work) -> str:
    return difference(work.old.text(paths[0]), work.new.text(paths[0])) if paths else ""
