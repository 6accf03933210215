"""How a run and its phases are put in a few words, and in which ink."""

from rich.text import Text

from luxe_core import dollars
from luxe_core.runs import PhaseView, RunView

_RUN_STATES = {
    "new": ("○ not started", "muted"),
    "running": ("● running", "accent"),
    "pausing": ("● about to pause", "accent"),
    "paused": ("■ paused", "literal"),
    "failed": ("✗ failed", "error"),
    "died": ("✗ cut off", "error"),
    "finished": ("✓ finished", "ok"),
}


def standing(run: RunView) -> Text:
    """Such as `● running · 2 of 6 done · 1 needs you`."""
    done = sum(phase.status in ("accepted", "skipped") for phase in run.phases)
    text = Text.assemble(_RUN_STATES[run.state], (" · ", "muted"), f"{done} of {len(run.phases)} done")
    if needy := sum(phase.needs_attention for phase in run.phases):
        text += Text.assemble((" · ", "muted"), (f"{needy} {'needs' if needy == 1 else 'need'} you", "literal"))
    return text


def phase_state(phase: PhaseView, *, is_running: bool) -> tuple[str, str, str]:
    """A mark, a word, and their ink."""
    match phase.status:
        case "parked":
            return "?", "parked", "literal"
        case _ if phase.needs_attention:
            return "!", "attention", "literal"
        case "accepted":
            return ("✓", "verified", "ok") if phase.verified else ("✓", "unverified", "name")
        case "working":
            return ("●", "working", "accent") if is_running else ("○", "open", "none")
        case "skipped":
            return "-", "skipped", "muted"
    return "·", "waiting", "muted"


def total_cost(run: RunView) -> str:
    cost = sum(phase.cost or 0 for phase in run.phases)
    return dollars(cost) if cost else ""
