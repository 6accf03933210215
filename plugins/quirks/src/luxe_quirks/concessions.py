"""When a model refuses something that a request can do without, asking again without it."""

import re
from weakref import WeakKeyDictionary

from attrs import evolve

from luxe_core import App, AssistantMessage, Message, Request, Session

_NEXT_LEVEL = {"off": "minimal", "minimal": "low", "low": "medium", "medium": "high", "xhigh": "high", "high": None}
_MENTIONS_THINKING = r"think|reasoning|effort|budget"


def _without_reasoning(message: Message) -> Message:
    return message.unsigned() if isinstance(message, AssistantMessage) else message


def _without_images(message: Message) -> Message:
    if isinstance(message, AssistantMessage) or not message.images:
        return message
    return evolve(message, images=(), notes=(*message.notes, "An image is left out here: the model refused it."))


# What can be taken out of the messages, how a refusal mentions it, and how to take it out.
_REMOVALS = (
    (
        "reasoning",
        r"signature|encrypted.content|thinking.? block|type .reasoning.|reasoning_(content|details)",
        _without_reasoning,
    ),
    ("images", r"image|\bvision|multi-?modal", _without_images),
)


class Concessions:
    """What models have refused. A concession counts, and the user is told of it, only once it has led to a reply."""

    def __init__(self, app: App) -> None:
        self._app = app
        # For a model and a thinking level that it refused, the level that it took.
        self._levels: dict[tuple[str, str | None], str | None] = {}
        # For each session's running request, what is being given up, and what Luxe does instead.
        self._on_trial: WeakKeyDictionary[Session, dict[str, str]] = WeakKeyDictionary()

    def apply(self, request: Request) -> Request:
        """A new request, at the thinking level that its model is known to take."""
        self._on_trial.pop(request.session, None)
        level = self._levels.get((request.model.name, request.thinking), request.thinking)
        return request if level == request.thinking else evolve(request, thinking=level)

    def concede(self, request: Request, refusal: str) -> Request | None:
        """The request without what the refusal mentions, or None if there is nothing like that to give up."""
        given_up = self._on_trial.setdefault(request.session, {})
        for what, mention, remove in _REMOVALS:
            if re.search(mention, refusal, re.IGNORECASE):
                messages = [remove(message) for message in request.messages]
                if messages != list(request.messages):
                    given_up[f"conversation's {what}"] = "goes on without"
                    return evolve(request, messages=messages)
        if request.thinking and re.search(_MENTIONS_THINKING, refusal, re.IGNORECASE):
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
