"""The `fresh` reviewer: a new session that only reads, and knows nothing of how the work came about."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from luxe_core import (
    App,
    AssistantMessage,
    Call,
    Effect,
    Event,
    LuxeError,
    Mode,
    Output,
    Read,
    Retrying,
    Session,
    Tool,
    TurnEnded,
    Verdict,
    prompt_text,
    tool,
)
from luxe_core.checks import Review, Reviewer, ReviewRequest

from . import MODE_NAME

MOST_CALLS = 24
_VERDICT = "review_verdict"
_DOUBTS = (
    "The checks have these doubts. Approve only if the task accounts for each one. "
    "A test that was red before may stay red, if the task has nothing to do with it:"
)
_USED_UP = f"Your {MOST_CALLS} tool calls are used up. Call {_VERDICT} now."


def reading_mode(app: App) -> Mode:
    """Reads the project, but not `.luxe/`, which holds the builder's conversation and journal."""

    def judge(effect: Effect) -> Verdict | None:
        if not isinstance(effect, Read):
            return Verdict("deny", "a reviewer only reads files")
        inside = any(effect.path.is_relative_to(top) for top in (app.workspace, *app.current_workspace.extra_dirs))
        below_workspace = Path(os.path.relpath(effect.path, app.workspace).lower())
        is_luxes = effect.path.is_relative_to(app.state_root) or ".luxe" in below_workspace.parts
        if is_luxes or not inside:
            return Verdict("deny", "a reviewer reads only the project's files, not .luxe/")
        return None

    return Mode(MODE_NAME, "Reviews a change", "You may only read.", judge, rank=0, read_only=True)


class Budget:
    """A reviewer's tool calls. Once they are spent, it gets one more reply, for its verdict."""

    def __init__(self, session: Session) -> None:
        self._session, self._count = session, 0
        self._over: set[str] = set()

    def count(self, reply: AssistantMessage) -> None:
        if self._count >= MOST_CALLS:
            self._session.stop(f"it used its {MOST_CALLS} tool calls")
        for call in reply.calls:
            self._count += 1
            if self._count > MOST_CALLS and call.name != _VERDICT:
                self._over.add(call.id)
        if self._count >= MOST_CALLS:
            self._session.note(_USED_UP)

    def admit(self, call: Call) -> None:
        if call.id in self._over:
            raise LuxeError(_USED_UP)


def _reading_tools(app: App) -> list[str]:
    """Every search tool, and the main tool for reading files. One for history would show the builder's messages."""
    readers = [each for each in app.tools.values() if each.kind == "read"]
    main_readers = [each for each in readers if each.essential or each.replaces]
    searchers = [each for each in app.tools.values() if each.kind == "search"]
    return [each.name for each in (main_readers or readers) + searchers]


def _verdict_tool(given: list[Review]) -> Tool:
    @tool(effects=lambda: [], concludes=True)
    async def review_verdict(
        verdict: Annotated[Literal["approve", "fix"], "fix if anything must change"],
        findings: Annotated[tuple[str, ...], "Each says where, and what is wrong"] = (),
    ) -> Output:
        """End the review with your verdict. With fix, give one finding for each thing that must change."""
        given.append(Review(verdict, tuple(filter(str.strip, findings))))
        return Output("Recorded.", ends_turn=True)

    return review_verdict


def _listed(lead: str, items: Sequence[str]) -> str:
    return "\n".join([lead, *(f"- {item}" for item in items)]) if items else ""


def _quoted(lead: str, tag: str, text: str) -> str:
    """The text cannot close its own tag, and so pass for Luxe's words."""
    quoted = re.sub(rf"(?i)<(?=\s*/\s*{tag}\b)", "&lt;", text.rstrip())
    return f"{lead}\n<{tag}>\n{quoted}\n</{tag}>" if quoted else ""


def _prompt(request: ReviewRequest) -> str:
    parts = (
        _quoted("The project's rules, as they were before the work:", "rules", request.instructions),
        _quoted("The task:", "task", request.task),
        _listed("This was failing before the work:", request.red),
        _quoted("The change:", "diff", request.diff) or "No file was changed.",
        _quoted("What the checks printed:", "command-output", request.output),
        _listed("The checks noted this, with the changes to tests:", request.notes),
        _listed("Earlier reviews found this. See that it is dealt with; add only what is serious:", request.earlier),
        _listed(_DOUBTS, request.disputed),
        _quoted("The author's account, with any reply to the above:", "account", request.account),
        f"Review this change, and end by calling {_VERDICT}.",
    )
    return "\n\n".join(filter(None, parts))


async def _review(request: ReviewRequest) -> Review:
    parent, given = request.session, list[Review]()
    session = await parent.app.open_session(
        parent=parent,
        model=request.model,
        thinking=request.thinking,
        mode=reading_mode(parent.app),
        tools=_reading_tools(parent.app),
        extra_tools=[_verdict_tool(given)],
        system=prompt_text(__package__, "reviewer", calls=MOST_CALLS, verdict=_VERDICT),
        settings={"agent.max_tool_iterations": None},
    )

    def follow(event: Event) -> None:
        if isinstance(event, AssistantMessage):
            session.shared(Budget).count(event)
        elif isinstance(event, Retrying):
            parent.emit(event)

    async with session:
        session.subscribe(follow)
        end = await session.send(_prompt(request))
        if not given and end.reason == "done":
            end = await session.send(prompt_text(__package__, "reminder", verdict=_VERDICT))
    if not given:
        return _no_verdict(end)
    return next((review for review in given if review.verdict == "fix"), given[0])


def _no_verdict(end: TurnEnded) -> Review:
    why = (end.detail or f"it ended without calling {_VERDICT}",)
    if end.no_access:
        return Review("none", why, "no_access")
    return Review("none", why, "outage" if end.failure in ("passing", "unreachable") else None)


FRESH = Reviewer("fresh", _review)
