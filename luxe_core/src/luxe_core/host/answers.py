"""What the core's hooks must give, so that a wrong answer is blamed on its plugin and breaks nothing else."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ..spec import hooks
from ..spec.contributions import Finding, Frontend, OwnFile, SlashCommand, Style
from ..spec.effects import Mode, Verdict
from ..spec.models import Provider, Request
from ..spec.tools import Tool

T = TypeVar("T")

# A hook's answer, or each object that it yields. A rewrite is checked against the value that it replaces instead.
_TYPES: dict[Callable[..., Any], type] = {
    hooks.luxe_providers: Provider,
    hooks.luxe_endpoints: tuple,
    hooks.luxe_tools: Tool,
    hooks.luxe_modes: Mode,
    hooks.luxe_styles: Style,
    hooks.luxe_slash_commands: SlashCommand,
    hooks.luxe_own_files: OwnFile,
    hooks.luxe_settings: type,
    hooks.luxe_frontends: Frontend,
    hooks.luxe_doctor: Finding,
    hooks.luxe_instructions: str,
    hooks.luxe_context: str,
    hooks.luxe_request_refused: Request,
    hooks.luxe_judge: Verdict,
    hooks.luxe_environment: Mapping,
    hooks.luxe_after_tool: str,
    hooks.luxe_tool_finished: str,
}
_TYPES_BY_NAME = {hook.__name__: kind for hook, kind in _TYPES.items()}


def checked(hook: str, answer: T) -> T:
    """The answer, if it is None or of the hook's type. Raises `TypeError` if not."""
    expected = _TYPES_BY_NAME.get(hook, object)
    if answer is not None and not isinstance(answer, expected):
        raise TypeError(f"it gave a {type(answer).__name__}, not a {expected.__name__}")
    return answer
