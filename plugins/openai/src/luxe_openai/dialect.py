"""How a service departs from OpenAI's own protocols, and learning that from a service that nobody has described."""

import re
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from luxe_core import ConfigError, Endpoint, Json, ProviderError, ReplyBuilder, Request, Session, structure


class Dialect(NamedTuple):
    """One service's way of speaking the protocols.

    The fields are the `options` of a provider or a model in models.json. docs/providers.md describes each.
    """

    # Both protocols
    key_header: str = ""
    lists_models: bool = True
    cache_key: bool = False
    session_header: str = ""
    # Chat Completions
    max_tokens_field: str = "max_tokens"
    stream_usage: bool = True
    thinking_style: Literal["openai", "openrouter", "deepseek", "together", "zai", "qwen"] = "openai"
    reasoning_field: str = "reasoning_content"
    reasoning_required: bool = False
    cache_breakpoints: bool = False
    # Responses
    reasoning_summary: bool = True
    encrypted_reasoning: bool = True
    freeform_tools: bool = True
    output_limit: bool = True
    tool_namespace: str = ""

    @classmethod
    def from_options(cls, options: Json, owner: str) -> "Dialect":
        """Read the options of `owner`, a provider or a model, which an error names."""
        kinds = {name: kind for name, kind in cls.__annotations__.items() if name in options}
        try:
            return cls(**{name: structure(options[name], kind, f"options.{name}") for name, kind in kinds.items()})
        except ValueError as error:
            raise ConfigError(f"In models.json, for {owner}: {error}.") from None

    def headers(self, endpoint: Endpoint, session_id: str = "") -> dict[str, str]:
        """The headers of a request, with the key in the place where this service looks for it."""
        usual = {self.session_header: session_id} if self.session_header else {}
        if endpoint.api_key and self.key_header:
            usual[self.key_header] = endpoint.api_key
        elif endpoint.api_key:
            usual["authorization"] = f"Bearer {endpoint.api_key}"
        return endpoint.all_headers(usual)


Complete = Callable[[Request, ReplyBuilder, Dialect], Awaitable[None]]

# What a service says when it refuses a request, and the change of dialect that satisfies it.
_CORRECTIONS: dict[str, Json] = {
    r"stream_options|include_usage": {"stream_usage": False},
    r"use .?max_completion_tokens": {"max_tokens_field": "max_completion_tokens"},
    r"prompt_cache_key": {"cache_key": False},
    r"reasoning_content.*(passed back|missing)|missing .?reasoning_content": {"reasoning_required": True},
    r"reasoning summaries|reasoning\.summary": {"reasoning_summary": False},
    r"\bcustom\b.*\btool|\btool.*\bcustom\b": {"freeform_tools": False},
    r"unsupported parameter: .?max_output_tokens": {"output_limit": False},
    r"encrypted content is not supported": {"encrypted_reasoning": False},
}


async def complete_and_learn(complete: Complete, request: Request, reply: ReplyBuilder) -> None:
    """Run `complete`, and run it again whenever a refusal shows the dialect to be wrong.

    A correction holds for the rest of the session.
    """
    model = request.model
    dialects = request.session.shared(_dialects_by_model)
    if model.name not in dialects:
        dialects[model.name] = Dialect.from_options(request.options, model.name)
    while True:
        dialect = dialects[model.name]
        try:
            return await complete(request, reply, dialect)
        except ProviderError as error:
            corrected = _corrected(dialect, error)
            if corrected == dialect:
                raise
            dialects[model.name] = corrected


def _dialects_by_model(session: Session) -> dict[str, Dialect]:
    return {}


def _corrected(dialect: Dialect, error: ProviderError) -> Dialect:
    if error.kind != "fatal":
        return dialect
    for wording, change in _CORRECTIONS.items():
        if re.search(wording, str(error), re.IGNORECASE):
            dialect = dialect._replace(**change)
    return dialect
