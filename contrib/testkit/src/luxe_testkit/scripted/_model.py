"""The script, and what answers each request."""

import itertools
import json
import re
import ssl
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from ._cache import PromptCache
from ._chat import CHAT
from ._request import Request
from ._server import Server
from ._steps import Failure, Json, Raw, Reply
from ._wire import (
    BYTES_PER_TOKEN,
    Exchange,
    Protocol,
    RefusedError,
    amazon_stream,
    check_order,
    check_tool_names,
    event_stream,
)

MODEL_ID = "m"
_IMAGE_TOKENS = 1600
_IMAGE_DATA = re.compile(rb'(?:"data": ?"|;base64,)[\w+/=]{1000,}')

Answer = str | Reply | Failure | Raw
Step = Answer | Callable[[Request], Answer]
Route = Json | Failure | Raw

# One document that is a list of models in all three vendors' formats.
_MODEL_LIST = {
    "object": "list",
    "data": [
        {
            "id": MODEL_ID,
            # OpenAI's fields
            "object": "model",
            "created": 0,
            "owned_by": "script",
            # Anthropic's fields
            "type": "model",
            "display_name": MODEL_ID,
            "lifecycle": "active",
            "created_at": "1970-01-01T00:00:00Z",
        }
    ],
    "has_more": False,
    "models": [{"name": f"models/{MODEL_ID}", "supportedGenerationMethods": ["generateContent"]}],
}


@dataclass(frozen=True)
class Rejection:
    """A request that a real service would have refused."""

    why: str
    request: Request


def offers_no_tools(request: Request) -> bool:
    """The usual test for a side request, such as a client asking for a title."""
    return not request.body.get("tools")


class ScriptedModel:
    """Answers each model request with the next step of its script, or else with `reply(request)`.

    Callables run on the request's own thread, so one may wait without holding up the others.

    Args:
        is_side_request: Requests that it accepts get a fixed reply and use up no step.
        strict: Refuse what a real service would, and list it in `rejected`.
        window: In tokens. A longer request gets the vendor's overflow error and uses up no step.
        keep_bodies: Turn off for a long run, so that `requests` holds only paths and times.
        tls: Serve HTTPS with this context.
        cache: Work out each reply's cached tokens by the vendor's rules, in place of those in the script.
    """

    def __init__(
        self,
        reply: Callable[[Request], Answer] | None = None,
        *,
        is_side_request: Callable[[Request], bool] | None = None,
        strict: bool = True,
        window: int | None = None,
        port: int = 0,
        keep_bodies: bool = True,
        tls: ssl.SSLContext | None = None,
        cache: PromptCache | None = None,
    ) -> None:
        self.reply = reply
        self.is_side_request = is_side_request
        self.strict = strict
        self.window = window
        self.cache = cache
        self.port = port
        self.keep_bodies = keep_bodies
        self.requests: list[Request] = []
        """Every request for a reply, in order of arrival."""
        self.rejected: list[Rejection] = []
        """The invalid ones among them. Overflows and scripted failures are not listed."""
        self.lookups: list[Request] = []
        """Every other request."""
        self.routes: dict[str, Route | Callable[[Request], Route]] = {
            "/v1/models": _MODEL_LIST,
            "/v1/messages/count_tokens": {"input_tokens": 100},
            "/v1/responses/input_tokens": {"object": "response.input_tokens", "input_tokens": 100},
        }
        """What answers a lookup, by path."""
        self.steps: deque[Step] = deque()
        """What is left of the script."""
        self._has_paused = False
        self._tls = tls
        self._serials = itertools.count(1)
        self._lock = threading.Lock()
        self._server: Server | None = None

    @property
    def url(self) -> str:
        """The origin, without the /v1 suffix."""
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    def script(self, *steps: Step) -> Self:
        """Queue steps, each of which answers one request."""
        self.steps.extend(steps)
        return self

    def start(self) -> Self:
        self._server = Server(self.port, self._answer, self._tls)
        self.port = self._server.server_port
        return self

    def stop(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _answer(self, request: Request) -> Raw:
        protocol = request.protocol
        if protocol is None:
            self.lookups.append(request)
            route = self.routes.get(request.path, Failure(404, f"no route {request.path}"))
            return _encode(route(request) if callable(route) else route, CHAT)
        self.requests.append(request)
        answer = self._refusal(request, protocol) or self._next_answer(request)
        if isinstance(answer, str):
            answer = Reply(answer)
        response = self._in_protocol(answer, request, protocol) if isinstance(answer, Reply) else answer
        if not self.keep_bodies:
            request.forget_body()
        return _encode(response, protocol)

    def _refusal(self, request: Request, protocol: Protocol) -> Failure | None:
        """The error that a real service would answer with, if any."""
        try:
            if self.strict:
                protocol.check(request.body, request.model)
                check_order(request.conversation, resumes_a_reply=self._has_paused)
                check_tool_names(request.conversation)
        except (RefusedError, LookupError, TypeError, AttributeError) as error:
            why = str(error) if isinstance(error, RefusedError) else f"Malformed request: {error!r}"
            self.rejected.append(Rejection(why, request))
            return Failure(400, why)
        if self.window and _tokens(request) > self.window:
            return protocol.overflow(_tokens(request), self.window)
        return None

    def _next_answer(self, request: Request) -> Answer:
        if self.is_side_request and self.is_side_request(request):
            return Reply("Scripted run", input_tokens=100)
        request.scripted = True
        with self._lock:
            step = self.steps.popleft() if self.steps else self.reply
        if step is None:
            return Failure(400, f"The script ran out at request {len(self.requests)}.")
        try:
            return step(request) if callable(step) else step
        except Exception as error:  # A dropped connection would only be retried, and hide the cause.
            return Failure(400, f"A step of the script raised {error!r}")

    def _in_protocol(self, reply: Reply, request: Request, protocol: Protocol) -> Route:
        self._has_paused = reply.paused
        if self.cache:
            use = self.cache.use(request)
            reply = replace(
                reply,
                input_tokens=use.prompt,
                cache_read_tokens=use.read,
                cache_write_tokens=use.written,
                hour_write_tokens=use.written_for_an_hour,
            )
        tokens = _tokens(request) if reply.input_tokens is None else reply.input_tokens
        exchange = Exchange(reply, request.body, request.model, next(self._serials), tokens)
        if request.path.endswith("/invoke-with-response-stream"):
            return Raw(amazon_stream(protocol.stream(exchange)), content_type="application/vnd.amazon.eventstream")
        if request.streams:
            return Raw(event_stream(protocol.stream(exchange)))
        return protocol.respond(exchange)


def _tokens(request: Request) -> int:
    """An image takes the same few tokens however many bytes it has."""
    text, images = _IMAGE_DATA.subn(b"", request.raw) if b"image/" in request.raw else (request.raw, 0)
    return len(text) // BYTES_PER_TOKEN + images * _IMAGE_TOKENS


def _encode(response: Route, protocol: Protocol) -> Raw:
    match response:
        case Raw():
            return response
        case Failure(status=status, headers=headers):
            return Raw(json.dumps(protocol.error(response)), status, "application/json", headers=headers)
    return Raw(json.dumps(response), content_type="application/json")
