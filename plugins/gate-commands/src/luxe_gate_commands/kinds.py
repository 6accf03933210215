"""Telling test runners from other checks, by a command's words and by what it prints."""

import re
import shlex
from collections.abc import Sequence

_LAUNCHER = (
    r"(\S*/)?(python[\d.]*( -[A-Z]+)* -m|(uv|poetry|pdm|pipenv) run( --?\S+)*|npx( --?\S*)*"
    r"|(pnpm|yarn|bun)( exec| run)?) "
)
_RUNNER = re.compile(
    rf"({_LAUNCHER})*(\S*/)?(pytest|unittest|jest|vitest|mocha|node --test|go test|cargo (test|nextest))( |$)"
)
_LINTER = re.compile(
    r"\b(ruff|flake8|pylint|black|isort|mypy|pyright|pyre|ty check|bandit|pre-commit|tsc|eslint|oxlint|biome|prettier"
    r"|stylelint|clippy|rustfmt|cargo check|go vet|gofmt|staticcheck|shellcheck|rubocop|\w*lint|fmt|format"
    r"|type-?check)\b"
)
_MAY_TEST = re.compile(r"\b(\w*test|spec|jest|mocha|prove|build)\b(?![/.])")
_COMPLAINT = re.compile(
    r"""(?mx)
      ^\s*\S+\.\w+[:(]\d+[:,\d)]*:?\ (?:-\ )?(?:error\b|[A-Z]+\d+\b).*  # mypy, pyright, tsc, flake8
    | ^\S+\.go:\d+:\d+:\ .*
    | ^(?:[A-Z]+\d+\ |error(?:\[[\w-]+\])?:\ ).*\n\s*-->\ \S+            # ruff, clippy
    | ^\s+\d+:\d+\s+error\s.*                                           # ESLint
    | ^(?:Would\ reformat|would\ reformat|\[warn\]\ ).*
    | Required\ test\ coverage\ of\ \S+\ not\ reached | Coverage\ failure | does\ not\ meet\ \w*\ ?threshold
    | Vitest\ caught\ \d+\ unhandled
    """
)


def is_plain_runner(argv: Sequence[str]) -> bool:
    """Whether the command is a test runner and nothing else."""
    return bool(_RUNNER.match(shlex.join(argv))) and not any(word.startswith("--cov") for word in argv)


def is_linter(argv: Sequence[str]) -> bool:
    words = " ".join([argv[0].rpartition("/")[2], *argv[1:]])
    return bool(_LINTER.search(words)) and not _MAY_TEST.search(words)


def complaints(output: str) -> list[str]:
    """What linters, type checkers and coverage tools object to."""
    return [match[0].strip() for match in _COMPLAINT.finditer(output)]


def without_places(complaint: str) -> str:
    """So that a complaint is the same one after lines were added above it."""
    return re.sub(r"\d+[:,]\d+|:\d+", "", " ".join(complaint.split()))
