"""The hooks around a session and its turns."""

import asyncio
from functools import partial

from luxe_core import Action, App, Compacted, CustomAgent, Event, LuxeError, Session, TurnEnded, Verdict

from .calls import CallHooks
from .firing import Answers, Events, said_by
from .recording import as_agents_work
from .registry import Registry

_MOST_CONTINUATIONS = 8
_IDLE_SECS = 60


class SessionHooks:
    """One session's. A child that is no sub-agent, such as a reviewer, has only the hooks around its calls."""

    def __init__(self, session: Session, registry: Registry) -> None:
        self._session, self._registry = session, registry
        self._events = Events(session, registry)
        self.calls = CallHooks(session, self._events)
        self._has_started = False
        self._trigger, self._summary = "auto", ""  # of the last compaction
        self._continuations = 0  # how often in a row a Stop hook has sent the agent back to work
        self._continuation = ""  # the prompt for that
        self._idle_timer: asyncio.TimerHandle | None = None
        session.subscribe(self._keep_summary)
        session.exits.callback(self._stop_idling)

    def judge(self, app: App, action: Action) -> Verdict | None:
        return self._registry.protect_scripts(app, action) or self.calls.verdict(action)

    async def before_turn(self, prompt: str) -> None:
        """Raises `LuxeError` if a hook refuses the prompt."""
        self._stop_idling()
        if not self._has_started:  # not when it opens: Luxe opens sessions only to look at their settings, too
            self._has_started = True
            await self._start()
        if prompt == self._continuation:
            return
        self._continuations, self.calls.may_have_changed_files = 0, False
        if self._session.parent:
            return
        answers = await self._events.fire("UserPromptSubmit", prompt=prompt)
        for hook, answer in answers:
            if answer.stop or answer.decision == "deny":
                raise LuxeError(f"The prompt was not sent: {hook} refused it. {answer.reason or answer.stop}".strip())
        self._pass_on_context(answers)

    async def _start(self) -> None:
        if agent := self._events.agent:
            self._pass_on_context(await self._events.fire("SubagentStart", [agent.name]))
        elif not self._session.parent:
            await self._session_starts("resume" if self._session.history.messages else "startup")

    async def _session_starts(self, source: str) -> None:
        names = [source, "clear"] if source == "startup" else [source]  # here /clear starts a new session
        model = self._session.selection.name
        self._pass_on_context(await self._events.fire("SessionStart", names, source=source, model=model))

    def _pass_on_context(self, answers: Answers) -> None:
        for hook, answer in answers:
            if text := answer.context or answer.plain_text:
                self._session.note(said_by(hook, text))

    def _keep_summary(self, event: Event) -> None:
        if isinstance(event, Compacted):
            self._summary = event.summary

    async def before_compaction(self, focus: str | None) -> None:
        """Raises `LuxeError` if a hook objects."""
        if self._session.parent:
            return
        self._trigger = trigger = "auto" if focus is None else "manual"
        answers = await self._events.fire("PreCompact", [trigger], trigger=trigger, custom_instructions=focus or "")
        for hook, answer in answers:
            if answer.decision == "deny":
                raise LuxeError(f"The context was not compacted: {hook} objects. {answer.reason}".strip())

    async def after_compaction(self) -> None:
        if not self._session.parent:
            await self._events.fire(
                "PostCompact", [self._trigger], trigger=self._trigger, compact_summary=self._summary
            )
            await self._session_starts("compact")

    async def after_turn(self, end: TurnEnded) -> None:
        session, agent = self._session, self._events.agent
        self._continuation = ""
        if session.parent and not agent:
            return
        if end.reason in ("done", "tool"):
            self._go_on_if_asked(await self._stop(end, agent))
        elif end.failure and not agent:
            await self._events.fire("StopFailure", ["unknown"], error="unknown", error_details=end.detail)
        if session.user and not agent and self._events.hooks("Notification"):
            loop, message = asyncio.get_running_loop(), "Luxe is waiting for your input"
            self._idle_timer = loop.call_later(_IDLE_SECS, self._events.notify, "idle_prompt", message)

    async def _stop(self, end: TurnEnded, agent: CustomAgent | None) -> Answers:
        event, names = ("SubagentStop", [agent.name]) if agent else ("Stop", None)
        is_active = self._continuations > 0
        fire = partial(self._events.fire, event, names, stop_hook_active=is_active, last_assistant_message=end.text)
        # Such a hook often formats what the agent wrote. After a turn that only read, a checkpoint is not worth it.
        if self.calls.may_have_changed_files and self._events.hooks(event, names):
            return await as_agents_work(self._session, fire)
        return await fire()

    def _go_on_if_asked(self, answers: Answers) -> None:
        if stops := [answer.stop for _, answer in answers if answer.stop]:
            self._events.tell_user(stops[0])
            return
        asking = [(hook, answer) for hook, answer in answers if answer.decision == "deny" or answer.context]
        if not asking:
            return
        if self._continuations >= _MOST_CONTINUATIONS:
            hook, _ = asking[0]
            self._events.tell_user(f"The turn ends although {hook} objects: it did so {_MOST_CONTINUATIONS} times.")
            return
        self._continuations += 1
        reasons = [said_by(hook, answer.reason or answer.context or "Do not stop yet.") for hook, answer in asking]
        self._continuation = "\n\n".join(reasons)
        self._session.follow_up(self._continuation)

    def _stop_idling(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()

    async def before_closing(self) -> None:
        if self._has_started and not self._session.parent:
            reason = "prompt_input_exit" if self._session.user else "other"
            await self._events.fire("SessionEnd", [reason], reason=reason)
