"""The question that follows a turn that made a plan, in a file or as a checklist."""

from collections.abc import Mapping
from pathlib import Path

from luxe_core import Checklists, Handoff, Notice, Option, Question, RunScreen, Session, write_file

from .modes import PlanPlaces, PlanSettings

_HERE = Option("Build it here", "Now, with this conversation in context")
_FRESH = Option("Build it in a fresh session", "Now, from the plan alone")
_LOOP = Option("Run it as a loop", "Alone, with your checks at each phase")
_KEEP = Option("Keep planning", "Stay in this mode")
_REJECT = Option("Reject it", "Put back what was there before")
_APPROVE = Option("Approve", "Build it here, in this conversation")
_REFINE = Option("Refine", "Stay in this mode, and say what to change")
_DROP = Option("Reject", "Build none of it")


async def ask_about_plan_in_conversation(session: Session, *, has_checklist: bool) -> None:
    """Let the user approve, refine or reject a plan that is in no file."""
    checklists = session.app.service(Checklists) if has_checklist else None
    items = checklists.items(session) if checklists else ()
    steps = "\n".join(f"{number}. {item.text}" for number, item in enumerate(items, 1))
    question = Question(
        "That is the plan. What next?",
        (_APPROVE, _REFINE, _DROP),
        recommended=_APPROVE.label,
        consent=True,
        document=session.app.mask(steps),  # a plan in words is the last reply, which is in view already
    )
    match " ".join(await session.ask(question)):
        case _APPROVE.label:
            session.set_mode("build")
            session.follow_up("Build the plan, step by step.")
        case _DROP.label:
            session.note("The user rejected your plan. Build none of it.")
        case _REFINE.label | "":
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
    as_written = plan.read_bytes()
    question = Question(
        f"The plan is in {name}. What next?",
        (_HERE, _FRESH, _LOOP, _KEEP, _REJECT),
        recommended=_HERE.label,
        consent=True,
        document=session.app.mask(as_written.decode("utf-8-sig", errors="replace")),
        document_file=str(plan),
    )
    build = f"Build the plan in {name}, phase by phase."
    answer = " ".join(await session.ask(question))
    if answer != _REJECT.label and plan.is_file() and plan.read_bytes() != as_written:
        session.note(f"The user has edited {name} since you wrote it. Read it again before you go on.")
    match answer:
        case _HERE.label:
            session.set_mode("build")
            session.follow_up(build)
        case _FRESH.label:
            session.emit(Handoff(build, "build"))
        case _LOOP.label:
            session.set_mode("build")
            _hand_to_the_loop(session, plan)
        case _REJECT.label:
            _put_back(written)
            session.note(f"The user rejected your plan, and {name} is as it was before you wrote it.")
            session.emit(Notice(f"Rejected: {name} is as it was before this turn."))
        case _KEEP.label | "":
            pass
        case own_words:
            session.follow_up(own_words)


def _hand_to_the_loop(session: Session, plan: Path) -> None:
    name, screen = plan.relative_to(session.workspace.root), session.app.service(RunScreen)
    if screen and screen.offer(session, plan):
        session.emit(Notice(f"Starting the loop on {name}. In a shell, that is `luxe loop start`."))
    else:
        session.emit(Notice(f"To work through {name} phase by phase, run `luxe loop start` in this folder."))


def _put_back(old_files: Mapping[Path, bytes | None]) -> None:
    for path, old in old_files.items():
        if old is None:
            path.unlink(missing_ok=True)
        else:
            write_file(path, old)
