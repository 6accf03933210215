"""Which of the changed files are tests or decide how tests run, and how to part them from the code."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from posixpath import basename, dirname
from typing import Any

import tomli_w
from attrs import Factory, define

from luxe_core.checks import CommandRun

from .scripts import Scripts
from .work import Tree, Work, files_with_tests

_TEST_FOLDER_OR_DATA = re.compile(
    r"""(?x)
      (^|/)(tests?|unit_?tests?|__tests__|__mocks__|__snapshots__|__fixtures__|e2e|testthat)/
    | (^|/)test[-_]?(data|utils?|helpers?|support)(/|\.\w+$) | ^(specs?|t|testing)/
    | (^|/)(fixtures?|goldens?|expected|snapshots)/.*(?<!\.py)(?<!\.[jt]s)(?<!\.rs)(?<!\.go)$
    | (^|[/._-])(expected|golden|approved)\.(txt|json|out|csv|xml|html|ya?ml)$ | \.(snap|ambr|golden|expected)$
    """
)
_TEST_NAME = re.compile(
    r"""(?x)
      (^|/)(tests?([-_][^/]*)?|[^/]*[-_.](tests?|spec|test-d))\.(?!md$|rst$|ya?ml$|txt$)\w+$
    | [a-z](Tests?|IT|Spec)\.(java|kt|scala|cs|swift|php)$ | \.(t|bats)$
    """
)
# Settings that are the runner's alone, and modules that Python would load in a runner's place or ahead of it.
RUNNER_FILE = re.compile(
    r"""(?x)
      (^|/)(conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize\.py|\.config/nextest\.toml|\.proverc|\.rspec)$
    | (^|/)((jest|vitest|karma|ava|playwright)[.-][^/]*|vite\.config\.\w+|setupTests\.\w+|\.mocharc\.\w+)$
    | (^|/)phpunit\.xml
    | ^(src/)?(_?pytest|pluggy|unittest)(\.py$|/) | (^|/)__mocks__/
    """
)
_DATA = re.compile(r"\.(txt|out|log|jsonl?|[ct]sv|xml|html|ya?ml|svg|png|dat|bin)$")
_DOCUMENT = re.compile(r"(?i)\.(md|rst)$|(^|/)(licen[sc]e|readme|\.gitignore|\.gitkeep)$|^\.github/")
# These say what to install, which the old code needs too if the new tests are to run on it.
MANIFEST = re.compile(
    r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini|requirements[^/]*\.txt|package\.json|Cargo\.toml|go\.(mod|sum)|pom\.xml"
    r"|[^/]*\.lockb?|[^/]*-lock\.(json|yaml))$"
)
_RUST_TESTS = re.compile(
    r"(?m)^([ \t]*)#\[(?:cfg\((?:all\()?test\b.*|(?:\w+::)?test)\]\n(?:\1(?:#\[|//).*\n)*"
    r"\1(?:.*[;}]$|.*\n(?:.*\n)*?\1\}$)\n?"
)
_DECLARES_A_TEST = re.compile(r"\bdef test|\b(it|test|describe|expect\w*)[(.<]|@Test")
_NPM_PLACEHOLDER = "no test specified"


@define
class Harness:
    """The changed files that are no part of the code."""

    tests: set[str] = Factory(set)  # tests, and their helpers and data
    settings: set[str] = Factory(set)  # whole files that steer the runner
    scripts: dict[str, set[str]] = Factory(dict)  # the files that a command runs, by the command's title
    # Data outside the tests' folders, with the test files that name it. It may be what they expect, or the product.
    named_data: dict[str, set[str]] = Factory(dict)
    # Files that are partly code and partly tests or settings:
    with_old_tests: dict[str, str] = Factory(dict)
    with_old_code: dict[str, str] = Factory(dict)
    existed: bool = False  # whether there were tests, or a script to run them, before the work

    @property
    def whole_files(self) -> set[str]:
        return (self.tests | self.settings).union(*self.scripts.values()) - self.with_old_tests.keys()

    @property
    def files(self) -> set[str]:
        return self.whole_files | self.with_old_tests.keys()

    def code(self, work: Work) -> list[str]:
        """The other changed files."""
        whole = self.whole_files | self.named_data.keys()
        return [path for path in work.changed if path not in whole and not MANIFEST.search(path)]


def is_document(path: str) -> bool:
    return bool(_DOCUMENT.search(path))


async def find_harness(work: Work) -> Harness:
    harness = Harness()
    with_tests = files_with_tests(*work.before.values(), *work.now.values())
    for path in work.changed:
        if RUNNER_FILE.search(path):
            harness.settings.add(path)
        elif basename(path) in _SETTINGS_WITHIN:
            continue
        elif _is_test_file(path, work, with_tests):
            harness.tests.add(path)
        elif path.endswith(".rs"):
            _part_rust(path, work, harness)
        elif path in with_tests and _holds_only_tests(path, work):
            harness.tests.add(path)
    had_scripts = False
    for title, run in work.now.items():
        old, new = await _scripts(run, work.old), await _scripts(run, work.new)
        old = {key: text for key, text in old.items() if _NPM_PLACEHOLDER not in text}
        had_scripts |= bool(old)
        differing = {file for file, part in old.keys() | new.keys() if old.get((file, part)) != new.get((file, part))}
        before = work.before.get(title)
        if not old and before and before.status != "pass" and not (before.ran or before.other_errors):
            differing = set()  # the command could not work until its script was written
        harness.scripts[title] = differing & work.changed.keys()
        _keep_old_package_scripts(old, differing, work, harness)
    for path in work.changed:
        if (put_back := _SETTINGS_WITHIN.get(basename(path))) and path in work.new.texts:
            text = harness.with_old_tests.get(path, work.new.text(path))
            if (spliced := _attempt(put_back, work.old.text(path), text)) is not None:
                harness.with_old_tests[path] = spliced
    harness.named_data = await _named_data(harness.code(work), with_tests, work)
    ran_before = any(run.outcomes or run.ran for run in work.before.values())
    old_files = [] if ran_before else await work.old.snapshots.files(work.old.snapshot)
    harness.existed = had_scripts or ran_before or any(map(_looks_like_a_test, old_files))
    return harness


async def _named_data(paths: list[str], test_files: set[str], work: Work) -> dict[str, set[str]]:
    data = [path for path in paths if _DATA.search(path) and not is_document(path)]
    if data:
        await work.new.fetch(test_files)
    readers = {path: {file for file in test_files if _names(work.new.text(file), path)} for path in data}
    return {path: files for path, files in readers.items() if files}


def _names(text: str, path: str) -> bool:
    """Whether a string in the text ends in the file's name."""
    name = basename(path)
    return name in text and bool(re.search(rf"[\"'`/]{re.escape(name)}[\"'`]", text))


