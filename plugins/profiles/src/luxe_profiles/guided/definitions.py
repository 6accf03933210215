"""Whole Python functions and classes. A small model writes one well, but is poor at saying where it goes."""

import ast

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def sole_definition(code: str) -> str | None:
    """The name of the function or class that some code is, if it has no decorator, and only imports beside it."""
    statements = [one for one in _statements(code) if not isinstance(one, ast.Import | ast.ImportFrom)]
    if len(statements) == 1 and isinstance(statements[0], _Definition) and not statements[0].decorator_list:
        return statements[0].name
    return None


def top_level_definitions(code: str) -> dict[str, str]:
    """The source of each function and class in a module, without its decorators, by name."""
    lines = code.split("\n")
    definitions = [one for one in _statements(code) if isinstance(one, _Definition)]
    return {one.name: "\n".join(lines[one.lineno - 1 : one.end_lineno]) for one in definitions}


def _statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except (SyntaxError, ValueError):
        return []
