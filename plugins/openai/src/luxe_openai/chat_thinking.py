"""Asking for a thinking level over Chat Completions, for which nearly every service has fields of its own."""

from collections.abc import Callable

from luxe_core import Json

from .wire import reasoning_effort

_DEEPSEEK_EFFORTS = {"minimal": "low", "medium": "high", "xhigh": "max"}


def _openai(level: str) -> Json:
    return {"reasoning_effort": reasoning_effort(level)}


def _openrouter(level: str) -> Json:
    return {"reasoning": {"effort": reasoning_effort(level)}}


def _together(level: str) -> Json:
    if level == "off":
        return {"reasoning": {"enabled": False}}
    return {"reasoning_effort": level}


def _deepseek(level: str) -> Json:
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled"}, "reasoning_effort": _DEEPSEEK_EFFORTS.get(level, level)}


def _zai(level: str) -> Json:
    if level == "off":
        return {"thinking": {"type": "disabled"}}
    # Without the second field, the service drops the reasoning that is sent back.
    return {"thinking": {"type": "enabled", "clear_thinking": False}, "reasoning_effort": level}


def _qwen(level: str) -> Json:
    return {"enable_thinking": level != "off"}


_STYLES: dict[str, Callable[[str], Json]] = {
    "openai": _openai,
    "openrouter": _openrouter,
    "together": _together,
    "deepseek": _deepseek,
    "zai": _zai,
    "qwen": _qwen,
}


def thinking_fields(style: str, level: str) -> Json:
    """The fields to add to a request. `style` is the dialect's `thinking_style`."""
    return _STYLES[style](level)
