"""A model's output limit: raised when a service's own default cuts a reply, and lowered when a service asks."""

import re

from attrs import evolve

from luxe_core import AssistantMessage, ProviderError, Request, estimate_tokens

from .wordings import without_thousands_commas

_FIRST_RAISED_LIMIT, _HIGHEST_RAISED_LIMIT = 16_384, 65_536
_LOWEST_USEFUL_LIMIT = 256
_NAMES_THE_LIMIT = r"max\w*?_?tokens|(?:maximum|completion|output) tokens|in the (?:completion|output)"
_STATED_PROMPT = (
    r"(\d+) (?:in the messages|in your prompt|input tokens|of text input|tokens from the input|.inputs. tokens)"
    r"|limit: (\d+) \+"
)


class OutputLimits:
    """What the replies and refusals so far have shown of each model's limit."""

    def __init__(self) -> None:
        self._raised: dict[str, int] = {}  # to send where no limit is known
        self._highest: dict[str, int] = {}  # the most that a service says it takes
        self._on_trial: dict[str, int] = {}  # the same, until a reply shows that it was read rightly

    def limit_for(self, request: Request) -> int | None:
        name, limit = request.model.name, request.max_tokens
        if limit is None and name in self._raised:
            limit = max(min(self._raised[name], _room(request, request.model.window)), _LOWEST_USEFUL_LIMIT)
        return limit and min(limit, self._highest.get(name, limit))

    def learn_from_cut(self, request: Request, reply: AssistantMessage) -> None:
        """Raise the limit, unless it is the model's known one. A cut answer is then void, and is asked for again."""
        model, written = request.model, reply.usage.output
        if model.max_tokens or request.is_aside:
            return
        wanted = max(4 * (request.max_tokens or written), _FIRST_RAISED_LIMIT)
        self._raised[model.name] = min(wanted, _HIGHEST_RAISED_LIMIT)
        next_limit = self.limit_for(evolve(request, max_tokens=None)) or 0
        would_go_further = next_limit >= 2 * written >= 2 * _LOWEST_USEFUL_LIMIT
        # A cut call and a reply that said nothing are both explained to the model, with the new limit in force.
        if would_go_further and reply.text and not reply.calls:
            problem = f"the service cut the reply at {written:,} tokens, so Luxe asks for up to {next_limit:,}"
            raise ProviderError(problem, "garbled", retry_after=0)

    def lowered(self, request: Request, error: ProviderError) -> Request | None:
        """The request with the limit that this refusal asks for, if it is about the limit."""
        sent, said = request.max_tokens, str(error).partition("): ")[2].lower()
        said = without_thousands_commas(said)
        if per_minute := re.search(r"limit:? (\d+), requested:? (\d+)", said):
            excess = int(per_minute[2]) - int(per_minute[1])
            return _with_limit(request, (sent or 0) - excess, lowest=1024)
        if not re.search(_NAMES_THE_LIMIT, said) or re.search(r"budget|not supported|unsupported", said):
            return None
        if error.kind == "overflow":
            return _within_window(request, error, said)
        ceiling = sent or _HIGHEST_RAISED_LIMIT  # a protocol that needs a limit may have sent one of its own
        stated = [int(number) for number in re.findall(r"(?<![\w.-])\d+(?![\w-]| \(exclusive\))", said)]
        stated += [int(bound) - 1 for bound in re.findall(r"(\d+) \(exclusive\)", said)]
        lower = [number for number in stated if _LOWEST_USEFUL_LIMIT <= number < ceiling]
        if not lower and not sent:
            return None
        limit = min(lower) if lower and not sent else max(lower, default=ceiling // 2)
        if error.kind == "quota":  # what a balance can afford changes with each request
            return _with_limit(request, limit, lowest=4096) if lower else None
        lesser = _with_limit(request, limit, lowest=1024 if not lower else _LOWEST_USEFUL_LIMIT)
        if lesser:
            self._on_trial[request.model.name] = limit
        return lesser

    def confirm(self, request: Request) -> None:
        """This request got a reply, so the limit that it was lowered to is the model's."""
        name = request.model.name
        if (limit := self._on_trial.pop(name, None)) and limit == request.max_tokens:
            self._highest[name] = limit


def _within_window(request: Request, error: ProviderError, said: str) -> Request | None:
    """Some services count the limit against the window. If the prompt leaves little room, compaction is the cure."""
    window = error.window or request.model.window
    room = _room(request, window)
    if stated := re.search(_STATED_PROMPT, said):
        room = min(room, window - int(stated[1] or stated[2]) * 21 // 20)
    lesser = _with_limit(request, room, lowest=max(window // 16, _LOWEST_USEFUL_LIMIT))
    if lesser and error.window:
        request.session.selection.limit_window(error.window)
    return lesser


def _room(request: Request, window: int) -> int:
    """The tokens that a window has left after the prompt, whose size is only an estimate."""
    history = request.session.history
    prompt = history.fixed_tokens + sum(map(estimate_tokens, request.messages)) if request.is_aside else history.tokens
    return window - prompt * 11 // 10


def _with_limit(request: Request, limit: int, lowest: int) -> Request | None:
    is_lower = request.max_tokens is None or limit < request.max_tokens
    return evolve(request, max_tokens=limit) if is_lower and limit >= lowest else None
