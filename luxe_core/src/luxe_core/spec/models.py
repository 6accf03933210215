"""Models, the services that host them, and the providers that speak to those."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from attrs import Factory, field, frozen, validators

from ..basics.data import Json, to_wire
from ..basics.errors import ConfigError
from .messages import AssistantMessage, Message, Usage
from .reply import ReplyBuilder
from .tools import ToolSpec

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..host.app import App

# How hard a model thinks.
Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh"]
# Every thinking level, from the least to the most.
THINKING_LEVELS: tuple[str, ...] = get_args(Thinking)
DEFAULT_WINDOW = 128_000


@frozen
class Price:
    """Dollars per million tokens. Cache reads and writes cost what input does, unless they are given."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None

    def of(self, usage: Usage) -> float:
        """What that usage costs, in dollars."""
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        plain = usage.input * self.input + usage.output * self.output
        return (plain + usage.cache_read * read + usage.cache_write * write) / 1e6


@frozen
class Endpoint:
    """A service: an entry under `providers` in models.json, or one that a provider knows.

    `api_key` and header values are a literal, `$VARIABLE` or `!command`. `options` belong to the provider.
    """

    api: str = ""  # the name of a `Provider`; the default one if it is empty
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    headers: dict[str, str] = field(factory=dict, repr=False)
    options: Json = Factory(dict)

    def all_headers(self, usual: Mapping[str, str]) -> dict[str, str]:
        """A protocol's usual headers, in lower case, under the configured ones. An empty one is not sent."""
        merged = {**usual, **{name.lower(): value for name, value in self.headers.items()}}
        return {name: value for name, value in merged.items() if value}


@frozen
class Model:
    """A model at a service. None stands for what nobody knows."""

    provider: str
    id: str
    endpoint: Endpoint
    context_window: int | None = field(default=None, validator=validators.optional(validators.gt(0)))
    max_tokens: int | None = field(default=None, validator=validators.optional(validators.gt(0)))
    cost: Price | None = None
    options: Json = Factory(dict)
    note: str = ""  # for lists of models, such as the size of a download
    is_local: bool = False  # its server is one that people run on their own machines

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}"

    @property
    def window(self) -> int:
        """The context window in tokens, or a usual one if it is unknown."""
        return self.context_window or DEFAULT_WINDOW

    @property
    def usable_window(self) -> int:
        """The window, less room for a reply."""
        return self.window - min(self.max_tokens or 8192, self.window // 8, 32_000)


@frozen
class Brief:
    """What a model is given before the conversation: the system prompt, and the tools that it is offered."""

    system: str
    tools: tuple[ToolSpec, ...]


class HttpFailure(NamedTuple):
    """A service's answer to a request that failed. `status` is 200 for an error inside a stream."""

    status: int
    body: str
    headers: Mapping[str, str]


@frozen
class Request:
    """One request for a reply.

    `model.endpoint` holds the key itself. `max_tokens` is None if the model's limit is unknown. Without
    `allow_tools`, send the tools all the same and forbid calling them.
    """

    session: Session
    model: Model
    thinking: str | None
    system: str
    tools: Sequence[ToolSpec]
    messages: Sequence[Message]
    allow_tools: bool = True
    max_tokens: int | None = None

    @property
    def options(self) -> Json:
        """The service's options, under the model's."""
        return self.model.endpoint.options | self.model.options

    def encoded(self, encode: Callable[[Message], bytes], dialect: object = None) -> list[bytes]:
        """Each message's wire form, as `encode` gives it.

        The forms are kept from one request to the next, for as long as the model and `dialect` stay the same.
        Another model's replies reach `encode` without reasoning, and with ids that any service takes.
        """
        return self.session.history.encoded(self.model.name, self.messages, encode, dialect)

    def turns(self, encode: Callable[[Message], bytes]) -> list[tuple[bool, bytes]]:
        """The conversation as turns, for a protocol whose sides must alternate.

        Each turn is a pair: whether it is the model's, and its encoded messages joined by commas.
        """
        pairs = zip(self.messages, self.encoded(encode), strict=True)
        runs = groupby(pairs, lambda pair: isinstance(pair[0], AssistantMessage))
        return [(is_reply, b",".join([wire for _, wire in run])) for is_reply, run in runs]

    def post(
        self, path: str, headers: Mapping[str, str], body: Json, key: str, items: list[bytes], *closing: str
    ) -> AsyncIterator[Json]:
        """Send a request to the model's service, and yield its events up to one whose type is in `closing`.

        The user's `body` option is laid over `body`, and the encoded `items` go in as an array under `key`.
        """
        if not isinstance(extra := self.options.get("body", {}), dict):
            raise ConfigError(f"In models.json, for {self.model.name}: options.body must be an object.")
        for name, value in extra.items():
            if isinstance(value, dict) and isinstance(body.get(name), dict):
                value = body[name] | value
            body = {**body, name: value}
        pieces = items[:] or [b""]  # the history is large, so it is copied once, with its ends already in place
        pieces[0] = b'%b,"%b":[%b' % (to_wire(body).removesuffix(b"}"), key.encode(), pieces[0])
        pieces[-1] += b"]}"
        content = b",".join(pieces)
        return self.session.app.http.events(self.model.endpoint.base_url + path, headers, content, closing)


@frozen
class Provider:
    """A protocol for speaking to models, named by an endpoint's `api`."""

    name: str
    # Streams a reply into the builder, or raises `ProviderError`. The core retries.
    complete: Callable[[Request, ReplyBuilder], Awaitable[None]]
    # The services that it knows by name.
    endpoints: Mapping[str, Endpoint] = Factory(dict)
    # Lists what a service offers.
    models: Callable[[App, str, Endpoint], Awaitable[list[Model]]] | None = None
    # Runs before a model's first request, to learn its limits or start its server.
    prepare: Callable[[Session, Model], Awaitable[Model]] | None = None
    # It serves the endpoints that name no `api`.
    default: bool = False
