"""Firing an event in a session: choosing its hooks, running them side by side, and showing what they say."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from luxe_core import CustomAgent, Json, Notice, Session, Subagents, paused, printable

from .answers import Answer
from .definitions import GUARD_EVENT, Hook
from .registry import Registry
from .running import run_hook
from .transcript import Transcript

Answers = list[tuple[Hook, Answer]]


class Dispatcher:
    """Runs the hooks of one session's events."""

    def __init__(self, session: Session, registry: Registry) -> None:
        self._session, self._registry = session, registry
        self._transcript = Transcript(session)
        self._background: set[asyncio.Task[None]] = set()
        session.exits.push_async_callback(self._end_background)

    @property
    def agent(self) -> CustomAgent | None:
        """What the session runs as, if it is a sub-agent."""
        subagents = self._session.app.service(Subagents) if self._session.parent else None
        return subagents.agent_of(self._session) if subagents else None

    def hooks_for(self, event: str, names: Sequence[str] | None = None) -> list[Hook]:
        """An event's hooks, or those of them whose matchers take one of `names`."""
        agent = self.agent
        owners = ("", agent.name if agent else "")
        found = [hook for hook in self._registry.hooks if hook.event == event and hook.source.agent in owners]
        return found if names is None else [hook for hook in found if hook.matches(names)]

    async def fire(self, event: str, names: Sequence[str] | None = None, /, **fields: object) -> Answers:
        """Run the hooks of an event that is not about a call. A hook with an `if` is about calls, so it never runs."""
        return await self.run([hook for hook in self.hooks_for(event, names) if not hook.condition], fields)

    def notify(self, kind: str, message: str) -> None:
        """Tell the hooks that Luxe waits for the user, who need not wait for them."""
        for hook in self.hooks_for("Notification", [kind]):
            self._start_in_background(hook, {"notification_type": kind, "message": message, "title": "Luxe"})

    async def run(self, hooks: Iterable[Hook], fields: Json) -> Answers:
        """Run hooks side by side, on an event with these fields. Those in the background give no answer here."""
        # A command that two files give runs once.
        unique = {(hook.command, hook.args, hook.source.folder, hook.in_background): hook for hook in hooks}.values()
        awaited = [hook for hook in unique if not hook.in_background]
        for hook in (hook for hook in unique if hook.in_background):
            self._start_in_background(hook, fields)
        if not awaited:
            return []
        # Each has a time limit of its own.
        with paused(), self._session.busy_with(awaited[0].status):
            answers = await asyncio.gather(*(self._run_one(hook, fields) for hook in awaited))
        return list(zip(awaited, answers, strict=True))

    async def _run_one(self, hook: Hook, fields: Json) -> Answer:
        session = self._session
        event = self._common_fields(hook) | fields
        if hook.event == "SessionStart":
            answer = await self._run_with_env_file(hook, event)
        else:
            answer = await run_hook(session.app, self._registry, hook, event, {})
        if answer.failure:
            outcome = " The call is refused." if hook.event == GUARD_EVENT and not hook.in_background else ""
            session.app.warn(f"Hook failed: {hook} {answer.failure.rstrip('.')}.{outcome}")
        if answer.message:
            self.tell_user(answer.message)
        return answer

    async def _run_with_env_file(self, hook: Hook, event: Json) -> Answer:
        """Run a SessionStart hook, which may count on a file to write variables in.

        That file is a shell script, which Luxe cannot run unjudged, so what is written there is only warned of.
        """
        app = self._session.app
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            file = Path(folder, "env")
            answer = await run_hook(app, self._registry, hook, event, {"CLAUDE_ENV_FILE": str(file)})
            if file.exists():
                app.warn(f"The agent's commands do not get what {hook} wrote to $CLAUDE_ENV_FILE.")
        return answer

    def _start_in_background(self, hook: Hook, fields: Json) -> None:
        task = asyncio.create_task(self._run_in_background(hook, fields))
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _run_in_background(self, hook: Hook, fields: Json) -> None:
        answer = await self._run_one(hook, fields)
        if text := answer.context or answer.objection:
            self._session.note(said_by(hook, text))

    async def _end_background(self) -> None:
        """End the hooks in the background, after a moment's grace that lets a last notification out."""
        if self._background:
            _, unfinished = await asyncio.wait(self._background, timeout=2)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    def tell_user(self, text: str) -> None:
        root = _root_of(self._session)
        root.emit(Notice(printable(root.app.mask(text)), "warning"))

    def _common_fields(self, hook: Hook) -> Json:
        session = self._session
        fields = {
            "session_id": _root_of(session).id,
            "transcript_path": str(self._transcript.path()),
            "cwd": str(session.workspace.root),
            "permission_mode": _permission_mode(_root_of(session)),
            "hook_event_name": hook.event,
        }
        if agent := self.agent:
            fields |= {"agent_id": session.id, "agent_type": agent.name}
            fields["agent_transcript_path"] = fields["transcript_path"]
        return fields


def said_by(hook: Hook, text: str) -> str:
    """A hook's words, as the model gets them."""
    return f"From the user's {hook.event} hook:\n{text}"


def _root_of(session: Session) -> Session:
    return _root_of(session.parent) if session.parent else session


def _permission_mode(session: Session) -> str:
    """Claude Code's name for the nearest of its own modes."""
    if not session.mode.guarded:
        return "bypassPermissions"
    if session.mode.read_only:
        return "plan"
    return "default" if session.mode.asks else "acceptEdits"
