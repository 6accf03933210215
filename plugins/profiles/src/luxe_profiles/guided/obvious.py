"""The steps that need no model: looking before a task, and checking after a change. They are judged like any call."""

from luxe_core import Read, Session, ToolCall, in_thread

from .names import all_removed_names
from .needs import mentions_tests
from .relevance import relevant_reads
from .suite import has_tests
from .trail import Trail


async def obvious_calls(session: Session, trail: Trail) -> list[ToolCall]:
    """The calls to make now without asking the model, if there are any."""
    tools_called = [step.call.name for step in trail.steps]
    if not tools_called and _should_test_first(session, trail):
        return [ToolCall("", "test", {})]
    if tools_called in ([], ["test"]):
        return await _first_reads(session, trail)
    if trail.is_change(trail.steps[-1]):
        return _checks(session, trail)
    last, tested = trail.steps[-1], trail.last("test")
    may_be_mended = last.call.name == "bash" and not last.result.is_error and trail.wants_change
    if may_be_mended and tested and tested.result.is_error and not tested.result.refused:
        return [ToolCall("", "test", tested.call.arguments)]
    return []


def _should_test_first(session: Session, trail: Trail) -> bool:
    can_test = "test" in session.tools and has_tests(trail.files)
    return can_test and trail.need in ("fix", "edit") and mentions_tests(trail.prompt)


async def _first_reads(session: Session, trail: Trail) -> list[ToolCall]:
    if "read" not in session.tools:
        return []
    root = session.workspace.root
    task = "\n".join([trail.prompt, *(step.result.text for step in trail.steps)])
    may_guess = trail.is_first_prompt or bool(trail.steps)  # a later prompt may be no more than "thanks"
    relevant = await in_thread(lambda: relevant_reads(root, trail.files, task, may_guess=may_guess))
    allowed = [read for read in relevant if session.judge("read", [Read(root / read["path"])]).decision == "allow"]
    return [ToolCall("", "read", read) for read in allowed]


def _checks(session: Session, trail: Trail) -> list[ToolCall]:
    """After a change: a search for the names that it took away, and the run that it is meant to mend."""
    calls = []
    removed = sorted(all_removed_names(trail))
    if removed and "grep" in session.tools:
        calls.append(ToolCall("", "grep", {"pattern": rf"\b({'|'.join(removed)})\b"}))
    tested = trail.last("test")
    if tested and not tested.result.refused:
        calls.append(ToolCall("", "test", tested.call.arguments))
    ran = trail.last("bash")
    if trail.wants_crash_fixed and ran and ran.result.is_error and not ran.result.refused:
        calls.append(ToolCall("", "bash", ran.call.arguments))
    return calls
