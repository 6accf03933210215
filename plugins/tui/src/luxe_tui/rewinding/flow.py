"""A rewind, from the list of messages to the message back in the composer, and the way back from one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from luxe_core import (
    FileHistory,
    Record,
    Rewound,
    Session,
    SessionArchive,
    UserMessage,
    in_thread,
    plural,
    some_of,
    without_rewound,
)

from ..composing.excerpts import detach
from ..composing.pastes import IMAGE_LABEL
from ..jobs import may_end_jobs
from ..own_command import as_typed
from .page import Point, RewindPage, Scope

if TYPE_CHECKING:
    from ..app import LuxeApp

_MOST_NOTED = 30
_Turns = Sequence[Sequence[Record]]


async def rewind(ui: LuxeApp) -> None:
    conversation, session = ui.conversation, ui.conversation.session
    archive = ui.luxe.service(SessionArchive)
    conversation.refuse_if_busy()
    if not (archive and session.history.messages):
        ui.status.flash("There is no message to go back to.")
        return
    records = await in_thread(lambda: archive.records(session.id))
    messages = [record for record in records if isinstance(record, UserMessage)]
    turns = _in_turns(records)
    changed = await _changed_files(session, turns)
    points = [Point(number, _as_it_was_typed(message), changed[number]) for number, message in enumerate(messages)]
    files = ui.luxe.service(FileHistory)
    if not (choice := await ui.visit(RewindPage(ui.palette.console, points, can_restore_files=files is not None))):
        return
    point, scope = choice
    conversation.refuse_if_busy()
    undone = turns[point.number :]
    report: str | None = ""
    if files and scope is not Scope.CONVERSATION:
        report = await files.restore(session, undone, tell_agent=scope is Scope.FILES)
    if report is None:
        conversation.tell("Nothing was changed.")
        return
    if scope is not Scope.FILES:
        await _rewind_conversation(ui, records, undone)
        ui.give_back(_with_images(ui, point.text, messages[point.number]))
        report += f"\nWent back by {plural(len(undone), 'message')}. /rewind undo reverses that."
    conversation.tell(report.strip() or "No file had changed since that message.")
    if running := conversation.running_jobs:
        conversation.tell(f"Still running, and not taken back: {plural(running, 'background job')}. See /jobs.")
    ui.transcript.follow()
    await conversation.recount_files()


async def undo_rewind(ui: LuxeApp) -> None:
    """It goes on in a copy from before the rewind, so that whatever was said since is not lost either."""
    conversation, original = ui.conversation, ui.conversation.session
    archive = ui.luxe.service(SessionArchive)
    conversation.refuse_if_busy()
    if not archive or not await may_end_jobs(ui):
        return
    conversation.refuse_if_busy()
    copy_id, count = archive.fork_before_rewind(original.id)
    await conversation.open(copy_id, conversation.lasting_mode)
    conversation.tell(f"Brought back {plural(count, 'message')}, in a copy. /resume {original.id} is the rewound one.")
    copy = conversation.session
    copy.note("The user left this conversation for a while. Files may have changed, so read before you edit them.")
    if files := ui.luxe.service(FileHistory):
        turns = _in_turns(await in_thread(lambda: archive.records(copy_id)))
        if report := await files.bring_back(copy, turns[-count:]):
            conversation.tell(report)
    await conversation.recount_files()


def _in_turns(records: Iterable[Record]) -> _Turns:
    turns: list[list[Record]] = []
    for record in records:
        if isinstance(record, UserMessage):
            turns.append([])
        if turns:
            turns[-1].append(record)
    return turns


async def _changed_files(session: Session, turns: _Turns) -> Sequence[Sequence[str]]:
    files = session.app.service(FileHistory)
    return await files.changed(session, turns) if files else [() for _ in turns]


async def _rewind_conversation(ui: LuxeApp, records: Sequence[Record], undone: _Turns) -> None:
    session = ui.conversation.session
    kept = sorted(set(chain(*await _changed_files(session, undone))))
    ui.conversation.refuse_if_busy()
    session.rewind(len(undone))
    if kept:
        session.note(
            f"The user took back later turns, whose changes to these files stay: {some_of(kept, _MOST_NOTED)}."
        )
    ui.conversation.show_past(without_rewound([*records, Rewound(len(undone))]))


def _as_it_was_typed(message: UserMessage) -> str:
    typed, _ = detach(as_typed(message.text))
    return typed.strip("\n")


def _with_images(ui: LuxeApp, text: str, message: UserMessage) -> str:
    """Pasted images come first in a message, and get labels anew. The others are named by their paths."""
    labels = dict.fromkeys(re.findall(IMAGE_LABEL, text))
    fresh = {old: ui.composer.pastes.label_for_image(image) for old, image in zip(labels, message.images, strict=False)}
    return re.sub(IMAGE_LABEL, lambda label: fresh.get(label[0], label[0]), text)
