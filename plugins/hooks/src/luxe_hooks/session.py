"""The hooks around a session and its turns."""

import asyncio
from functools import partial

from luxe_core import Action, App, Compacted, CustomAgent, Event, LuxeError, Session, TurnEnded, Verdict

from .calls import CallHooks
from .firing import Answers, Dispatcher, said_by
from .recording import as_agents_work
from .registry import Registry

_MOST_CONTINUATIONS = 8
_IDLE_SECS = 60


class SessionHooks:
    """The hooks of one session. A child that is no sub-agent, such as a reviewer, has only those around its calls."""

    def __init__(self, session: Session, registry: Registry) -> None:
        self._session, self._registry = session, registry
        self._dispatcher = Dispatcher(session, registry)
        self.calls = CallHooks(session, self._dispatcher)
        self._has_started = False
        self._trigger, self._summary = "auto", ""  # of the last compaction
        self._continuations = 0  # how often in a row a Stop hook has sent the agent back to work
        self._prompt_to_go_on: str | None = None  # what it sends the agent back with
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
            await self._fire_start()
        if prompt == self._prompt_to_go_on:
            return
        self._continuations, self.calls.may_have_changed_files = 0, False
        if self._session.parent:
            return
        answers = await self._dispatcher.fire("UserPromptSubmit", prompt=prompt)
        for hook, answer in answers:
            if answer.stop or answer.decision == "deny":
                raise LuxeError(f"The prompt was not sent: {hook} refused it. {answer.reason or answer.stop}".strip())
        self._pass_on_context(answers)

    async def _fire_start(self) -> None:
        if agent := self._dispatcher.agent:
            self._pass_on_context(await self._dispatcher.fire("SubagentStart", [agent.name]))
        elif not self._session.parent:
            await self._fire_session_start("resume" if self._session.history.messages else "startup")

    async def _fire_session_start(self, source: str) -> None:
        names = [source, "clear"] if source == "startup" else [source]  # here /clear starts a new session
        model = self._session.selection.name
        self._pass_on_context(await self._dispatcher.fire("SessionStart", names, source=source, model=model))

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
        answers = await self._dispatcher.fire("PreCompact", [trigger], trigger=trigger, custom_instructions=focus or "")
        for hook, answer in answers:
            if answer.decision == "deny":
                raise LuxeError(f"The context was not compacted: {hook} objects. {answer.reason}".strip())

    async def after_compaction(self) -> None:
        if not self._session.parent:
            await self._dispatcher.fire(
                "PostCompact", [self._trigger], trigger=self._trigger, compact_summary=self._summary
            )
            await self._fire_session_start("compact")

    async def after_turn(self, end: TurnEnded) -> None:
        session, agent = self._session, self._dispatcher.agent
        self._prompt_to_go_on = None
        if session.parent and not agent:
            return
        if end.reason in ("done", "tool"):
            self._go_on_if_asked(await self._fire_stop(end, agent))
        elif end.failure and not agent:
            await self._dispatcher.fire("StopFailure", ["unknown"], error="unknown", error_details=end.detail)
        if session.user and not agent and self._dispatcher.hooks_for("Notification"):
            loop, message = asyncio.get_running_loop(), "Luxe is waiting for your input"
            self._idle_timer = loop.call_later(_IDLE_SECS, self._dispatcher.notify, "idle_prompt", message)

    async def _fire_stop(self, end: TurnEnded, agent: CustomAgent | None) -> Answers:
        event, names = ("SubagentStop", [agent.name]) if agent else ("Stop", None)
        is_active = self._continuations > 0
        fire = partial(self._dispatcher.fire, event, names, stop_hook_active=is_active, last_assistant_message=end.text)
        # Such a hook often formats what the agent wrote. After a turn that only read, a checkpoint is not worth it.
        if self.calls.may_have_changed_files and self._dispatcher.hooks_for(event, names):
            return await as_agents_work(self._session, fire)
        return await fire()

    def _go_on_if_asked(self, answers: Answers) -> None:
        if stops := [answer.stop for _, answer in answers if answer.stop]:
            self._dispatcher.tell_user(stops[0])
            return
        asking = [(hook, answer) for hook, answer in answers if answer.decision == "deny" or answer.context]
        if not asking:
            return
        if self._continuations >= _MOST_CONTINUATIONS:
            hook, _ = asking[0]
            self._dispatcher.tell_user(f"The turn ends although {hook} objects: it did so {_MOST_CONTINUATIONS} times.")
            return
        self._continuations += 1
        reasons = [said_by(hook, answer.reason or answer.context or "Do not stop yet.") for hook, answer in asking]
        self._prompt_to_go_on = "\n\n".join(reasons)
        self._session.follow_up(self._prompt_to_go_on)

    def _stop_idling(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()

    async def before_closing(self) -> None:
        if self._has_started and not self._session.parent:
            reason = "prompt_input_exit" if self._session.user else "other"
            await self._dispatcher.fire("SessionEnd", [reason], reason=reason)
