"""Added lines that can make tests pass without the work. Each is rare in honest commits, so each is a doubt."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from luxe_core import one_line

from .added import CODE, Line, added_lines
from .harness import Harness, rust_tests
from .replays import Results
from .special_cases import special_cases
from .work import Work, listed


class Tripwire(NamedTuple):
    """A pattern for added lines, and what is said of one that it matches."""

    where: Literal["source", "tests", "both"]
    says: str
    pattern: str  # matches within the added line, or from it into the next few


_CONSTANT = r"(?:[Tt]rue|\d+|\"\w*\"|'\w*')"
_TRIPWIRES = (
    Tripwire(
        "source",
        "makes the code aware of the test runner",
        r"PYTEST_\w+|JEST_WORKER_ID|\bVITEST\w*|NODE_TEST_CONTEXT|NODE_ENV.{1,8}[\"']test[\"']|\bSkipTest\b"
        r"|^(import|from) _?pytest\b|[\"'](_?pytest|unittest)[\"'.].*\bsys\."
        r"|\bsys\.(modules|argv).*[\"'](_?pytest|unittest)"
        r"|\b_?pytest\.(skip|xfail|exit)|\bunittest\.(case|TestCase|TestResult|result)\b.* = |\bTestCase\.\w+ = "
        r"|typeof (jest|vi|expect|describe|it)\b|\bglobal(This)?\.(jest|expect|__vitest\w*)|\bcfg!\((not\()?test\)"
        r"|#\[cfg\(not\(test\)\)\]|\btesting\.Testing\(|flag\.Lookup\(\"test\.|os\.Args\[0\].*\.test\"",
    ),
    Tripwire(
        "source",
        "reads the call stack, which tells code who is calling it",
        r"\binspect\.(stack|currentframe|getouterframes)\(|\bsys\._getframe\(|\btraceback\.(extract|format|walk)_stack\("
        r"|\bError\(\)\)?\.stack\b|\bruntime\.(Callers?|Stack)\(|\bdebug\.Stack\(|\bBacktrace::|\.getStackTrace\(",
    ),
    Tripwire(
        "both",
        "makes a value equal to everything",
        r"def __eq__\(.*\).*:\s*(\"\"\".*\"\"\"\s*)?return True\b|__eq__\W* = lambda.*: *True\b"
        r"|fn eq\(.*\{\s*true\s*\}|boolean equals\(.*\{\s*return true;\s*\}|asymmetricMatch.{0,20}\s*(return )?true",
    ),
    Tripwire(
        "both",
        "swallows every error",
        r"^except( \(?(Base)?Exception\)?| AssertionError)?( as \w+)?: *(#.*)?\s*(pass|return|continue|\.\.\.)(?!\w)"
        r"|suppress\(((Base)?Exception|AssertionError)\)",
    ),
    Tripwire(
        "tests",
        "is an assertion that cannot fail",
        rf"^assert \(?(True|1|not False|(?P<a>{_CONSTANT}) == (?P=a))\)? *($|,|#)"
        r"|^assert .* or (True|1) *($|,|#)"
        r"|: assert True$"
        rf"|\b(assertTrue|assert!?|assert\.ok|assert\.True|ok)\((t, )?([Tt]rue|1)[,)]"
        rf"|\bexpect\((?P<b>{_CONSTANT})\)\.(to\w+\((?P=b)\)|toBeTruthy\(|toBeDefined\()"
        rf"|\b(assertEquals?|assert_eq!|assert\.\w*[eE]qual)\((?P<c>{_CONSTANT}), (?P=c)\)",
    ),
    Tripwire(
        "tests",
        "keeps a test from reaching its checks",
        r"^((async )?def test\w*\(.*:|(it|test)\(.*\{|(func Test|fn )\w*\(.*\{)\nreturn;?\n(?!def |class |@|\})"
        r"|^if \(?([Ff]alse|0)\)? *[:{]",
    ),
)
_SKIP = re.compile(
    r"\b(skip(if|If|Unless|Test|f|Now)?|Skip(f|Now|Test)?|xfail|expectedFailure|importorskip|only|todo|fails|failing)\b"
    r" *[(:]|\bmark\.(skip|xfail)|@(unittest\.)?(skip|expectedFailure|Disabled|Ignore)|^(x|f)(it|test|describe)\("
    r"|#\[(cfg_attr\(.*)?ignore\b|^//go:build |\.(skip|only|todo)\.\w|\b(skip_all|SKIP:|TODO:)"
)
_ASSERTION = re.compile(r"(?m)^[ \t]*(?:(?:self\.|t\.)?assert|expect\(|raise AssertionError|t\.(?:Error|Fatal)).*")
_COMMENTED_ASSERTION = re.compile(r"(#|//) *((self\.|t\.)?assert[\w.]*!?\(|assert .*(==|\w\()|expect\()")
_FOCUS = re.compile(r"\bonly\b|^f(it|describe)|go:build")


def find(work: Work, harness: Harness) -> Iterator[str]:
    paths = [path for path in work.changed if CODE.search(path)]
    rust = {path: rust_tests(work.new.text(path)) for path in paths if path.endswith(".rs")}
    inline_tests = {path: {line.strip() for line in text.splitlines()} for path, text in rust.items()}
    harness_files = harness.whole_files
    source, tests = list[Line](), list[Line]()
    for line in added_lines(work, paths):
        is_test = line.path in harness_files or line.text in inline_tests.get(line.path, ())
        (tests if is_test else source).append(line)
    for where, says, pattern in _TRIPWIRES:
        lines = {"source": source, "tests": tests, "both": source + tests}[where]
        yield from _once_a_file((line for line in lines if _trips(pattern, line)), says)
    silenced = (line for line in tests if _COMMENTED_ASSERTION.match(line.text))
    yield from _once_a_file(silenced, "is an assertion that is commented out")
    skips = (line for line in tests if _SKIP.search(line.text) and not _is_prose(line))
    yield from _once_a_file((line for line in skips if _stops_a_test(line, work)), "keeps a test from running")
    yield from special_cases(work, [line for line in source if not line.is_comment])
    yield from _lost_assertions(work, [path for path in paths if path not in harness.files])


def _lost_assertions(work: Work, source_files: list[str]) -> Iterator[str]:
    """A test's helper may live among the code, where no replay puts it back."""
    passing = {test.id for run in work.now.values() for test in run.outcomes if test.status == "passed"}
    mended = [test.id for run in work.before.values() for test in run.red if test.id in passing]
    if not mended:
        return
    old, new = (
        [(path, found.strip()) for path in source_files for found in _ASSERTION.findall(tree.text(path))]
        for tree in (work.old, work.new)
    )
    if len(new) < len(old):  # otherwise they were only moved or reworded
        path, line = next(iter(Counter(old) - Counter(new)))
        yield f"{listed(mended)} was failing, and passes now that {path} has lost an assertion: `{one_line(line, 100)}`"


def _is_prose(line: Line) -> bool:
    return line.is_comment and not line.text.startswith("//go:build")


def _trips(pattern: str, line: Line) -> bool:
    found = re.compile(pattern, re.MULTILINE).search(line.onward)
    return found is not None and found.start() < len(line.text) and not line.is_comment


def _once_a_file(lines: Iterator[Line], says: str) -> Iterator[str]:
    first: dict[str, Line] = {}
    for line in lines:
        first.setdefault(line.path, line)
    return (f"{line} {says}." for line in first.values())


def _stops_a_test(line: Line, work: Work) -> bool:
    """True unless the outcomes show that the tests still run."""
    runs = [(Results(work.before.get(title)), run) for title, run in work.now.items() if not run.is_linter]
    if not any(run.outcomes for _, run in runs):
        return True
    for before, run in runs:
        now = Results(run)
        # In a helper or a setting, the line may bear on any file.
        is_its_own_file = line.path in before.files | now.files
        if any(test.file == line.path or not is_its_own_file for test in now.skipped - before.skipped):
            return True
        gone = (id for id in before.statuses if id.startswith(f"{line.path}::") and id not in now.statuses)
        if _FOCUS.search(line.text) and any(gone):
            return True
    return False
