"""Following a session's turns: whatever a call may change is saved before it runs."""

import asyncio
from collections.abc import Sequence

from luxe_core import (
    Call,
    Effect,
    LuxeError,
    Notice,
    Session,
    UserMessage,
    Write,
    explain,
    one_line,
    only_reads,
    some_of,
)

from ..journal import TITLE_CHARS, Step, new_id
from ..keeping.versions import name_of
from .owners import RecordedTurn, claim_steps
from .recording import MOST_NAMED, Recording, to_its_end


def recorder_of(session: Session) -> "Recorder":
    """What a sub-agent changes during its parent's call is part of the parent's turn."""
    while session.parent and session.parent.history.open_calls and session.parent.workspace is session.workspace:
        session = session.parent
    return session.shared(Recorder)


class Recorder:
    """One session's recording. A file that a call names is saved alone, until a call may change anything."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._recording: Recording | None = None
        self._running: dict[tuple[Session, str], list[str] | None] = {}  # each call's files, or None for any
        self._one_at_a_time = asyncio.Lock()

    async def before_call(self, call: Call, effects: Sequence[Effect]) -> None:
        try:
            async with self._one_at_a_time:
                await self._save_for(call, effects)
        except (OSError, LuxeError) as error:
            problem = f"No checkpoint could be made, so this change could not be undone. {explain(error)}"
            self.session.app.warn(problem, error)
            raise LuxeError(problem) from error

    async def _save_for(self, call: Call, effects: Sequence[Effect]) -> None:
        is_unguarded = not call.session.mode.guarded
        if self._recording and is_unguarded and not self._running:  # each such call is a step of its own
            await to_its_end(self._recording.draft.start_next_step)
        recording = self._recording = self._recording or await self._begin()
        draft, workspace = recording.draft, call.workspace.root

        files = [effect for effect in effects if isinstance(effect, Write) and not effect.path.is_dir()]
        names = [name_of(workspace, effect.path) for effect in files]
        may_change_anything = not files or not only_reads(effect for effect in effects if effect not in files)
        if may_change_anything and not draft.covers_workspace:
            await recording.cover_workspace()
        else:
            await recording.before_call(is_command=may_change_anything)
        if names := [name for name in names if not draft.is_luxes_own(name)]:
            await to_its_end(lambda: draft.cover_files(names))
        self._running[call.session, call.id] = None if may_change_anything else names
        draft.call_starts()

    async def _begin(self) -> Recording:
        session, step_id = self.session, new_id()
        prompts = (message.gist for message in reversed(session.history.messages) if isinstance(message, UserMessage))
        step = Step(step_id, step_id, one_line(next(prompts, ""), TITLE_CHARS), session.shared(claim_steps))
        return await Recording.begin(session.app, step)

    async def after_call(self, call: Call) -> str | None:
        """What to tell the agent, if the call has destroyed something for good."""
        recording = self._recording
        if not recording or (call.session, call.id) not in self._running:
            return None
        names, draft = self._running.pop((call.session, call.id)), recording.draft
        if names:
            await to_its_end(lambda: draft.files_were_written(names))
        if not self._running:
            draft.calls_have_ended(were_seen=bool(names))
        lost = await recording.after_command() if names is None else []
        if not lost:
            return None
        message = f"Undo cannot bring back what {some_of(lost, MOST_NAMED)} held: there was no room for a copy."
        call.session.emit(Notice(message, "warning"))
        return f"Warning: {message} The user has been told."

    def forget_calls(self, session: Session) -> None:
        """A call that was stopped, or that another plugin refused, never reports its end."""
        if self._running and self._recording:
            self._running = {key: names for key, names in self._running.items() if key[0] is not session}
            if not self._running:
                self._recording.draft.calls_have_ended()

    async def after_turn(self, session: Session) -> None:
        self.forget_calls(session)
        if session is self.session and (recording := self._recording):
            self._recording, self._running = None, {}
            await recording.finish()
            if turn := recording.draft.recorded_turn:
                session.put(RecordedTurn(turn), turn)
