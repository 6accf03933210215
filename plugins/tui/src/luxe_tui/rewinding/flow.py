"""A rewind, from the list of messages to the message back in the composer, and the way back from one."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from luxe_core import (
    Rewinder,
    RewindScope,
    SessionArchive,
    UserMessage,
    plural,
)

from ..composing.excerpts import detach
from ..composing.pastes import IMAGE_LABEL
from ..jobs import may_end_jobs
from ..own_command import as_typed
from .page import Point, RewindPage

if TYPE_CHECKING:
    from ..app import LuxeApp


async def rewind(ui: LuxeApp) -> None:
    conversation, session = ui.conversation, ui.conversation.session
    archive, rewinder = ui.luxe.service(SessionArchive), ui.luxe.service(Rewinder)
    conversation.refuse_if_busy()
    if not (archive and rewinder and (turns := await rewinder.turns(session))):
        ui.status.flash("There is no message to go back to.")
        return
    points = [Point(number, _as_it_was_typed(turn.message), turn.changed) for number, turn in enumerate(turns)]
    if not (choice := await ui.visit(RewindPage(ui.palette.console, points, rewinder.scopes))):
        return
    point, scope = choice
    conversation.refuse_if_busy()
    if not (report := await rewinder.rewind(session, point.number, scope)):
        conversation.tell("Nothing was changed.")
        return
    if scope is not RewindScope.FILES:
        conversation.show_past(archive.records(session.id))
        ui.give_back(_with_images(ui, point.text, turns[point.number].message))
    conversation.tell(report)
    if running := conversation.running_jobs:
        conversation.tell(f"Still running, and not taken back: {plural(running, 'background job')}. See /jobs.")
    ui.transcript.follow()
    await conversation.recount_files()


async def undo_rewind(ui: LuxeApp) -> None:
    """It goes on in a copy from before the rewind, so that whatever was said since is not lost either."""
    conversation, original = ui.conversation, ui.conversation.session
    archive, rewinder = ui.luxe.service(SessionArchive), ui.luxe.service(Rewinder)
    conversation.refuse_if_busy()
    if not (archive and rewinder and await may_end_jobs(ui)):
        return
    conversation.refuse_if_busy()
    copy_id, count = archive.fork_before_rewind(original.id)
    await conversation.open(copy_id, conversation.lasting_mode)
    conversation.tell(f"Brought back {plural(count, 'message')}, in a copy. /resume {original.id} is the rewound one.")
    if report := await rewinder.bring_back_files(conversation.session, count):
        conversation.tell(report)
    await conversation.recount_files()


def _as_it_was_typed(message: UserMessage) -> str:
    typed, _ = detach(as_typed(message.text))
    return typed.strip("\n")


def _with_images(ui: LuxeApp, text: str, message: UserMessage) -> str:
    """Pasted images come first in a message, and get labels anew. The others are named by their paths."""
    labels = dict.fromkeys(re.findall(IMAGE_LABEL, text))
    fresh = {old: ui.composer.pastes.label_for_image(image) for old, image in zip(labels, message.images, strict=False)}
    return re.sub(IMAGE_LABEL, lambda label: fresh.get(label[0], label[0]), text)
