"""Getting the summary from the model, however full the context is."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from luxe_core import AssistantMessage, LuxeError, Message, ProviderError, Session, UserMessage, prompt_text

from .plan import Plan
from .sizes import tokens_in, tokens_of, transcript

_SHORT_SUMMARY_TOKENS = 1000
_TRANSCRIPT_TRIES = 3


async def summarise(session: Session, plan: Plan, focus: str) -> str:
    """Try each way of asking until one gives a summary. Raises `LuxeError` if none does."""
    failure = LuxeError("the model wrote no summary.")
    for messages in _ways_to_ask(session, plan, _instruction(plan, focus)):
        try:
            reply = await session.complete(messages, max_tokens=_output_limit(plan))
        except ProviderError as error:
            if error.kind != "overflow":
                raise
            if error.window:
                session.selection.limit_window(error.window)
            failure = error
            continue
        if _is_a_summary(reply):
            return reply.text.strip()
    raise failure


def _instruction(plan: Plan, focus: str) -> str:
    instruction = prompt_text(__package__, "summary", words=plan.summary_tokens * 2 // 3)
    return f"{instruction}\n\nAbove all, cover this: {focus}" if focus else instruction


def _output_limit(plan: Plan) -> int | None:
    """In a small window a summary must not run on. In a larger one, the model's own limit will do."""
    if plan.summary_tokens >= _SHORT_SUMMARY_TOKENS:
        return None
    return 4 * plan.summary_tokens  # thinking counts too


def _is_a_summary(reply: AssistantMessage) -> bool:
    text = reply.text.strip()
    calls_a_tool = bool(reply.calls) or text.startswith("<tool_call>")  # some servers allow that all the same
    return bool(text) and not calls_a_tool and reply.stop != "refusal"


def _ways_to_ask(session: Session, plan: Plan, instruction: str) -> Iterator[list[Message]]:
    """First the conversation itself, if it fits, since the provider has that cached. Then ever shorter transcripts."""
    for conversation in (session.history.messages, plan.summarised):
        if tokens_in(conversation) <= _room_for_messages(session, plan, instruction):
            yield _followed_by(conversation, instruction)
            break
    budget = 2 * tokens_in(plan.summarised)
    for _ in range(_TRANSCRIPT_TRIES):
        # The room is measured afresh, since an overflow on the way may have shown the window to be smaller.
        budget = min(budget, _room_for_messages(session, plan, instruction))
        text = transcript(plan.summarised, budget)
        yield [UserMessage(f"<transcript>\n{text}\n</transcript>", notes=(instruction,))]
        budget //= 3


def _room_for_messages(session: Session, plan: Plan, instruction: str) -> int:
    window = min(session.model.usable_window, session.model.window - 2 * plan.summary_tokens)
    return int(window / plan.density) - session.history.fixed_tokens - tokens_of(instruction)


def _followed_by(conversation: Sequence[Message], instruction: str) -> list[Message]:
    """The conversation and then the instruction, in an order of roles that every service takes."""
    *earlier, last = conversation
    if isinstance(last, AssistantMessage):
        return [*conversation, UserMessage(instruction)]
    return [*earlier, evolve(last, notes=(*last.notes, instruction))]
