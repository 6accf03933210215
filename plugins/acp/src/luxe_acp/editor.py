"""The editor's end of one session: updates go to it in order, and it answers for the user."""

import asyncio
import itertools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import acp
from acp import RequestError, schema

from luxe_core import Approval, Decision, Option, Question

from .content import as_content, diffs, fenced

# The SDK has no hook for "the reply is sent", and editors drop updates for a session that they do not know yet.
_REPLY_SECS = 0.05


def _approval_button(option: Option, decision: Decision) -> schema.PermissionOption:
    if not decision.allowed:
        return schema.PermissionOption(option_id="refuse", name=option.label, kind="reject_once")
    if grant := decision.grant:
        key = "always" if grant.is_for_session else grant.label
        return schema.PermissionOption(option_id=key, name=f"{grant.label}: {grant.covers}", kind="allow_always")
    if decision.for_session:
        return schema.PermissionOption(option_id="always", name="Allow this for the session", kind="allow_always")
    return schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once")


class Editor:
    """Sends a session's updates to the editor, and is the session's `User`."""

    def __init__(self, client: acp.Client, workspace: Path) -> None:
        self.session_id = ""
        self.call_id = ""  # of the call that is being judged, which is the one that an approval is about
        self._client, self._workspace = client, workspace
        self._waits: set[asyncio.Timeout] = set()  # for answers
        self._outbox: asyncio.Queue[Any] = asyncio.Queue()
        self._sending: asyncio.Task[None] | None = None
        self._numbers = itertools.count(1)

    def post(self, *updates: object) -> None:
        for update in updates:
            self._outbox.put_nowait(update)

    def start(self, *, after_reply: bool = False) -> None:
        """Begin to send what is posted."""
        if not self._sending:
            self._sending = asyncio.create_task(self._send(delay=_REPLY_SECS if after_reply else 0))

    async def flush(self) -> None:
        self.start()
        await self._outbox.join()

    def close(self) -> None:
        self._outbox.put_nowait(None)

    async def _send(self, delay: float) -> None:
        await asyncio.sleep(delay)
        while update := await self._outbox.get():
            with suppress(ConnectionError):
                await self._client.session_update(session_id=self.session_id, update=update)
            self._outbox.task_done()
        self._outbox.task_done()

    async def approve(self, approval: Approval) -> Decision:
        shown: list[Any] = diffs(approval.preview, self._workspace) or [as_content(fenced(approval.preview))]
        call = schema.ToolCallUpdate(
            tool_call_id=self.call_id,
            title=f"{approval.tool} {approval.summary}".strip(),
            content=[*shown, as_content(approval.reason)],
        )
        choices = approval.choices()
        buttons = list(itertools.starmap(_approval_button, choices.items()))
        decisions = dict(zip((button.option_id for button in buttons), choices.values(), strict=True))
        return decisions.get(await self._show_buttons(call, buttons), Decision(allowed=False))

    async def ask(self, question: Question) -> tuple[str, ...]:
        """The options are a permission request's buttons, which every editor can show."""
        call_id = f"question-{self.call_id}-{next(self._numbers)}"
        title = question.question.split("\n")[0]
        lines = [question.question, *(f"- {one.label}: {one.reason}" for one in question.options if one.reason)]
        content = [as_content(text) for text in (question.document, "\n".join(lines)) if text]
        details: Any = {"tool_call_id": call_id, "title": title, "content": content}
        self.post(schema.ToolCallStart(kind="other", status="pending", **details))
        chosen: list[str] = []
        try:
            while label := await self._ask_for_one_option(question, chosen, schema.ToolCallUpdate(**details)):
                chosen.append(label)
                if not question.multiple or len(chosen) == len(question.options):
                    break
        finally:
            title = f"{title} {', '.join(chosen) or '(skipped)'}"
            self.post(schema.ToolCallProgress(tool_call_id=call_id, title=title, status="completed"))
        return tuple(chosen)

    async def _ask_for_one_option(
        self, question: Question, chosen: list[str], call: schema.ToolCallUpdate
    ) -> str | None:
        def button(key: str, option: Option) -> schema.PermissionOption:
            name = f"{option.label} (recommended)" if option.label == question.recommended else option.label
            return schema.PermissionOption(option_id=key, name=name, kind="allow_once")

        unchosen = {str(index): one for index, one in enumerate(question.options) if one.label not in chosen}
        leave = schema.PermissionOption(option_id="none", name="Done" if chosen else "Skip", kind="reject_once")
        answer = await self._show_buttons(call, [*itertools.starmap(button, unchosen.items()), leave])
        return unchosen[answer].label if answer in unchosen else None

    async def _show_buttons(self, call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]) -> str:
        """The id of the chosen option. Empty if the editor gave no answer."""
        await self.flush()
        with suppress(RequestError, ConnectionError, TimeoutError):
            async with asyncio.timeout(None) as wait:
                self._waits.add(wait)
                try:
                    reply = await self._client.request_permission(
                        session_id=self.session_id, tool_call=call, options=list(options)
                    )
                finally:
                    self._waits.discard(wait)
            if isinstance(reply.outcome, schema.AllowedOutcome):
                return reply.outcome.option_id
        return ""

    def stop_asking(self) -> None:
        """Take each open question as skipped."""
        while self._waits:
            self._waits.pop().reschedule(0)
