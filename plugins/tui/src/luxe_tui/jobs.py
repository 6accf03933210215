"""The menus about background jobs. What `/jobs` chooses is done by the plugin's command of that name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import one_line, plural

from .conversation import Typed
from .menu import Item

if TYPE_CHECKING:
    from .app import LuxeApp


async def manage_jobs(ui: LuxeApp, argument: str) -> None:
    if ui.conversation.jobs and not argument:
        argument = await _choose(ui)
        if not argument:
            return
    await ui.conversation.send(Typed.command("jobs", argument))


async def may_end_jobs(ui: LuxeApp) -> bool:
    """Before a move to another session, which nobody expects to end a server or a long build."""
    if not (running := ui.conversation.running_jobs):
        return True
    stay, leave = Item("Stay in this session", "/jobs lists what runs"), Item("Go on, and end what runs")
    return await ui.choose(f"This would end {plural(running, 'background job')}", [stay, leave]) == leave.label


async def _choose(ui: LuxeApp) -> str:
    """The argument for what the user wants, or nothing if they leave the menu."""
    jobs = {str(job.number): job for job in sorted(ui.conversation.jobs, key=lambda job: not job.is_running)}
    items = [Item(f"{number}. {one_line(job.command, 45)}", job.state, number) for number, job in jobs.items()]
    number = await ui.choose("Jobs", items)
    if not number or not jobs[number].is_running:
        return number or ""
    actions = [Item("Show its output", value=number), Item("Stop it", value=f"stop {number}")]
    return await ui.choose(f"Job {number}: {one_line(jobs[number].command, 50)}", actions) or ""
