"""Asking for a thinking level over Messages.

What differs between Claudes arrives in a request's options, from the table of models or from models.json.
"""

from luxe_core import Json, Model, Request

_SAFE_CLAUDE_LIMIT = 32_000
_SMALLEST_BUDGET = 1024
_BUDGETS = {
    "minimal": _SMALLEST_BUDGET,
    "low": 4096,
    "medium": 10_000,
    "high": 16_000,
    "xhigh": 32_000,
    "max": 48_000,
}


def default_max_tokens(model: Model) -> int:
    """The protocol needs a limit, even where nobody knows the model's."""
    return _SAFE_CLAUDE_LIMIT if _is_claude(model) else model.window - model.usable_window


def thinking_fields(request: Request, level: str, max_tokens: int) -> Json:
    """The fields that ask this request's model for a thinking level."""
    if level == "off":
        return {"thinking": {"type": request.options.get("thinking_off", "disabled")}}
    if request.options.get("thinking_budget", not _is_claude(request.model)):
        return _budget_fields(level, max_tokens)
    effort = "low" if level == "minimal" else level
    return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}


def _is_claude(model: Model) -> bool:
    """Other makers' servers speak an earlier form of the protocol, and have smaller limits."""
    return "claude" in model.id.lower()


def _budget_fields(level: str, max_tokens: int) -> Json:
    budget = min(_BUDGETS[level], max_tokens * 3 // 4)  # thinking counts towards max_tokens
    if budget < _SMALLEST_BUDGET:
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}
