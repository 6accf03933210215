"""Finds which runner a project uses, and the command that runs it with the project's own tools.

Each function takes the project's folder, then a path in it and a test name, either of which may
be empty.
"""

import json
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from luxe_core import Json

PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements*.txt", "Pipfile")
PYTHON_TESTS = (
    "test*.py",
    "*_test.py",
    "test*/**/test*.py",
    "test*/**/*_test.py",
    "*/test*.py",
    "*/tests/test*.py",
    "src/*/tests/test*.py",
)
SAMPLED_TESTS = 20
PYTHON_LAUNCHERS = {
    ".venv/bin/python": [".venv/bin/python"],
    "venv/bin/python": ["venv/bin/python"],
    "uv.lock": ["uv", "run", "python"],
    "poetry.lock": ["poetry", "run", "python"],
    "pdm.lock": ["pdm", "run", "python"],
    "Pipfile.lock": ["pipenv", "run", "python"],
}
NODE_LAUNCHERS = {
    "pnpm-lock.yaml": ["pnpm", "exec"],
    "yarn.lock": ["yarn", "run"],
    "bun.lock": ["bun", "run"],
    "bun.lockb": ["bun", "run"],
}


class LockFiles:
    """The `PackageManagers` service."""

    def for_javascript(self, project: Path) -> str:
        launcher = _launcher(project, NODE_LAUNCHERS)
        return launcher[0] if launcher else "npm"


def pytest(project: Path, path: str, name: str) -> list[str] | None:
    named = any((project / file).exists() for file in PYTEST_FILES) or any(
        "pytest" in _text(file) for pattern in PYTHON_MANIFESTS for file in project.glob(pattern)
    )
    if not named and not any(
        re.search(r"(?m)^(async )?def test|^class Test\w*:|\bpytest\b", _text(file)) for file in _python_tests(project)
    ):
        return None
    options = [*_option("-k", name.replace("::", " and ")), *filter(None, [path])]
    return [*_python(project), "-m", "pytest", "-q", "--tb=short", *options]


def unittest(project: Path, path: str, name: str) -> list[str] | None:
    file = next((file for file in _python_tests(project) if "unittest" in _text(file)), None)
    if file is None or pytest(project, path, name):  # pytest runs these tests too
        return None
    top = file.relative_to(project).parts[0]
    # Discovery enters only packages, so a plain folder of tests has to be named.
    if not path and (project / top).is_dir() and not (project / top / "__init__.py").exists():
        path = top
    where = [path] if path.endswith(".py") else ["discover", *_option("-s", path)]
    return [*_python(project), "-m", "unittest", *where, *_option("-k", name.replace("::", "."))]


def jest(project: Path, path: str, name: str) -> list[str] | None:
    return _node(project, ["jest", "--ci"], path, name)


def vitest(project: Path, path: str, name: str) -> list[str] | None:
    return _node(project, ["vitest", "run"], path, name)


def npm(project: Path, path: str, name: str) -> list[str] | None:
    """Any other `test` script. It runs whole, since there is no telling what options it takes."""
    script = _manifest(project).get("scripts", {}).get("test", "")
    if not script or re.search("no test specified|watch", script) or jest(project, "", "") or vitest(project, "", ""):
        return None
    return _test_script(project)


def cargo(project: Path, path: str, name: str) -> list[str] | None:
    if not (project / "Cargo.toml").exists():
        return None
    nextest = (project / ".config/nextest.toml").exists() and shutil.which("cargo-nextest")
    command = ["cargo", *(["nextest", "run"] if nextest else ["test"]), "--no-fail-fast"]
    file = Path(path)
    if file.parent.name == "tests" and file.suffix == ".rs":
        command += ["--test", file.stem]
    elif file.suffix == ".rs" and file.stem not in ("lib", "main"):
        name = name or (file.parent.name if file.stem == "mod" else file.stem)
    return [*command, "--workspace", *filter(None, [name])]


def go(project: Path, path: str, name: str) -> list[str] | None:
    if not (project / "go.mod").exists():
        return None
    packages = f"./{Path(path).parent}" if path.endswith(".go") else f"./{Path(path) / '...'}"
    return ["go", "test", "-v", *_option("-run", name.replace("::", "/")), packages]


def _python(project: Path) -> list[str]:
    return _launcher(project, PYTHON_LAUNCHERS) or ["python3"]


def _python_tests(project: Path) -> Iterator[Path]:
    return islice((file for each in PYTHON_TESTS for file in project.glob(each)), SAMPLED_TESTS)


def _manifest(project: Path) -> Json:
    try:
        return dict(json.loads(_text(project / "package.json")))
    except (TypeError, ValueError):
        return {}


def _test_script(project: Path) -> list[str]:
    launcher = _launcher(project, NODE_LAUNCHERS)
    return [launcher[0], "run", "test"] if launcher else ["npm", "test"]


def _node(project: Path, program: list[str], path: str, name: str) -> list[str] | None:
    if not (project / "package.json").exists():
        return None
    manifest = _manifest(project)
    script = manifest.get("scripts", {}).get("test", "")
    if re.search(r"\b(jest|vitest)\b", script) and program[0] not in script:
        return None
    installed = {**manifest.get("dependencies", {}), **manifest.get("devDependencies", {})}
    options = [*filter(None, [path]), *_option("-t", re.escape(name.replace("::", " ")))]
    launcher = _launcher(project, NODE_LAUNCHERS)
    if re.search(rf"\b{program[0]}\b", script) and not re.search(r"[&|;]|watch", script):
        # The script may carry flags or variables that the tests need.
        manager = _test_script(project) if launcher else [*_test_script(project), "--"]
        return [*manager, "--ci" if program[0] == "jest" else "--run", *options]
    if program[0] in installed or any(project.glob(f"{program[0]}.config.*")):
        return [*(launcher or ["npx", "--no", "--"]), *program, *_flags_in(script, program), *options]
    return None


def _flags_in(script: str, program: list[str]) -> list[str]:
    """What the runner is given in a script of several steps, such as `lint && vitest run --typecheck --coverage`."""
    steps = [step.split() for step in script.split("&&") if step.split()[:1] == program[:1]]
    if len(steps) != 1 or re.search(r"""[&|;<>$"'*]|watch""", " ".join(steps[0])):
        return []
    # A threshold would fail each run of a few tests.
    words = re.sub(r"--coverage\S*( [^-\s]\S*)?", "", " ".join(steps[0])).split()
    return [word for word in words if word not in program]


def _launcher(project: Path, launchers: dict[str, list[str]]) -> list[str] | None:
    return next((argv for marker, argv in launchers.items() if (project / marker).exists()), None)


def _option(flag: str, value: str) -> list[str]:
    return [flag, value] if value else []


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace")
    except OSError:  # such as an editor's lock, which is a link to nowhere
        return ""
