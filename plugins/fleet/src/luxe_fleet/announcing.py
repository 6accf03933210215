"""Telling a person that a fleet has ended, in the way that the loop does."""

from collections.abc import Mapping

from luxe_core import App, dollars

from .readiness import plan_runner
from .records import Status
from .standing import ALL_FAILED, exit_code
from .views import summary


async def announce_end(app: App, branch: str, counts: Mapping[Status, int], spent: float) -> bool:
    """False if there is nobody to tell."""
    code = exit_code(counts)
    if code == ALL_FAILED:
        event = "failed"
    elif counts.get("stopped") or counts.get("waiting"):
        event = "paused"
    else:
        event = "finished"
    cost = f", for {dollars(spent)}" if spent else ""
    text = f"Luxe's fleet on {branch} has ended. {summary(counts)}{cost}. Next: luxe fleet report"
    fields = {"event": event, "project": "fleet", "branch": branch, "next": "luxe fleet report", "exit_code": code}
    return await plan_runner(app).notify(text, {**fields, "phase": None, "counts": dict(counts)})
