"""`/undo`, `/redo` and `/diff`."""

from collections.abc import Awaitable, Callable

from luxe_core import ConfigError, LuxeError, Notice, Option, Question, Session, clip, in_thread, some_of

from .journal import Step
from .keeping.store import Store
from .recording.owners import belongs_to, is_open
from .services import JournalChanges
from .undoing.preview import outcome, preview
from .undoing.undo import Request, Undo, plan_undo

_MOST_DIFF_CHARS = 1_000_000
_MOST_NOTED = 30
_GO = Option("Go ahead", "Change the files as listed")
_SKIP = Option("Skip the conflicts", "Leave those files as they are, and change the rest")
_FORCE = Option("Overwrite the conflicts", "The later changes go too; /redo brings them back")
_CANCEL = Option("Cancel", "Change nothing")


async def _undo(session: Session, count: str) -> str:
    if count and not (count.isdecimal() and int(count)):
        raise ConfigError(f'/undo takes a number of turns, not "{count}".')
    return await _step_back(session, int(count or 1), redo=False)


async def _redo(session: Session, _: str) -> str:
    return await _step_back(session, 1, redo=True)


async def _step_back(session: Session, count: int, *, redo: bool) -> str:
    session.app.require_person("undo a turn")
    store = Store(session.app)

    def may_take(step: Step) -> bool:
        """Its own steps. A session that has only just begun also takes up where closed ones left off."""
        return belongs_to(session, step) or (not session.history.messages and not is_open(store, step.session))

    undo = await in_thread(lambda: plan_undo(store, Request(count, redo=redo, may_take=may_take)))
    verb, command = ("redo", "luxe undo --redo") if redo else ("undo", "luxe undo")
    if not undo:
        raise LuxeError(f"There is nothing to {verb} in this session. `{command}` reaches other sessions' turns too.")
    session.emit(Notice(preview(undo)))
    if undo.conflicts and not session.user:
        raise LuxeError(f"Stopped on a conflict, and nothing was changed. `{command}` can go past it.")
    if (force := await ask_before(session, undo)) is None:
        return "Nothing was changed."
    changed = await in_thread(lambda: undo.apply(force=force))
    tell_the_agent(session, undo, changed)
    return outcome(undo, changed, "/redo")


async def ask_before(session: Session, undo: Undo) -> bool | None:
    """Whether to overwrite the conflicts, or None to change nothing."""
    options = [_SKIP if undo.conflicts else _GO, _CANCEL]
    if (undo.conflicts or undo.outdated) and not undo.is_redo:
        options.insert(1, _FORCE)
    suggested = _CANCEL if undo.conflicts else _GO
    text = "Redo this?" if undo.is_redo else "Undo this?"
    answer = await session.ask(Question(text, tuple(options), suggested.label, free_text=False))
    chosen = next((option for option in options if option.label in answer), _CANCEL)
    return None if chosen is _CANCEL else chosen is _FORCE


def tell_the_agent(session: Session, undo: Undo, changed: list[str]) -> None:
    verb = "redid" if undo.is_redo else "undid"
    if changed:
        session.note(f"The user {verb} the changes to: {some_of(changed, _MOST_NOTED)}. Read before you edit them.")
    if any(map(undo.repositories.find, undo.clean_edits)):
        session.note(f"The user {verb} what was done in git too. Check `git status` before you rely on it.")


async def _diff(session: Session, _: str) -> str:
    diff = await JournalChanges().diff(session)
    return clip(diff, _MOST_DIFF_CHARS) or "This session has changed no files."


SLASH_COMMANDS: dict[str, Callable[[Session, str], Awaitable[str]]] = {"undo": _undo, "redo": _redo, "diff": _diff}
