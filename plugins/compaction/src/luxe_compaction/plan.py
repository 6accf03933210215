"""Dividing a history into what is summarised and what stays word for word."""

from collections.abc import Sequence

from attrs import frozen

from luxe_core import Message, Session, ToolResult, UserMessage, estimate_tokens

from .requests import QuotedRequests, choose_requests, requests_in
from .sizes import tokens_in, tokens_of, transcript

_MOST_RECENT_TOKENS = 20_000
_FEWEST_SUMMARY_TOKENS = 150
_MOST_SUMMARY_TOKENS = 3000
_NOTE_TOKENS = 300  # for the heading, and for what the context hook puts back


@frozen
class Plan:
    """What one compaction will do with a history."""

    summarised: Sequence[Message]
    kept: Sequence[Message]  # the latest whole rounds
    requests: QuotedRequests  # the user's own words from among `summarised`, and from earlier compactions
    last_round_excerpt: str  # stands in for a last round that is too large to keep
    summary_tokens: int  # how long a summary to ask for
    density: float  # how many tokens the provider counts for each one that Luxe estimates


def make_plan(
    session: Session, threshold: int, quoted_earlier: Sequence[str] | None, density: float, summary: str = ""
) -> Plan:
    """Divide the session's history. Each part's size is a share of the window.

    `quoted_earlier` are the requests in the compaction that the history starts with, or None if it starts with none.
    Once the `summary` is written, pass it, and room is left for its real size.
    """
    messages, fixed_tokens = session.history.messages, session.history.fixed_tokens
    # From here on, sizes are in Luxe's estimated tokens, and leave out the system prompt and the tools.
    space = int((session.model.usable_window - fixed_tokens) / density)
    space_under_threshold = int((threshold - fixed_tokens) / density)
    summary_tokens = max(_FEWEST_SUMMARY_TOKENS, min(space_under_threshold // 8, _MOST_SUMMARY_TOKENS))
    space_beside_summary = space - max(summary_tokens, tokens_of(summary)) - _NOTE_TOKENS
    requests_budget = space * 3 // 5
    recent_budget = min(space_under_threshold // 4, tokens_in(messages) // 2, _MOST_RECENT_TOKENS)

    split = _start_of_recent_rounds(messages, recent_budget)
    older, recent = messages[:split], messages[split:]
    said = requests_in(older, quoted_earlier)
    requests = choose_requests(said, requests_budget)
    if tokens_in(recent) + requests.tokens <= space_beside_summary:
        return Plan(older, recent, requests, "", summary_tokens, density)

    if isinstance(messages[-1], UserMessage):
        # The model must read a new prompt whole, so the earlier requests give way.
        requests = choose_requests(said, space_beside_summary - tokens_in(recent))
        return Plan(older, recent, requests, "", summary_tokens, density)

    # The last round is too large to keep, so it is summarised too, and shown in short.
    requests = choose_requests(requests_in(messages, quoted_earlier), requests_budget)
    excerpt = transcript(recent, (space_beside_summary - requests.tokens) // 2)
    return Plan(list(messages), [], requests, excerpt, summary_tokens, density)


def _start_of_recent_rounds(messages: Sequence[Message], budget: int) -> int:
    """The index at which the latest whole rounds that fit the budget begin.

    The last round is among them even if it does not fit, since the model has not read its results yet.
    """
    start = len(messages)
    tokens = 0
    for index in reversed(range(1, len(messages))):
        tokens += estimate_tokens(messages[index])
        has_last_round = start < len(messages)
        if tokens > budget and has_last_round:
            break
        if not isinstance(messages[index], ToolResult):  # a result cannot be parted from its call
            start = index
    return start