def _looks_like_a_test(path: str) -> bool:
    return bool(_TEST_FOLDER_OR_DATA.search(path) or _TEST_NAME.search(path))


def _is_test_file(path: str, work: Work, with_tests: set[str]) -> bool:
    """A name alone does not decide: `test_runner.py` is code if it declares no test and none runs beside it."""
    if _TEST_FOLDER_OR_DATA.search(path):
        return not basename(path).lower().startswith("readme")
    if not _TEST_NAME.search(path):
        return False
    if not with_tests - {""} or dirname(path) in map(dirname, with_tests) or path.endswith((".go", ".rs")):
        return True
    return bool(_DECLARES_A_TEST.search(work.old.text(path) + work.new.text(path)))


def _holds_only_tests(path: str, work: Work) -> bool:
    """Of a file that has outcomes but is not named like a test. In Python it may be code with doctests."""
    return not path.endswith(".py") and "import.meta.vitest" not in work.old.text(path) + work.new.text(path)


async def _scripts(command: CommandRun, tree: Tree) -> dict[tuple[str, str], str]:
    """Each pass may name more files, so it is repeated until it has them all."""
    asked: set[str] = set()

    def read(path: str) -> str | None:
        asked.add(path)
        return tree.texts.get(path)

    while True:
        scripts = Scripts(read)
        scripts.follow(command.argv, command.cwd)
        if not await tree.fetch(asked):
            return scripts.found


