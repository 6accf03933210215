"""The hosted services that Luxe knows by name. Each one's options are fields of `Dialect`."""

import os

from luxe_core import Endpoint

CHAT = "openai-completions"
RESPONSES = "openai-responses"


def _chat(base_url: str, key_variable: str, **options: object) -> Endpoint:
    return Endpoint(CHAT, base_url, f"${key_variable}", options=options)


def _responses(base_url: str, key_variable: str, **options: object) -> Endpoint:
    return Endpoint(RESPONSES, base_url, f"${key_variable}", options=options)


def chat_services() -> dict[str, Endpoint]:
    return {
        "openrouter": _chat(
            "https://openrouter.ai/api/v1",
            "OPENROUTER_API_KEY",
            thinking_style="openrouter",
            reasoning_field="reasoning",
            cache_breakpoints=True,
            session_header="x-session-id",
        ),
        "deepseek": _chat(
            "https://api.deepseek.com/v1",
            "DEEPSEEK_API_KEY",
            thinking_style="deepseek",
            reasoning_required=True,
        ),
        "groq": _chat(
            "https://api.groq.com/openai/v1",
            "GROQ_API_KEY",
            max_tokens_field="max_completion_tokens",
            reasoning_field="reasoning",
            stream_usage=False,
        ),
        "mistral": _chat(
            "https://api.mistral.ai/v1",
            "MISTRAL_API_KEY",
            reasoning_field="content",
            stream_usage=False,
            cache_key=True,
        ),
        "together": _chat(
            "https://api.together.ai/v1",
            "TOGETHER_API_KEY",
            thinking_style="together",
            reasoning_field="reasoning",
            stream_usage=False,
        ),
        "fireworks": _chat(
            "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY", session_header="x-session-affinity"
        ),
        "cerebras": _chat(
            "https://api.cerebras.ai/v1",
            "CEREBRAS_API_KEY",
            max_tokens_field="max_completion_tokens",
            reasoning_field="reasoning",
        ),
        "zai": _chat("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", thinking_style="zai"),
        "zai-coding": _chat("https://api.z.ai/api/coding/paas/v4", "ZAI_API_KEY", thinking_style="zai"),
        "kimi": _chat("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", reasoning_required=True, cache_key=True),
        "qwen": _chat(
            "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
            "DASHSCOPE_API_KEY",
            thinking_style="qwen",
            cache_breakpoints=True,
        ),
    }


def responses_services() -> dict[str, Endpoint]:
    openai_url = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    return {
        "openai": _responses(openai_url, "OPENAI_API_KEY", cache_key=True),
        "xai": _responses("https://api.x.ai/v1", "XAI_API_KEY", cache_key=True),
        "azure": _azure(),
    }


def _azure() -> Endpoint:
    """As in OpenAI's own library, an Entra token comes before a key."""
    # Requests name a deployment, and Azure's list holds only the models that could be deployed.
    options = {"cache_key": True, "lists_models": False, "address_from": "AZURE_OPENAI_ENDPOINT"}
    if os.environ.get("AZURE_OPENAI_AD_TOKEN"):
        return _responses(_azure_url(), "AZURE_OPENAI_AD_TOKEN", **options)
    return _responses(_azure_url(), "AZURE_OPENAI_API_KEY", key_header="api-key", **options)


def _azure_url() -> str:
    """The address of the user's Azure resource, or "" if none is set. People paste it with or without a path."""
    given = os.environ.get("AZURE_OPENAI_ENDPOINT", "")
    origin = f"{given}/".partition("/openai/")[0].rstrip("/")
    return f"{origin}/openai/v1" if origin else ""
