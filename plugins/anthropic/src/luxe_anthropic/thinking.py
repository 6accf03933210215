"""How each Claude model is asked to think, and how long a reply it can give.

A Claude that no pattern here matches is taken to be like the newest.
"""

import re

from luxe_core import Json, Model

_CLAUDE_BEFORE_4_6 = r"claude-3|claude-\w+-4(?![-.][6-9]\b)"
_CLAUDE_4_6 = r"claude-\w+-4[-.]6"
# The models whose thinking can be turned off, and the type of thinking that does it.
_THINKING_TYPE_FOR_OFF = {
    r"claude-sonnet-5[-.]5": "between_tools",
    r"claude-\w+-4|claude-(opus|sonnet)-5(?![-.]\d\b)|claude-haiku-5": "disabled",
}
_SMALLEST_BUDGET = 1024
_BUDGETS = {
    "off": 0,
    "minimal": _SMALLEST_BUDGET,
    "low": 4096,
    "medium": 10_000,
    "high": 16_000,
    "xhigh": 32_000,
    "max": 48_000,
}


def default_max_tokens(model: Model) -> int:
    """The protocol has no default. These are within the limit of every model of their kind that is still served."""
    if "claude" not in model.id:
        return model.window - model.usable_window
    return 32_000 if _thinks_by_budget(model.id) else 64_000


def thinking_fields(model_id: str, level: str, max_tokens: int) -> Json:
    """The fields that ask this model for a thinking level."""
    if _thinks_by_budget(model_id):
        return _budget_fields(level, max_tokens)
    if level == "off":
        for models, thinking_type in _THINKING_TYPE_FOR_OFF.items():
            if re.search(models, model_id):
                return {"thinking": {"type": thinking_type}}
    return {
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": _effort(model_id, level)},
    }


def _thinks_by_budget(model_id: str) -> bool:
    """Earlier Claudes take a number of tokens in place of an effort, and so do other makers' models."""
    return "claude" not in model_id or bool(re.search(_CLAUDE_BEFORE_4_6, model_id))


def _budget_fields(level: str, max_tokens: int) -> Json:
    budget = min(_BUDGETS[level], max_tokens * 3 // 4)  # thinking counts towards max_tokens
    if budget < _SMALLEST_BUDGET:
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _effort(model_id: str, level: str) -> str:
    if level in ("off", "minimal"):
        return "low"
    if level == "xhigh" and re.search(_CLAUDE_4_6, model_id):
        return "max"
    return level
