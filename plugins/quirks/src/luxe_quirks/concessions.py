"""When a model refuses something that a request can do without, asking again without it."""

import re
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from attrs import evolve

from luxe_core import App, AssistantMessage, Message, ProviderError, Request, Session

_NEXT_LEVEL = {"off": "minimal", "minimal": "low", "low": "medium", "medium": "high", "xhigh": "high", "max": "xhigh"}
_MENTIONS_THINKING = r"think|reasoning|effort|budget"
_MENTIONS_OLD_REASONING = r"signature|encrypted.content|thinking.? block|type .reasoning.|reasoning_(content|details)"
_MENTIONS_IMAGES = r"image|\bvision|multi-?modal"
_MENTIONS_TOO_MANY = r"too m(any|uch)|at most|up to|exceed|maximum"
_MENTIONS_CACHE_LIFETIME = r"\bttl\b"
_LONG_CACHE = "cache's longer lifetime"
_KEY_REFUSED, _TOO_LARGE = (401, 403), 413


def _without_reasoning(messages: Sequence[Message]) -> list[Message]:
    return [message.unsigned() if isinstance(message, AssistantMessage) else message for message in messages]


def _without_images(messages: Sequence[Message], end: int, why: str) -> list[Message]:
    """The messages with no image before `end`. Reasoning that is signed over a changed message goes too."""
    kept: list[Message] = []
    has_changed = False
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            message = message.unsigned() if has_changed else message
        elif message.images and index < end:
            message = evolve(message, images=(), text=f"{message.text}\n\n(An image is left out here: {why}.)")
            has_changed = True
        kept.append(message)
    return kept


def _start_of_last_round(messages: Sequence[Message]) -> int:
    return max((index for index, message in enumerate(messages) if isinstance(message, AssistantMessage)), default=0)


def _lesser_conversations(messages: Sequence[Message], error: ProviderError) -> dict[str, list[Message]]:
    """The forms of the conversation that might answer a refusal, best first, each under what it goes without."""

    def mentions(pattern: str) -> bool:
        return bool(re.search(pattern, str(error), re.IGNORECASE))

    is_too_large = error.status == _TOO_LARGE and not error.window
    refuses_images = error.kind == "fatal" and mentions(_MENTIONS_IMAGES)
    lesser = {}
    if error.kind == "fatal" and mentions(_MENTIONS_OLD_REASONING):
        lesser["reasoning"] = _without_reasoning(messages)
    if is_too_large or (refuses_images and mentions(_MENTIONS_TOO_MANY)):
        lesser["older images"] = _without_images(messages, _start_of_last_round(messages), "there was no room for it")
    if is_too_large or refuses_images:
        lesser["images"] = _without_images(messages, len(messages), "the service refused it")
    return lesser


class Concessions:
    """What models have refused. A concession counts, and the user is told of it, only once it has led to a reply."""

    def __init__(self, app: App) -> None:
        self._app = app
        # For a model and a thinking level that it refused, the level that it took.
        self._levels: dict[tuple[str, str | None], str | None] = {}
        self._short_cache_only: set[str] = set()  # the models that refused a longer lifetime
        # For each session's running request, what is being given up, and what Luxe does instead.
        self._on_trial: WeakKeyDictionary[Session, dict[str, str]] = WeakKeyDictionary()

    def applied_to(self, request: Request) -> Request:
        """A new request, without what its model is known to refuse."""
        self._on_trial.pop(request.session, None)
        model = request.model.name
        if model in self._short_cache_only:
            request = evolve(request, expected_pause=0)
        return evolve(request, thinking=self._levels.get((model, request.thinking), request.thinking))

    def concede(self, request: Request, error: ProviderError) -> Request | None:
        """The request without what the refusal mentions, or None if there is nothing like that to give up."""
        if error.status in _KEY_REFUSED:
            return None
        given_up = self._on_trial.setdefault(request.session, {})
        if request.wants_long_cache and re.search(_MENTIONS_CACHE_LIFETIME, str(error), re.IGNORECASE):
            given_up[_LONG_CACHE] = "uses the usual one"
            return evolve(request, expected_pause=0)
        for what, messages in _lesser_conversations(request.messages, error).items():
            if messages != list(request.messages):
                given_up[f"conversation's {what}"] = "goes on without"
                return evolve(request, messages=messages)
        if request.thinking and error.kind == "fatal" and re.search(_MENTIONS_THINKING, str(error), re.IGNORECASE):
            level = _NEXT_LEVEL.get(request.thinking)
            given_up["thinking level"] = f"uses {level or 'its default'}"
            return evolve(request, thinking=level)
        return None

    def confirm(self, request: Request) -> None:
        """This request got a reply, so what was given up for it stays given up."""
        model = request.model.name
        for what, instead in self._on_trial.pop(request.session, {}).items():
            self._app.warn(f"{model} refused the {what}, so Luxe {instead}.")
            self._levels[model, request.session.thinking] = request.thinking
            if what == _LONG_CACHE:
                self._short_cache_only.add(model)
