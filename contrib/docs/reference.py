"""Write docs/reference.md from the core's docstrings and comments: `uv run contrib/docs/reference.py`."""

import ast
import textwrap
from collections.abc import Iterator
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[2] / "docs/reference.md"
PUBLIC_MODULES = ("luxe_core", "luxe_core.checks", "luxe_core.runners", "luxe_core.runs")

# Plugins are handed these as attributes of other objects, and never need to import them.
HANDED_OUT = {
    "Plugins": "host.plugins",
    "Options": "host.options",
    "Config": "host.config",
    "Trust": "host.trust",
    "Models": "host.models",
    "ModelSelection": "agent.selection",
    "History": "agent.history",
    "Runner": "system.runner",
    "Http": "system.http",
    "Secrets": "system.secrets",
}
# Each section, with the modules whose names it holds. A module goes to the first section that it is under.
SECTIONS = {
    "The application and its sessions": ("host.app", "agent.session", "system.workspace"),
    "Hooks and plugins": ("spec.hooks", "host.registry", "host.plugins", "spec.contributions"),
    "Tools and effects": ("spec.tools", "agent.call", "agent.foresight", "spec.effects"),
    "Messages and events": ("spec.messages", "spec.events", "agent.history"),
    "Asking and showing": ("spec.user", "spec.screen"),
    "Models and providers": ("spec.models", "spec.reply", "host.models", "agent.selection"),
    "Services": ("spec.services", "spec.check_services", "spec.rules", "spec.other_agents"),
    "Settings and commands": ("spec.settings", "spec.core_settings", "host", "cli"),
    "Programs, files and the network": ("system",),
    "Errors, text and JSON": ("basics",),
    "Gates and reviewers, in luxe_core.checks": ("checks",),
    "Test runners, in luxe_core.runners": ("runners",),
    "Runs of the loop, in luxe_core.runs": ("runs",),
    "Other names": ("",),
}
INTRODUCTION = """\
# API reference

This page describes every name that plugins and embedding programs can import. Import them from `luxe_core`, unless
the heading names another module. [Plugins](plugins.md) is the tutorial, and the [hook reference](hooks.md) says when
each hook is called. `contrib/docs/reference.py` writes this page from the source, so make changes there.
"""

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definition(NamedTuple):
    """Where a name is defined. `node` is the module itself for a name that is a module."""

    name: str
    module: str
    node: ast.AST
    lines: list[str]


def find(name: str, module: str) -> Definition:
    """Follow a name through its imports to its definition."""
    loaded = import_module(module)
    source = Path(loaded.__file__ or "").read_text("utf-8")
    statements = ast.parse(source).body
    hidden_from_type_checkers = [node for branch in statements if isinstance(branch, ast.If) for node in branch.orelse]
    for node in (*statements, *hidden_from_type_checkers):
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return find(name, resolve_name("." * node.level + (node.module or ""), loaded.__package__))
        if name_defined_by(node) == name:
            return Definition(name, module, node, source.splitlines())
    submodule = import_module(f"{module}.{name}")
    return Definition(name, submodule.__name__, ast.parse(Path(submodule.__file__ or "").read_text("utf-8")), [])


def name_defined_by(node: ast.AST) -> str:
    """The name of a class, a function, a variable or an attribute of `self`. Empty for any other statement."""
    match node:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return name
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return ast.unparse(target).removeprefix("self.")
    return ""


def comments_above(node: ast.stmt, lines: list[str]) -> list[str]:
    start = node.lineno - 1
    while start and lines[start - 1].lstrip().startswith("#"):
        start -= 1
    return lines[start : node.lineno - 1]


def as_written(node: ast.stmt, lines: list[str]) -> str:
    """A statement's source, with its comments."""
    return textwrap.dedent("\n".join([*comments_above(node, lines), *lines[node.lineno - 1 : node.end_lineno]]))


def signature(function: Function) -> str:
    returns = ast.unparse(function.returns) if function.returns else "None"
    if any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list):
        return f"{function.name}: {returns}"
    arguments = ast.unparse(function.args).removeprefix("self").removeprefix("cls").removeprefix(", ")
    keyword = "async " if isinstance(function, ast.AsyncFunctionDef) else ""
    return f"{keyword}{function.name}({arguments}) -> {returns}"


def bullet(code: str, text: str) -> str:
    words = " ".join(text.split())
    return f"- `{code}`<br>{words}" if words else f"- `{code}`"


def members(cls: ast.ClassDef, lines: list[str]) -> Iterator[str]:
    """A bullet for each public method, and for each attribute that a comment explains."""
    for method in cls.body:
        if not isinstance(method, Function):
            continue
        for statement in method.body:
            name = name_defined_by(statement)
            code, _, remark = lines[statement.lineno - 1].partition("  # ")
            if remark and code.lstrip().startswith("self.") and name.isidentifier() and not name.startswith("_"):
                yield bullet(name, f"{remark[0].upper()}{remark[1:]}.")
        if not method.name.startswith("_") and not any(".setter" in ast.unparse(it) for it in method.decorator_list):
            yield bullet(signature(method), ast.get_docstring(method) or "")


def describe(definition: Definition) -> Iterator[str]:
    """The paragraphs on one name."""
    node, lines = definition.node, definition.lines
    yield f"### {definition.name}"
    if isinstance(node, Function):
        yield f"`{signature(node)}`"
    if isinstance(node, ast.Module | ast.ClassDef | Function):
        docstring = ast.get_docstring(node)
        if not docstring:
            raise ValueError(f"{definition.module}.{definition.name} needs a docstring.")
        yield docstring
    elif isinstance(node, ast.stmt):
        if not comments_above(node, lines):
            raise ValueError(f"{definition.module}.{definition.name} needs a comment above it.")
        yield f"```python\n{as_written(node, lines)}\n```"
    if isinstance(node, ast.ClassDef):
        fields = [one for one in node.body if isinstance(one, ast.Assign | ast.AnnAssign)]
        if public := [as_written(one, lines) for one in fields if not name_defined_by(one).startswith("_")]:
            yield "\n".join(["```python", *public, "```"])
        if bullets := list(members(node, lines)):
            yield "\n".join(bullets)


def section_of(definition: Definition) -> str:
    module = definition.module.removeprefix("luxe_core.")
    return next(title for title, prefixes in SECTIONS.items() if module.startswith(prefixes))


def render() -> str:
    definitions = [find(name, module) for module in PUBLIC_MODULES for name in import_module(module).__all__]
    definitions = list({one.name: one for one in definitions}.values())  # some are in two of the modules
    definitions += [find(name, f"luxe_core.{module}") for name, module in HANDED_OUT.items()]
    paragraphs = [INTRODUCTION.strip()]
    for title in SECTIONS:
        if inside := [one for one in definitions if section_of(one) == title]:
            paragraphs.append(f"## {title}")
            for definition in sorted(inside, key=lambda one: one.name.lower()):
                paragraphs += describe(definition)
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
