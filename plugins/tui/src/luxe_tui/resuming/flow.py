"""Going on with another session, or with a copy of this one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import LuxeError, SessionArchive, SessionStore, in_thread

from ..jobs import may_end_jobs
from .page import SessionsPage

if TYPE_CHECKING:
    from ..app import LuxeApp


async def resume(ui: LuxeApp, wanted: str, *, in_a_copy: bool = False) -> None:
    archive = _archive_at_rest(ui)
    chosen = wanted or await _pick(ui, archive)
    if not chosen or not await may_end_jobs(ui):
        return
    ui.conversation.refuse_if_busy()
    await ui.conversation.open(archive.fork(chosen) if in_a_copy else chosen)
    await ui.conversation.recount_files()


async def fork(ui: LuxeApp, name: str) -> None:
    archive, original = _archive_at_rest(ui), ui.conversation.session
    if not original.history.messages:
        raise LuxeError("There is nothing to fork yet.")
    if not await may_end_jobs(ui):
        return
    ui.conversation.refuse_if_busy()
    await ui.conversation.open(archive.fork(original.id, name), ui.conversation.lasting_mode)
    ui.conversation.tell(f"This is now a copy, on the same files. /resume {original.id} goes back to the original.")
    await ui.conversation.recount_files()


def _archive_at_rest(ui: LuxeApp) -> SessionArchive:
    ui.conversation.refuse_if_busy()
    if not (archive := ui.luxe.service(SessionArchive)):
        raise LuxeError("No plugin stores sessions.")
    return archive


async def _pick(ui: LuxeApp, archive: SessionArchive) -> str | None:
    store, present = ui.luxe.service(SessionStore), ui.conversation.session
    others = await in_thread(lambda: [info for info in store.recent() if info.id != present.id] if store else [])
    if not others:
        ui.conversation.tell("There is no other session in this workspace.")
        return None
    return await ui.visit(SessionsPage(ui.palette.console, archive, others))
