"""The table of what differs by model. Windows and prices, with their tiers, come from the price library instead.

For each fact, the first row that fits a model and gives that fact wins. models.json and other plugins come first.
A fact is a field of `Model`. Under `options` are those of the protocols, which docs/providers.md describes.
"""

import re
from typing import Any

from attrs import evolve

from luxe_core import THINKING_LEVELS, Model

from .services import service_of


def _levels(lowest: str, highest: str, *, can_stop: bool = False) -> tuple[str, ...]:
    between = THINKING_LEVELS[THINKING_LEVELS.index(lowest) : THINKING_LEVELS.index(highest) + 1]
    return ("off", *between) if can_stop else between


_CLAUDE_BEFORE_4_6 = r"claude-3|claude-(\w+-)?4(?![-.][6-9]\b)"

# A row's pattern is searched for in SERVICE/ID, in lower case. The rows are grouped under a word that each such name
# holds, so that a start compiles only one family's patterns. Open models are limited by their host, so their rows
# name one, and a copy on your own machine gets nothing from here.
_TABLE: dict[str, list[tuple[str, dict[str, Any]]]] = {
    "claude": [
        (r"^aws/.*claude-(3|\w+-4(-1)?-20)", {"cache": "marked"}),  # before 4.5, Bedrock refuses a lifetime
        ("claude-3-(haiku|opus)", {"max_tokens": 4096, "thinking_levels": ()}),
        ("claude-3[-.]5", {"max_tokens": 8192, "thinking_levels": ()}),
        (r"claude-opus-4([-.]1)?(?![-.]\d\b)", {"max_tokens": 32_000}),
        (_CLAUDE_BEFORE_4_6, {"max_tokens": 64_000, "default_thinking": "medium"}),
        (_CLAUDE_BEFORE_4_6, {"thinking_levels": THINKING_LEVELS, "options": {"thinking_budget": True}}),
        (r"claude-(\w+-)?4[-.]6", {"thinking_levels": ("off", "low", "medium", "high", "max")}),
        ("claude-sonnet-5[-.]5", {"options": {"thinking_off": "between_tools"}}),
        (
            r"claude-(\w+-4|haiku-5|sonnet-5[-.]5|(opus|sonnet)-5(?![-.]\d\b))",
            {"thinking_levels": _levels("low", "max", can_stop=True)},
        ),
        (r"claude-\w+-([5-9]|4[-.][6-9]\b)", {"max_tokens": 128_000, "default_thinking": "high"}),
        ("claude-", {"max_tokens": 64_000, "thinking_levels": _levels("low", "max")}),
        ("claude-", {"edit_format": "replace", "cache": "timed"}),
    ],
    "gpt": [
        ("^groq/.*gpt-oss", {"max_tokens": 65_536}),
        ("^cerebras/.*gpt-oss", {"max_tokens": 40_960}),
        (
            "^(groq|cerebras|together|fireworks)/.*gpt-oss",
            {"max_tokens": 32_768, "thinking_levels": _levels("low", "high")},
        ),
        ("gpt-4o-2024-05-13", {"max_tokens": 4096}),
        ("gpt-4o", {"max_tokens": 16_384, "thinking_levels": ()}),
        (r"gpt-4\.1", {"max_tokens": 32_768, "thinking_levels": ()}),
        (r"gpt-5[\d.]*-chat", {"max_tokens": 16_384, "thinking_levels": ()}),
        ("gpt-5-pro", {"thinking_levels": ("high",)}),
        (r"gpt-5\.\d-pro", {"thinking_levels": _levels("medium", "xhigh")}),
        (r"gpt-5(\.1)?-codex", {"thinking_levels": _levels("low", "high")}),
        (r"gpt-5(?![.\d])", {"thinking_levels": _levels("minimal", "high")}),
        (r"gpt-5\.1", {"thinking_levels": _levels("low", "high", can_stop=True)}),
        (r"gpt-5\.[2-5]", {"thinking_levels": _levels("low", "xhigh", can_stop=True)}),
        (r"gpt-6[\d.]*-astra|gpt-6\.\d-sol|-cyber", {"thinking_levels": _levels("low", "max")}),
        ("gpt-[5-9]", {"thinking_levels": _levels("low", "max", can_stop=True), "max_tokens": 128_000}),
        ("gpt-[5-9]", {"default_thinking": "medium", "edit_format": "patch", "cache": "automatic"}),
    ],
    "gemini": [
        (r"gemini-[12]\b", {"options": {"thinking_budget": True, "plain_calls": True}}),
        (r"gemini-(1|2\.0)", {"max_tokens": 8192, "thinking_levels": ()}),
        (r"gemini-2\.5-pro", {"thinking_levels": _levels("minimal", "xhigh")}),
        (r"gemini-2\.5", {"thinking_levels": _levels("off", "xhigh")}),
        (r"gemini-3(\.[0-6])?-flash", {"thinking_levels": _levels("minimal", "high")}),
        ("gemini-3-pro", {"thinking_levels": ("low", "high")}),
        ("gemini-3", {"thinking_levels": _levels("low", "high")}),
        ("gemini-.*flash", {"default_thinking": "medium"}),
        # Vertex refuses 65,536 itself.
        ("gemini-", {"max_tokens": 65_535, "default_thinking": "high", "cache": "automatic"}),
    ],
    "grok": [
        (r"grok-4\.3", {"max_tokens": 30_000, "thinking_levels": _levels("low", "xhigh", can_stop=True)}),
        (r"grok-4\.[5-9]", {"max_tokens": 128_000, "thinking_levels": _levels("low", "xhigh")}),
        (r"grok-4\.[3-9]", {"default_thinking": "high"}),
    ],
    "deepseek": [
        ("^deepseek/deepseek-chat", {"max_tokens": 8192}),
        ("^deepseek/deepseek-reasoner", {"max_tokens": 64_000}),
        ("^deepseek/deepseek-(?!chat)", {"max_tokens": 128_000, "default_thinking": "high"}),
    ],
    "glm": [
        ("^zai/glm-4-", {"max_tokens": 16_384, "thinking_levels": ()}),
        (r"^zai/glm-4\.5v", {"max_tokens": 16_384}),
        (r"^zai/glm-4\.5", {"max_tokens": 96_000}),
        (r"^zai/glm-5\.[3-9]", {"thinking_levels": ("low", "high", "max")}),
        ("^zai/glm-", {"max_tokens": 128_000, "default_thinking": "high"}),
    ],
    "kimi": [
        ("^moonshotai/kimi-k[3-9]", {"max_tokens": 128_000, "thinking_levels": ("low", "high", "max")}),
        ("^moonshotai/kimi-k[3-9]", {"default_thinking": "high"}),
        ("^moonshotai/kimi-k2", {"max_tokens": 32_768, "thinking_levels": ()}),
    ],
    "minimax": [("^minimax/minimax-m", {"max_tokens": 128_000})],
    "qwen": [
        ("/qwen-max", {"max_tokens": 8192}),
        (r"^(qwen|openrouter/qwen)/qwen[\d.]*-(coder-)?(max|plus|flash)", {"max_tokens": 32_768, "cache": "marked"}),
        (r"^qwen/qwen(3\.[5-9]|[4-9])", {"default_thinking": "medium"}),
    ],
}
# These hosts cut a reply at about 2,048 tokens unless they are sent a limit. One that is too high is lowered later.
_LIMIT_AT_SPARING_HOSTS = {"fireworks": 32_768, "together": 32_768}


def with_traits(model: Model) -> Model:
    """The model with what the table says of it, wherever nobody else has spoken."""
    service = service_of(model) or model.provider
    name = f"{service}/{model.id}".lower()
    for family, rows in _TABLE.items():
        for pattern, facts in rows if family in name else ():
            if re.search(pattern, name):
                options = facts.get("options", {})
                unset = {key: value for key, value in options.items() if key not in model.endpoint.options}
                model = evolve(model, options=unset | model.options).with_defaults(**facts)
    return model.with_defaults(max_tokens=_LIMIT_AT_SPARING_HOSTS.get(service))
