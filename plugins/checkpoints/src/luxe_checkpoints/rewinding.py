"""Taking the files back to how they were at an earlier message."""

from collections.abc import Sequence

from luxe_core import AssistantMessage, Entry, Notice, Record, Session, UserMessage, in_thread, one_line, plural

from .journal import TITLE_CHARS, Step, by_turn, is_file_edit, newest_first, standing
from .keeping.repository import Repositories
from .keeping.store import Store
from .recording.draft import finish_abandoned
from .recording.owners import RecordedTurn, belongs_to
from .services import opened_store
from .slash import ask_before, tell_the_agent
from .undoing.preview import outcome, preview
from .undoing.undo import Request, plan_undo

_Turns = Sequence[Sequence[Record]]


class JournalHistory:
    """The `FileHistory` service."""

    async def changed(self, session: Session, turns: _Turns) -> list[list[str]]:
        with opened_store(session.app) as store:
            return await in_thread(lambda: _changed_files(store, session, turns))

    async def restore(self, session: Session, turns: _Turns, *, tell_agent: bool) -> str | None:
        session.app.require_person("undo a turn")
        with opened_store(session.app) as store:
            wanted = set[str]().union(*await in_thread(lambda: _journal_turns(store, session, turns)))
            pruned = wanted - await in_thread(lambda: {step.turn for step in newest_first(store)})
            too_old = f"What {plural(len(pruned), 'older turn')} changed stays: the checkpoints do not go back so far."
            remarks = [too_old] if pruned else []
            request = Request(len(wanted), may_take=lambda step: step.turn in wanted)
            if not (undo := await in_thread(lambda: plan_undo(store, request))):
                return "\n".join(remarks)
            force: bool | None = False
            if undo.conflicts or undo.lost or pruned:
                session.emit(Notice("\n".join([preview(undo), *remarks])))
                if (force := await ask_before(session, undo)) is None:
                    return None
            changed = await in_thread(lambda: undo.apply(force=bool(force)))
        if tell_agent:
            tell_the_agent(session, undo, changed)
        report = [preview(undo, force=bool(force)), *remarks]
        if undo.conflicts:
            report.append("The conflicts were overwritten." if force else "The conflicts were left as they are.")
        return "\n".join([*report, f"{plural(len(changed), 'file')} changed. /redo puts those changes back."])

    async def bring_back(self, session: Session, turns: _Turns) -> str:
        session.app.require_person("undo a turn")
        with opened_store(session.app) as store:
            wanted = set[str]().union(*await in_thread(lambda: _journal_turns(store, session, turns)))
            steps = await in_thread(lambda: {step.id for step in newest_first(store) if step.turn in wanted})
            request = Request(redo=True, may_take=lambda undo: not steps.isdisjoint(undo.undoes or ()))
            if not (redo := await in_thread(lambda: plan_undo(store, request))):
                return ""
            session.emit(Notice(preview(redo)))
            if await ask_before(session, redo) is None:
                session.note("The user has undone the last turns' changes to files. Read before you rely on them.")
                return "The files stay as they are. /redo puts those changes back."
            return outcome(redo, await in_thread(lambda: redo.apply(force=False)), "/redo")


def _changed_files(store: Store, session: Session, turns: _Turns) -> list[list[str]]:
    ids, repositories = _journal_turns(store, session, turns), Repositories(store)
    steps = {steps[0].turn: steps for steps in by_turn(standing(store))}

    def names(step: Step) -> set[str]:
        edited = (name for name, edit in step.edits.items() if is_file_edit(edit))
        return {".git" if repositories.find(name) else name for name in edited} | step.lost.keys()

    return [sorted({name for one in turn for step in steps.get(one, ()) for name in names(step)}) for turn in ids]


def _journal_turns(store: Store, session: Session, turns: _Turns) -> list[set[str]]:
    """For each turn of the conversation, the ids of the journal's turns that were made during it or rewound after it.

    The log names none for a turn that was killed, or that an early release ran. Those are told by their titles.
    """
    with store.hold():
        finish_abandoned(store)
    own = [step for step in newest_first(store) if belongs_to(session, step) and not step.is_undo]
    titles = {step.turn: step.title for step in own}
    unnamed = [turn_id for turn_id in titles if not session.get(RecordedTurn, turn_id)]  # newest first
    found = []
    for turn in reversed(turns):
        ids = {record.data["turn"] for record in turn if isinstance(record, Entry) and record.holds(RecordedTurn)}
        title = _title(turn)
        candidates = [*sorted(ids), *(unnamed if _made_calls(turn) else ())]
        if first := next((turn_id for turn_id in candidates if titles.get(turn_id) == title), None):
            ids |= {turn_id for turn_id in unnamed if turn_id >= first}  # ids sort by time
            unnamed = [turn_id for turn_id in unnamed if turn_id < first]
        found.append(ids)
    return found[::-1]


def _made_calls(turn: Sequence[Record]) -> bool:
    return any(isinstance(record, AssistantMessage) and record.calls for record in turn)


def _title(turn: Sequence[Record]) -> str:
    return next((one_line(record.text, TITLE_CHARS) for record in turn if isinstance(record, UserMessage)), "")
