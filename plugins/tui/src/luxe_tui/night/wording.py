"""How a run and its phases are put in a few words, and in which ink."""

from rich.text import Text

from luxe_core import dollars, one_line
from luxe_core.runs import PhaseView, RunView

_CELLS_FOR_THE_COST = 14
_RUN_STATES = {
    "new": ("○ not started", "muted"),
    "running": ("● running", "accent"),
    "pausing": ("● about to pause", "accent"),
    "paused": ("■ paused", "literal"),
    "failed": ("✗ failed", "error"),
    "died": ("✗ cut off", "error"),
    "finished": ("✓ finished", "ok"),
}


def is_done(phase: PhaseView) -> bool:
    return phase.status in ("accepted", "skipped")


def standing(run: RunView) -> Text:
    """Such as `● running · 2 of 6 done · 1 needs you`."""
    done = sum(map(is_done, run.phases))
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


def heading(run: RunView, columns: int) -> tuple[Text, Text]:
    """The left and the right of the screen's top line. Where the run works is left out if there is no room."""
    title = Text(one_line(run.title or "The loop", max(20, columns // 3)), "bold")
    left = Text.assemble(" ", title, "  ", standing(run))
    place, facts = one_line(run.branch or "your checkout"), []
    if run.state != "new" and left.cell_len + len(place) + _CELLS_FOR_THE_COST < columns:
        facts.append(place)
    if cost := sum(phase.cost or 0 for phase in run.phases):
        facts.append(dollars(cost))
    return left, Text("  ".join(facts), "muted")


def invitation(run: RunView, addressee: PhaseView | None) -> str:
    """What the empty field says."""
    if run.state == "finished":
        return "Type to go on in the conversation…"
    if addressee and addressee.status == "parked":
        return "Answer it…"
    if run.is_running:
        return "Steer this phase…" if addressee else "Steer every phase…"
    return "Type a message for the loop, or for the conversation…"
