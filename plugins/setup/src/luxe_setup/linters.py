"""Finding a project's lint and type commands. Only those that change no file are of use as a gate."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from luxe_core import App, PackageManagers


class Candidate(NamedTuple):
    """A command that could check each phase."""

    purpose: str  # "Tests", "Lint", "Types", or "Check" for one that a person has named
    argv: list[str]


# The usual names of a package.json's scripts and a Makefile's targets.
_TASK_NAMES = {
    "Lint": ("lint:check", "lint-check", "lint"),
    "Types": ("typecheck", "type-check", "check-types", "check:types", "test:types", "types", "tsc"),
}
_REWRITES_OR_WAITS = re.compile(
    r"--(?:fix|write|watch|apply)\b|[:-]fix\b| -w\b|\b(?:fmt|format|black|isort|pre-commit)\b"
)
_PYTHON_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")


def find_linters(app: App) -> list[Candidate]:
    """One lint and one type command for each language, and the Makefile's only where those give none."""
    root, managers = app.workspace, app.service(PackageManagers)
    script_runner = managers.for_javascript(root) if managers else "npm"
    found: list[Candidate] = []
    for candidates in (_for_python(root), _for_javascript(root, script_runner), _for_other_languages(root)):
        found += _first_of_each_purpose(candidates)
    covered = {candidate.purpose for candidate in found}
    return found + [target for target in _first_of_each_purpose(_for_make(root)) if target.purpose not in covered]


def make_test(root: Path) -> list[Candidate]:
    """For a project whose tests no plugin knows."""
    return [Candidate("Tests", ["make", "test"])] if _recipe(root, "test") is not None else []


def _first_of_each_purpose(candidates: Iterator[Candidate]) -> list[Candidate]:
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(candidate.purpose, candidate)
    return list(first.values())


def _for_python(root: Path) -> Iterator[Candidate]:
    def is_set_up(tool: str, *own_files: str) -> bool:
        section = rf"(?m)^\[(?:tool\.)?{tool}[].]"
        return _has(root, *own_files) or any(re.search(section, _text(root / name)) for name in _PYTHON_SETTINGS)

    if is_set_up("ruff", "ruff.toml", ".ruff.toml"):
        yield Candidate("Lint", [*_python_tool(root, "ruff"), "check", "--no-fix"])
    if is_set_up("flake8", ".flake8"):
        yield Candidate("Lint", [*_python_tool(root, "flake8"), "--extend-exclude=.venv,venv"])
    if is_set_up("mypy", "mypy.ini", ".mypy.ini"):
        yield Candidate("Types", [*_python_tool(root, "mypy"), *_what_mypy_checks(root)])
    if is_set_up("pyright", "pyrightconfig.json"):
        yield Candidate("Types", _python_tool(root, "pyright"))


def _python_tool(root: Path, name: str) -> list[str]:
    for environment in (".venv", "venv"):
        if _has(root, f"{environment}/bin/{name}"):
            return [f"{environment}/bin/{name}"]
    if _has(root, "poetry.lock") and shutil.which("poetry"):
        return ["poetry", "run", name]
    return [name]


def _what_mypy_checks(root: Path) -> list[str]:
    """Nothing, where its own settings name the files."""
    names_its_files = r"(?m)^\[(?:tool\.)?mypy\]\s*\n(?:(?!\[).*\n)*?(?:files|packages|modules)\s*="
    if any(re.search(names_its_files, _text(root / name)) for name in ("mypy.ini", ".mypy.ini", *_PYTHON_SETTINGS)):
        return []
    return ["src" if _has(root, "src") else "."]


def _for_javascript(root: Path, script_runner: str) -> Iterator[Candidate]:
    scripts: dict[str, str] = {}
    with suppress(ValueError, AttributeError, TypeError):  # a broken package.json has no scripts
        scripts = dict(json.loads(_text(root / "package.json")).get("scripts", {}))
    for purpose, names in _TASK_NAMES.items():
        for name in names:
            if name in scripts and not _REWRITES_OR_WAITS.search(str(scripts[name])):
                yield Candidate(purpose, [script_runner, "run", name])
    if _has(root, "node_modules/.bin/eslint") and (any(root.glob("eslint.config.*")) or any(root.glob(".eslintrc*"))):
        yield Candidate("Lint", ["node_modules/.bin/eslint", "."])
    if _has(root, "node_modules/.bin/tsc") and _has(root, "tsconfig.json"):
        yield Candidate("Types", ["node_modules/.bin/tsc", "--noEmit"])


def _for_other_languages(root: Path) -> Iterator[Candidate]:
    if _has(root, "Cargo.toml") and shutil.which("cargo-clippy"):
        yield Candidate("Lint", ["cargo", "clippy", "--workspace", "--all-targets", "--", "-D", "warnings"])
    if _has(root, "go.mod"):
        yield Candidate("Lint", ["go", "vet", "./..."])
    if _has(root, ".rubocop.yml"):
        yield Candidate("Lint", ["bundle", "exec", "rubocop"])


def _for_make(root: Path) -> Iterator[Candidate]:
    for purpose, names in _TASK_NAMES.items():
        for name in names:
            recipe = _recipe(root, name)
            if recipe is not None and not _REWRITES_OR_WAITS.search(recipe):
                yield Candidate(purpose, ["make", name])


def _recipe(root: Path, target: str) -> str | None:
    """What a Makefile's target depends on and runs."""
    rule = re.search(rf"(?m)^{re.escape(target)} *:(?!=)(.*\n?(?:\t.*\n?)*)", _text(root / "Makefile"))
    return rule[1] if rule else None


def _has(root: Path, *names: str) -> bool:
    return any((root / name).exists() for name in names)


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""
