"""The question that follows a turn that made a plan, in a file or as a checklist."""

from collections.abc import Mapping
from pathlib import Path

from luxe_core import Handoff, Notice, Option, Question, Session, write_file

from .modes import PlanPlaces, PlanSettings

_HERE = Option("Build it here", "Start now, with this conversation still in context")
_FRESH = Option("Build it in a fresh session", "Start now, from the plan alone")
_LOOP = Option("Run it as a loop", "Phase by phase on its own, with your checks at each")
_KEEP = Option("Keep planning", "Stay in this mode")
_REJECT = Option("Reject it", "Put back what was there before this turn")
_DROP = Option("Reject it", "Build none of it")


async def ask_about_checklist(session: Session) -> None:
    """Let the user approve, refine or reject a plan that is only in the conversation."""
    question = Question("The plan is in the to-do list. What next?", (_HERE, _KEEP, _DROP), _HERE.label, consent=True)
    match " ".join(await session.ask(question)):
        case _HERE.label:
            session.set_mode("build")
            session.follow_up("Build the plan, step by step.")
        case _DROP.label:
            session.note("The user rejected your plan. Build none of it.")
        case _KEEP.label | "":
            pass
        case own_words:
            session.follow_up(own_words)


async def ask_about_plan_file(session: Session, old_files: Mapping[Path, bytes | None]) -> None:
    """Ask how to go on, if the turn changed the plan. `old_files` has what each file held before, if it existed."""
    workspace = session.workspace.root
    written = {path: old for path, old in old_files.items() if path.is_file() and path.read_bytes() != old}
    plan = PlanPlaces(workspace, session.settings(PlanSettings).files).plan or next(iter(written), None)
    if not plan or plan not in written:
        return
    name = plan.relative_to(workspace)
    question = Question(
        f"The plan is in {name}. What next?",
        (_HERE, _FRESH, _LOOP, _KEEP, _REJECT),
        recommended=_HERE.label,
        consent=True,
        document=session.app.mask(plan.read_text("utf-8-sig", errors="replace")),
    )
    build = f"Build the plan in {name}, phase by phase."
    match " ".join(await session.ask(question)):
        case _HERE.label:
            session.set_mode("build")
            session.follow_up(build)
        case _FRESH.label:
            session.emit(Handoff(build, "build"))
        case _LOOP.label:
            session.set_mode("build")
            session.emit(Notice(f"To work through {name} phase by phase, run `luxe loop start` in this folder."))
        case _REJECT.label:
            _put_back(written)
            session.note(f"The user rejected your plan, and {name} is as it was before you wrote it.")
            session.emit(Notice(f"Rejected: {name} is as it was before this turn."))
        case _KEEP.label | "":
            pass
        case own_words:
            session.follow_up(own_words)


def _put_back(old_files: Mapping[Path, bytes | None]) -> None:
    for path, old in old_files.items():
        if old is None:
            path.unlink(missing_ok=True)
        else:
            write_file(path, old)
