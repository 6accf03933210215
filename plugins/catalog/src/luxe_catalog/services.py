"""Which hosted services the price library knows. Other providers are spared the time of importing it."""

from urllib.parse import urlsplit

from luxe_core import Model

# A service's domain, and the library's name for it.
DOMAINS = {
    "amazonaws.com": "aws",
    "api.anthropic.com": "anthropic",
    "api.cerebras.ai": "cerebras",
    "api.cohere.ai": "cohere",
    "api.deepseek.com": "deepseek",
    "api.fireworks.ai": "fireworks",
    "api.groq.com": "groq",
    "api.minimax.io": "minimax",
    "api.mistral.ai": "mistral",
    "api.moonshot.ai": "moonshotai",
    "api.novita.ai": "novita",
    "api.openai.com": "openai",
    "api.perplexity.ai": "perplexity",
    "api.together.ai": "together",
    "api.together.xyz": "together",
    "api.x.ai": "x-ai",
    "api.z.ai": "zai",
    "azure.com": "azure",
    "googleapis.com": "google",
    "inference.baseten.co": "baseten",
    "openrouter.ai": "openrouter",
}
# Luxe's name for a provider, and the library's.
_PROVIDERS = {
    "anthropic": "anthropic",
    "azure": "azure",
    "bedrock": "aws",
    "cerebras": "cerebras",
    "chatgpt": "openai",
    "deepseek": "deepseek",
    "fireworks": "fireworks",
    "google": "google",
    "groq": "groq",
    "kimi": "moonshotai",
    "minimax": "minimax",
    "mistral": "mistral",
    "openai": "openai",
    "openrouter": "openrouter",
    "together": "together",
    "vertex": "google",
    "vertex-anthropic": "google",
    "xai": "x-ai",
    "zai": "zai",
    "zai-coding": "zai",
}


def service_at(base_url: str) -> str | None:
    """The library's name for the hosted service at an address."""
    host = urlsplit(base_url).hostname or ""
    for domain, service in DOMAINS.items():
        if host == domain or host.endswith(f".{domain}"):
            return service
    return None


def service_of(model: Model) -> str | None:
    """The library's name for a model's service. Behind a company's proxy, only the provider's name tells."""
    return service_at(model.endpoint.base_url) or _PROVIDERS.get(model.provider)
