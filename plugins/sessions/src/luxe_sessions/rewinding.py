"""Going back to an earlier message: the conversation through its log, and the files through their history."""

from collections.abc import Sequence

from luxe_core import App, FileHistory, PastTurn, Record, RewindScope, Session, UserMessage, in_thread, plural, some_of

from .store import Store

_MOST_NOTED = 30
_Turns = Sequence[Sequence[Record]]


class LogRewinder:
    """The `Rewinder` service."""

    def __init__(self, app: App) -> None:
        self._store, self._files = app.shared(Store), app.service(FileHistory)

    @property
    def scopes(self) -> list[RewindScope]:
        return list(RewindScope) if self._files else [RewindScope.CONVERSATION]

    async def turns(self, session: Session) -> list[PastTurn]:
        turns = await self._records_by_turn(session)
        messages = [turn[0] for turn in turns if isinstance(turn[0], UserMessage)]
        return list(map(PastTurn, messages, await self._changed_files(session, turns)))

    async def rewind(self, session: Session, first: int, scope: RewindScope) -> str | None:
        undone = (await self._records_by_turn(session))[first:]
        report: str | None = ""
        if self._files and scope is not RewindScope.CONVERSATION:
            report = await self._files.restore(session, undone, tell_agent=scope is RewindScope.FILES)
        if report is None:
            return None
        if scope is not RewindScope.FILES:
            await self._rewind_conversation(session, undone)
            report += f"\nWent back by {plural(len(undone), 'message')}. /rewind undo reverses that."
        return report.strip() or "No file had changed since that message."

    async def bring_back_files(self, copy: Session, turns: int) -> str:
        copy.note("The user left this conversation for a while. Files may have changed, so read before you edit them.")
        if not self._files:
            return ""
        return await self._files.bring_back(copy, (await self._records_by_turn(copy))[-turns:])

    async def _rewind_conversation(self, session: Session, undone: _Turns) -> None:
        kept = sorted({name for names in await self._changed_files(session, undone) for name in names})
        session.rewind(len(undone))
        if kept:
            session.note(
                f"The user took back later turns, whose changes to these files stay: {some_of(kept, _MOST_NOTED)}."
            )

    async def _records_by_turn(self, session: Session) -> _Turns:
        """Each turn begins with the user's message."""
        if not session.history.messages:  # it may have no log yet
            return []
        turns: list[list[Record]] = []
        for record in await in_thread(lambda: self._store.records(session.id)):
            if isinstance(record, UserMessage):
                turns.append([])
            if turns:
                turns[-1].append(record)
        return turns

    async def _changed_files(self, session: Session, turns: _Turns) -> Sequence[Sequence[str]]:
        return await self._files.changed(session, turns) if self._files and turns else [() for _ in turns]
