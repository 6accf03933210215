"""The vendors' prompt caches, so that a script's replies report the cached tokens that a real service would."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ._messages import MESSAGES, blocks_of
from ._request import Request
from ._steps import Json
from ._wire import BYTES_PER_TOKEN, without_breakpoints

_FEWEST_CACHED_TOKENS = 1024
_CLAUDE_LIFETIMES = {"5m": 300, "1h": 3600}
_CLAUDE_LOOKBACK_BLOCKS = 20
_AUTOMATIC_LIFETIME = 1800  # OpenAI's default from GPT-5.6 on


@dataclass(frozen=True)
class CacheUse:
    """How a prompt's tokens were billed. `written` includes `written_for_an_hour`."""

    prompt: int
    read: int
    written: int
    written_for_an_hour: int = 0


@dataclass(frozen=True)
class _Prefix:
    """A prompt up to the end of one of its blocks."""

    digest: bytes
    tokens: int
    lifetime: int | None  # in seconds, if the block is a breakpoint


class PromptCache:
    """Pass one to `ScriptedModel`. `clock` gives the time in seconds, so that a test can make it jump.

    Messages requests follow Anthropic's rules: only a breakpoint writes, a lookup goes back 20 blocks from each, and a
    change of `tool_choice` or of thinking voids all but the tools and the system prompt. The other protocols follow
    OpenAI's: each request is cached whole for 30 minutes. On both, a hit renews the entry.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: dict[bytes, tuple[float, int]] = {}  # when each was last used, and its lifetime

    def use(self, request: Request) -> CacheUse:
        """Look a request up, and store what it asks to have stored."""
        is_messages = request.protocol is MESSAGES
        prefixes = list(_prefixes(request, is_messages))
        breakpoints = [index for index, prefix in enumerate(prefixes) if prefix.lifetime]
        lookback = _CLAUDE_LOOKBACK_BLOCKS if is_messages else len(prefixes)
        searched = {index for end in breakpoints for index in range(max(0, end - lookback), end + 1)}
        read = max((prefixes[index].tokens for index in searched if self._renew(prefixes[index])), default=0)

        end_of_written = end_of_hour = read
        for prefix in prefixes:
            if prefix.lifetime and prefix.tokens > read and prefix.tokens >= _FEWEST_CACHED_TOKENS:
                self._entries[prefix.digest] = (self._clock(), prefix.lifetime)
                end_of_written = prefix.tokens
                if prefix.lifetime == _CLAUDE_LIFETIMES["1h"]:
                    end_of_hour = prefix.tokens
        return CacheUse(prefixes[-1].tokens, read, end_of_written - read, end_of_hour - read)

    def _renew(self, prefix: _Prefix) -> bool:
        """Start an entry's lifetime again. False if there is none, or it has run out."""
        if prefix.digest not in self._entries:
            return False
        last_used, lifetime = self._entries[prefix.digest]
        if self._clock() - last_used > lifetime:
            return False
        self._entries[prefix.digest] = (self._clock(), lifetime)
        return True


def _prefixes(request: Request, is_messages: bool) -> Iterator[_Prefix]:
    digest = hashlib.sha256(request.model.encode())
    size = 0
    for block, lifetime in _claude_blocks(request.body) if is_messages else _automatic_blocks(request):
        encoded = json.dumps(without_breakpoints(block)).encode()
        digest.update(encoded)
        size += len(encoded)
        yield _Prefix(digest.digest(), size // BYTES_PER_TOKEN, lifetime)


def _claude_blocks(body: Json) -> Iterator[tuple[object, int | None]]:
    def with_lifetimes(content: str | list[Json]) -> Iterator[tuple[object, int | None]]:
        for block in blocks_of(content):
            control = block.get("cache_control")
            yield block, _CLAUDE_LIFETIMES[control.get("ttl", "5m")] if control else None

    yield from with_lifetimes(body.get("tools", []))
    yield from with_lifetimes(body.get("system", []))
    yield [body.get("tool_choice"), body.get("thinking"), body.get("output_config")], None
    for message in body["messages"]:
        yield from with_lifetimes(message["content"])


def _automatic_blocks(request: Request) -> Iterator[tuple[object, int | None]]:
    *earlier, last = request.conversation.history
    yield [request.body.get("tools"), request.system], None
    for message in earlier:
        yield message, None
    yield last, _AUTOMATIC_LIFETIME
