"""What a small model is given before the conversation: fewer tools, with fewer arguments."""

import re
from collections.abc import Collection

from attrs import evolve

from luxe_core import Brief, Session, ToolSpec, prompt_text

# A small model fills in every argument that it is shown, often with something made up. These are all that it needs.
_SHOWN_ARGUMENTS = {
    "read": ("path",),
    "edit": ("path", "old_string", "new_string"),
    "grep": ("pattern",),
    "bash": ("command",),
    "test": (),
}


def simpler_brief(session: Session, brief: Brief, hidden_tools: Collection[str]) -> Brief:
    """The brief without the hidden tools, but for any that the session's mode tells the model to use."""
    named_by_mode = re.findall(r"\w+", session.mode.note)
    hidden = set(hidden_tools).difference(named_by_mode)
    tools = tuple(_with_fewer_arguments(tool) for tool in brief.tools if tool.name not in hidden)
    return Brief(f"{brief.system}\n\n{prompt_text(__package__, 'small')}", tools)


def _with_fewer_arguments(tool: ToolSpec) -> ToolSpec:
    if tool.name not in _SHOWN_ARGUMENTS:
        return tool
    needed = {*_SHOWN_ARGUMENTS[tool.name], *tool.parameters.get("required", ())}
    properties = {name: schema for name, schema in tool.parameters["properties"].items() if name in needed}
    return evolve(tool, parameters=tool.parameters | {"properties": properties, "required": list(properties)})