def rust_tests(text: str) -> str:
    return "".join(block[0] for block in _RUST_TESTS.finditer(text))


def rust_code(text: str) -> str:
    return _RUST_TESTS.sub("", text)


def _part_rust(path: str, work: Work, harness: Harness) -> None:
    """Rust keeps unit tests in the code's own file. They are found by rustfmt's layout."""
    old, new = work.old.text(path), work.new.text(path)
    if old and new and rust_tests(old) != rust_tests(new):
        harness.with_old_tests[path] = _with_tests_of(new, old)
        harness.with_old_code[path] = _with_tests_of(old, new)


def _with_tests_of(code: str, other: str) -> str:
    """Only blocks at the top level change places. An indented one belongs to what is around it."""
    kept = _RUST_TESTS.sub(lambda block: block[0] if block[1] else "", code)
    return "\n".join([kept, *(block[0] for block in _RUST_TESTS.finditer(other) if not block[1])])


def _keep_old_package_scripts(
    old: Mapping[tuple[str, str], str], differing: set[str], work: Work, harness: Harness
) -> None:
    """Only the scripts that the command reaches are put back, as the new code may need the rest of package.json."""
    for path in differing & work.changed.keys():
        if basename(path) != "package.json":
            continue
        try:
            manifest = json.loads(harness.with_old_tests.get(path, work.new.text(path)))
            old_scripts = json.loads(work.old.text(path))["scripts"]
        except (ValueError, KeyError):
            continue
        reached = [part for file, part in old if file == path]
        hooks = {f"{when}{name}" for name in reached for when in ("pre", "post")}
        scripts = {name: text for name, text in manifest.get("scripts", {}).items() if name not in hooks}
        manifest["scripts"] = scripts | {name: old_scripts[name] for name in reached if name in old_scripts}
        harness.with_old_tests[path] = json.dumps(manifest, indent=2)


# Each of these gives the new text with the old one's settings for tests, or None if those are the same.


def _package_json(old: str, new: str) -> str | None:
    tables = _with_old_keys(json.loads(old or "{}"), json.loads(new), [["jest"], ["mocha"], ["ava"], ["vitest"]])
    return None if tables is None else json.dumps(tables, indent=2)


def _pyproject(old: str, new: str) -> str | None:
    keys = [["tool", "pytest"], ["project", "entry-points", "pytest11"]]
    tables = _with_old_keys(tomllib.loads(old), tomllib.loads(new), keys)
    return None if tables is None else tomli_w.dumps(tables)


def _ini(old: str, new: str) -> str | None:
    section = re.compile(r"(?m)^\[(?:tool:)?pytest\].*\n?(?:(?!\[).*\n?)*")
    before, after = ("".join(section.findall(text)) for text in (old, new))
    return None if before.split() == after.split() else f"{section.sub('', new)}\n{before}"


_SETTINGS_WITHIN = {"package.json": _package_json, "pyproject.toml": _pyproject, "setup.cfg": _ini, "tox.ini": _ini}


def _attempt(put_back: Callable[[str, str], str | None], old: str, new: str) -> str | None:
    try:
        return put_back(old, new)
    except (ValueError, AttributeError):  # the runner itself refuses such a file
        return None


def _with_old_keys(old: dict[str, Any], new: dict[str, Any], keys: list[list[str]]) -> dict[str, Any] | None:
    differs = False
    for *parents, key in keys:
        source, target = old, new
        for parent in parents:
            target = target.setdefault(parent, {}) if parent in source else target.get(parent, {})
            source = source.get(parent, {})
        if source.get(key) != target.get(key):
            differs = True
            target.pop(key, None)
            target.update({key: source[key]} if key in source else {})
    return new if differs else None
