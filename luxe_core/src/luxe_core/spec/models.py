"""Models, the services that host them, and the providers that speak to those."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from attrs import Factory, evolve, field

from ..basics.data import Json, to_wire
from ..basics.errors import ConfigError
from ..basics.values import frozen, positive
from .messages import AssistantMessage, Message, Text, ToolResult, Usage, UserMessage
from .reply import ReplyBuilder
from .tools import ToolSpec

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..host.app import App

# How hard a model thinks.
Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
# Every thinking level, from the least to the most.
THINKING_LEVELS: tuple[str, ...] = get_args(Thinking)
# How a model was trained to change files: by replacing one string with another, or with a patch.
EditFormat = Literal["replace", "patch"]
# How a model's prompt cache is filled: by itself, up to marks in the request, or up to marks that name a lifetime.
Caching = Literal["automatic", "marked", "timed"]
# Turns the bytes of a response into its events' data, as `read_events` does for server-sent events.
EventReader = Callable[[AsyncIterator[bytes]], AsyncIterator[tuple[Literal["data", "error"], bytes]]]

DEFAULT_WINDOW = 128_000
_SHORT_CACHE_SECS = 240  # five minutes, counted from the request, less the time that its reply may take
_REPLY_BEFORE_NOTES = AssistantMessage((Text("(Reading the results.)"),))


@frozen
class Price:
    """Dollars per million tokens. Cache reads and writes cost what input does, unless they are given.

    Each of `tiers` is the price of a whole request whose prompt has more tokens than that tier's `above`.
    """

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    long_cache_write: float | None = None  # for the longer lifetime; twice the input unless it is given
    tiers: tuple[Price, ...] = ()
    above: int = 0

    def of(self, usage: Usage, long_cache_writes: int = 0) -> float:
        """What one request costs, in dollars. `long_cache_writes` is a part of `usage.cache_write`."""
        if reached := [tier for tier in self.tiers if usage.prompt > tier.above]:
            return max(reached, key=lambda tier: tier.above).of(usage, long_cache_writes)
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        long_write = 2 * self.input if self.long_cache_write is None else self.long_cache_write
        plain = usage.input * self.input + usage.output * self.output
        written = (usage.cache_write - long_cache_writes) * write + long_cache_writes * long_write
        return (plain + usage.cache_read * read + written) / 1e6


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
    auth: str = ""  # the name of the `Credentials` that stand in for a key

    def url(self, path: str) -> str:
        """The address of `path` at this service. A `base_url` that was pasted may hold that path, and a query."""
        base, _, query = self.base_url.partition("?")
        url = base.rstrip("/").removesuffix(path) + path
        separator = "&" if "?" in path else "?"
        return url + separator + query if query else url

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
    context_window: int | None = field(default=None, validator=positive)
    max_tokens: int | None = field(default=None, validator=positive)
    cost: Price | None = None
    options: Json = Factory(dict)
    note: str = ""  # for lists of models, such as the size of a download
    is_local: bool = False  # its server is one that people run on their own machines
    needs_download: bool = False  # its files must be fetched before it can answer
    thinking_levels: tuple[Thinking, ...] | None = None  # those that it takes; empty if it takes none
    default_thinking: Thinking | None = None  # asked for when the user names no level
    edit_format: EditFormat | None = None
    cache: Caching | None = None

    def with_defaults(self, **facts: Any) -> Model:
        """This model, with each of these fields set unless it is known already."""
        return evolve(self, **{name: value for name, value in facts.items() if getattr(self, name) is None})

    def thinking_for(self, wanted: str | None) -> str | None:
        """The level to ask for: the one wanted or the default, moved to the nearest that the model takes."""
        level, taken = wanted or self.default_thinking, self.thinking_levels
        if level is None or taken is None:
            return level
        if level != "off":  # someone who asks for a little thinking does not want none
            taken = tuple(one for one in taken if one != "off")
        rank = THINKING_LEVELS.index
        return min(taken, key=lambda one: (abs(rank(one) - rank(level)), rank(one)), default=None)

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

    @property
    def is_web_page(self) -> bool:
        """Whether the body is HTML, which comes from something in front of the service, such as a gateway."""
        return self.body.lstrip().lower().startswith(("<!doctype html", "<html"))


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
    is_aside: bool = False  # its reply will not join the history, and no call in it will run
    expected_pause: float = 0  # the seconds that may well pass before the session's next request
    thinking_tags: Mapping[str, str] = Factory(dict)  # opening and closing tags; text inside them is thinking

    @property
    def wants_long_cache(self) -> bool:
        """Whether a longer cache lifetime is on offer, and worth its higher price."""
        return self.model.cache == "timed" and self.expected_pause > _SHORT_CACHE_SECS

    def with_notes_apart(self, *, needs_reply_between: bool = False) -> Request:
        """This request, with the notes on each round's results in a user message after them.

        Models are taught to distrust orders inside a tool's result, and that is where notes would otherwise go.
        """
        if not any(message.notes for message in self.messages if isinstance(message, ToolResult)):
            return self
        messages: list[Message] = []
        notes: tuple[str, ...] = ()
        for message, following in zip(self.messages, [*self.messages[1:], None], strict=True):
            if isinstance(message, ToolResult) and message.notes:
                notes += message.notes
                message = evolve(message, notes=())
            messages.append(message)
            if notes and not isinstance(following, ToolResult):
                if needs_reply_between:
                    messages.append(_REPLY_BEFORE_NOTES)
                messages.append(UserMessage("", notes=notes))
                notes = ()
        return evolve(self, messages=messages)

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
        self,
        path: str,
        headers: Mapping[str, str],
        body: Json,
        key: str,
        items: list[bytes],
        *closing: str,
        reader: EventReader | None = None,
    ) -> AsyncIterator[Json]:
        """Send a request to the model's service, and yield its events up to one whose type is in `closing`.

        The user's `body` option is laid over `body`, and the encoded `items` go in as an array under `key`.
        `reader` is for a stream that is not made of server-sent events.
        """
        if not isinstance(extra := self.options.get("body", {}), dict):
            raise ConfigError(f"In models.json, for {self.model.name}: options.body must be an object.")
        for name, value in extra.items():
            if isinstance(value, dict) and isinstance(body.get(name), dict):
                value = body[name] | value
            body = {**body, name: value}
        head = self.session.shared(_LastBody).encoded(body)
        pieces = items[:] or [b""]  # the history is large, so it is copied once, with its ends already in place
        pieces[0] = b'%b,"%b":[%b' % (head.removesuffix(b"}"), key.encode(), pieces[0])
        pieces[-1] += b"]}"
        content = b",".join(pieces)
        app, endpoint = self.session.app, self.model.endpoint
        if not endpoint.base_url:
            variable = f"{source}, or " if (source := self.options.get("address_from")) else ""
            raise ConfigError(f"{self.model.provider} needs an address: set {variable}base_url in models.json.")
        url = endpoint.url(path)
        if not endpoint.auth:
            return app.http.events(url, headers, content, closing, reader)

        async def signed_events() -> AsyncIterator[Json]:
            proof = await app.models.credentials(endpoint).headers(endpoint, url, content)
            async for event in app.http.events(url, {**headers, **proof}, content, closing, reader):
                yield event

        return signed_events()


class _LastBody:
    """A session's last request without its messages. That is mostly the tools, so the next is usually the same."""

    def __init__(self, _session: Session) -> None:
        self._body: Json | None = None
        self._encoded = b""

    def encoded(self, body: Json) -> bytes:
        if body != self._body:
            self._encoded = to_wire(body)
            self._body = json.loads(self._encoded)  # a copy, since its provider may change the original
        return self._encoded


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
