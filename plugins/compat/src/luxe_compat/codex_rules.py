"""Codex's `.rules` files. They are Starlark, which Python can parse. Nothing in them is run."""

import ast
import glob
import itertools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

MOST_COMMANDS = 1000  # of one rule, whose alternatives multiply
_DECISIONS: dict[str, Literal["allow", "ask", "deny"]] = {"allow": "allow", "prompt": "ask", "forbidden": "deny"}


class PrefixRule(NamedTuple):
    """One statement of a file. It has no `patterns` if it is anything but a `prefix_rule` of plain values."""

    line: int
    patterns: tuple[str, ...] = ()
    decision: Literal["allow", "ask", "deny"] = "deny"


def read_rules(text: str) -> Iterator[PrefixRule]:
    """Raises `SyntaxError` if the text cannot be parsed."""
    for statement in ast.parse(text).body:
        try:
            yield _prefix_rule(statement)
        except (ValueError, KeyError, TypeError):
            yield PrefixRule(statement.lineno)


def _prefix_rule(statement: ast.stmt) -> PrefixRule:
    match statement:
        case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
            given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
            choices = [[word] if isinstance(word, str) else word for word in given["pattern"]]
            if math.prod(map(len, choices)) > MOST_COMMANDS:
                return PrefixRule(statement.lineno)
            patterns = tuple(glob.escape(" ".join(words)) + " *" for words in itertools.product(*choices))
            return PrefixRule(statement.lineno, patterns, _DECISIONS[given.get("decision", "allow")])
    return PrefixRule(statement.lineno)
