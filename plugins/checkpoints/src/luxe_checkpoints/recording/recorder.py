"""Following a session's turns: whatever a call may change is saved before it runs."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from luxe_core import (
    App,
    Call,
    Effect,
    LuxeError,
    Notice,
    Session,
    UserMessage,
    Write,
    explain,
    in_thread,
    one_line,
    only_reads,
    some_of,
)

from ..journal import Step, new_id
from ..keeping.store import Store
from ..keeping.versions import name_of
from ..pruning import prune_if_due
from .draft import Draft, finish_abandoned
from .owners import claim_steps

T = TypeVar("T")

_PULSE_SECS = 0.5
# Looking at the workspace before and after each command tells best whose each change is, and saves what the user
# wrote meanwhile. It is done whenever a person has had time to save a file, and otherwise as often as fits in a
# small share of the turn's time. Files' time stamps fill the gaps.
_SECS_TO_SAVE_A_FILE = 1.0
_SHARE_FOR_LOOKS = 0.03
_MOST_NAMED = 5


def recorder_of(session: Session) -> "Recorder":
    """What a sub-agent changes during its parent's call is part of the parent's turn."""
    while session.parent and session.parent.history.open_calls and session.parent.workspace is session.workspace:
        session = session.parent
    return session.shared(Recorder)


def open_drafts(app: App) -> set[Draft]:
    """Those of this process."""
    return set()


class Recording:
    """A draft, with the upkeep that it needs while calls run. Use `begin` to make one."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self._app = draft, draft.store.app
        self._began = self._last_command_ended = time.perf_counter()
        self._spent_looking = 0.0
        self._pulse: asyncio.TimerHandle | None = None
        self._app.shared(open_drafts).add(draft)

    @classmethod
    async def begin(cls, app: App, step: Step) -> "Recording":
        store = Store(app)

        def new_draft() -> Draft:
            finish_abandoned(store)
            return Draft.begin(store, step)

        return cls(await _to_its_end(new_draft))

    async def cover_workspace(self) -> None:
        await _to_its_end(self.draft.cover_workspace)
        self._began = self._last_command_ended = time.perf_counter()
        for reason, names in self.draft.gaps().items():
            self._app.warn(f"Undo has no copy of {some_of(sorted(names), _MOST_NAMED)}: {reason}.")

    async def look_before_command(self) -> None:
        if time.perf_counter() - self._last_command_ended > _SECS_TO_SAVE_A_FILE:
            await _to_its_end(self.draft.look)
        else:
            await self._look_if_there_is_time()

    async def look_after_command(self) -> list[str]:
        """Returns the files that it has changed for good."""
        draft = self.draft
        if not await self._look_if_there_is_time() and draft.has_uncopied_files:
            await _to_its_end(draft.look_at_uncopied_files)
        self._last_command_ended = time.perf_counter()
        return draft.new_losses() if draft.has_uncopied_files else []

    async def _look_if_there_is_time(self) -> bool:
        started = time.perf_counter()
        if self._spent_looking + self.draft.walk_secs > (started - self._began) * _SHARE_FOR_LOOKS:
            return False
        await _to_its_end(self.draft.look)
        self._spent_looking += time.perf_counter() - started
        return True

    def calls_run(self) -> None:
        self.draft.call_starts()
        self._beat()

    def _beat(self) -> None:
        """Keep the log dated a little ahead, for as long as calls run."""
        if self._pulse:
            self._pulse.cancel()
        self.draft.log.date_ahead(2 * _PULSE_SECS)
        self._pulse = asyncio.get_running_loop().call_later(_PULSE_SECS, self._beat)

    def calls_have_ended(self, *, were_seen: bool = False) -> None:
        if self._pulse:
            self._pulse.cancel()
        self.draft.calls_have_ended(were_seen=were_seen)

    async def finish(self) -> None:
        self._app.shared(open_drafts).discard(self.draft)
        try:
            self.calls_have_ended()
        finally:
            await _to_its_end(self.draft.finish)
        await _to_its_end(lambda: prune_if_due(self.draft.store))


class Recorder:
    """One session's recording. A file that a call names is saved alone, until a call may change anything."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._recording: Recording | None = None
        self._running: dict[tuple[Session, str], list[str] | None] = {}  # each call's files, or None for any
        self._one_at_a_time = asyncio.Lock()

    async def before_call(self, call: Call, effects: Sequence[Effect]) -> None:
        try:
            async with self._one_at_a_time:
                await self._save_for(call, effects)
        except (OSError, LuxeError) as error:
            problem = f"No checkpoint could be made, so this change could not be undone. {explain(error)}"
            self._session.app.warn(problem, error)
            raise LuxeError(problem) from error

    async def _save_for(self, call: Call, effects: Sequence[Effect]) -> None:
        is_unguarded = not call.session.mode.guarded
        if self._recording and is_unguarded and not self._running:  # each such call is a step of its own
            await _to_its_end(self._recording.draft.start_next_step)
        recording = self._recording = self._recording or await self._begin()
        draft, workspace = recording.draft, call.workspace.root

        files = [effect for effect in effects if isinstance(effect, Write) and not effect.path.is_dir()]
        names = [name_of(workspace, effect.path) for effect in files]
        may_change_anything = not files or not only_reads(effect for effect in effects if effect not in files)
        if may_change_anything and not draft.covers_workspace:
            await recording.cover_workspace()
        elif may_change_anything:
            await recording.look_before_command()
        if names := [name for name in names if not draft.is_luxes_own(name)]:
            await _to_its_end(lambda: draft.cover_files(names))
        self._running[call.session, call.id] = None if may_change_anything else names
        recording.calls_run()

    async def _begin(self) -> Recording:
        session, step_id = self._session, new_id()
        prompts = (message.text for message in reversed(session.history.messages) if isinstance(message, UserMessage))
        step = Step(step_id, step_id, one_line(next(prompts, ""), 60), session.shared(claim_steps))
        return await Recording.begin(session.app, step)

    async def after_call(self, call: Call) -> str | None:
        """What to tell the agent, if the call has destroyed something for good."""
        recording = self._recording
        if not recording or (call.session, call.id) not in self._running:
            return None
        names, draft = self._running.pop((call.session, call.id)), recording.draft
        if names:
            await _to_its_end(lambda: draft.files_were_written(names))
        if not self._running:
            recording.calls_have_ended(were_seen=bool(names))
        lost = await recording.look_after_command() if names is None else []
        if not lost:
            return None
        message = f"Undo cannot bring back what {some_of(lost, _MOST_NAMED)} held: there was no room for a copy."
        call.session.emit(Notice(message, "warning"))
        return f"Warning: {message} The user has been told."

    def forget_calls(self, session: Session) -> None:
        """A call that was stopped, or that another plugin refused, never reports its end."""
        if self._running and self._recording:
            self._running = {key: names for key, names in self._running.items() if key[0] is not session}
            if not self._running:
                self._recording.calls_have_ended()

    async def after_turn(self, session: Session) -> None:
        self.forget_calls(session)
        if session is self._session and (recording := self._recording):
            self._recording, self._running = None, {}
            await recording.finish()


async def _to_its_end(work: Callable[[], T]) -> T:
    """Do work in a thread. A cancellation waits for it, since the draft must not be left half changed."""
    future = in_thread(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise
