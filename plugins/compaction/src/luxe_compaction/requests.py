"""Choosing which of the user's own messages come through a compaction word for word."""

from collections.abc import Sequence

from attrs import frozen

from luxe_core import AssistantMessage, Message, Note, UserMessage

from .sizes import shorten, tokens_of

_FEWEST_TOKENS_FOR_A_REQUEST = 100
_MOST_TOKENS_FOR_OLDER_REQUESTS = 20_000


@frozen
class QuotedRequests:
    """The user's messages that a compaction quotes, oldest first."""

    texts: tuple[str, ...]
    were_shortened: bool

    @property
    def tokens(self) -> int:
        return sum(map(tokens_of, self.texts))


def requests_in(messages: Sequence[Message], quoted_earlier: Sequence[str] | None) -> list[str]:
    """All that the user has said, as prompts or as steering, oldest first."""
    said = list(quoted_earlier or ())
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            continue
        is_earlier_compaction = index == 0 and quoted_earlier is not None
        if isinstance(message, UserMessage) and not is_earlier_compaction:
            said.append(message.text)
        said += [steering for note in message.notes if (steering := Note(note).steering) is not None]
    return said


def choose_requests(said: Sequence[str], budget: int) -> QuotedRequests:
    """The first and the latest request always stay. The others stay, from the newest back, while they fit."""
    first = said[0]
    later = list(dict.fromkeys(reversed(said[1:])))  # newest first, and each only once
    essential = [first, *later[:1]]

    # Each of the two may have half the budget, and whatever the other leaves of its half.
    half = budget // 2
    unused = max(0, budget - sum(min(tokens_of(text), half) for text in essential))
    limit = max(_FEWEST_TOKENS_FOR_A_REQUEST, half + unused)
    kept_essential = [shorten(text, limit) for text in essential]

    tokens_left = min(half - sum(map(tokens_of, kept_essential)), _MOST_TOKENS_FOR_OLDER_REQUESTS)
    between: list[str] = []
    for text in later[1:]:
        if text != first and tokens_of(text) <= tokens_left:
            between.insert(0, text)
            tokens_left -= tokens_of(text)
    texts = (kept_essential[0], *between, *kept_essential[1:])
    return QuotedRequests(texts, were_shortened=kept_essential != essential)
