"""Measuring messages, and writing them out within a budget. Sizes are in Luxe's estimated tokens."""

from collections.abc import Iterable, Sequence

from luxe_core import AssistantMessage, Message, Session, ToolResult, UserMessage, clip, estimate_tokens, to_wire

_SHORTEST_EXCERPT = 40
_HIGHEST_DENSITY = 2.0


def tokens_in(messages: Iterable[Message]) -> int:
    return sum(map(estimate_tokens, messages))


def tokens_of(text: str) -> int:
    return estimate_tokens(UserMessage(text))


def shorten(text: str, tokens: int) -> str:
    """The text, or its start and end if it is longer than so many tokens."""
    characters = len(text) * max(tokens, _SHORTEST_EXCERPT) // tokens_of(text)
    return clip(text, characters)


def measured_density(session: Session) -> float:
    """How many tokens the provider counted, at its last reply, for each one that Luxe estimates. From 1 to 2."""
    history = session.history
    replies = [index for index, message in enumerate(history.messages) if isinstance(message, AssistantMessage)]
    end_of_last_reply = replies[-1] + 1 if replies else 0
    counted = history.tokens - tokens_in(history.messages[end_of_last_reply:])
    estimated = history.fixed_tokens + tokens_in(history.messages[:end_of_last_reply])
    return min(_HIGHEST_DENSITY, max(1.0, counted / estimated))


def transcript(messages: Sequence[Message], budget: int) -> str:
    """The messages as plain text, within a budget.

    The first may have half of it, or more if the others need less. Of the others, the longest are shortened, and if
    that is not enough, the oldest are left out.
    """
    first, *others = map(_transcript_entry, messages)
    first = shorten(first, max(budget // 2, budget - sum(map(tokens_of, others))))
    budget -= tokens_of(first)
    most_entries = max(1, budget // _SHORTEST_EXCERPT)
    others = others[-most_entries:]
    limit = _largest_even_limit([tokens_of(entry) for entry in others], budget)
    return "\n\n".join([first, *(shorten(entry, limit) for entry in others)])


def _largest_even_limit(sizes: list[int], budget: int) -> int:
    """The largest limit on each size that keeps their sum within the budget."""
    remaining = len(sizes)
    for size in sorted(sizes):
        even_share = budget // remaining
        if size > even_share:
            return even_share
        budget -= size
        remaining -= 1
    return max(sizes, default=0)


def _transcript_entry(message: Message) -> str:
    match message:
        case UserMessage():
            return f"User: {message.text}"
        case ToolResult():
            return f"Result of {message.name}: {message.text}"
        case AssistantMessage():
            lines = [f"You: {message.text}"] if message.text else []
            lines += [f"Call: {call.name} {to_wire(call.arguments).decode()}" for call in message.calls]
            return "\n".join(lines)
