"""`/review` and `luxe review`."""

import json

import click

from luxe_core import App, Event, LuxeError, Notice, Retrying, Session, git, printable
from luxe_core.checks import Review, ReviewRequest

from . import ReviewerSettings
from .diffs import fork_point, working_diff
from .fresh import reading_mode
from .service import ConfiguredReviews

_HAS_FINDINGS = 3


async def _second_opinion(session: Session, focus: str, base: str | None = None) -> Review | None:
    """None if there is nothing to review."""
    app, reviews = session.app, ConfiguredReviews(session.app)
    reviews.chosen()
    start = await fork_point(app, base) if base else None
    if not (diff := await working_diff(app, start)):
        return None
    session.emit(Notice(f"Asking {(await reviews.model(session)).name} for a review…"))
    task = "These are the project's uncommitted changes."
    if start:
        subjects = await git(app.workspace, "log", "--reverse", "--max-count=50", "--format=- %s", f"{start}..HEAD")
        task = f"These are the branch's changes since it left {base}, with any that are uncommitted."
        task += f" Its commits:\n{subjects.decode(errors='replace')}" if subjects else ""
    if focus:
        task += f" Look hardest at: {focus}"
    review = await reviews.review(ReviewRequest(session, task, diff, instructions=await _rules(app, start or "HEAD")))
    if review.verdict not in ("approve", "fix"):
        raise LuxeError(f"The reviewer gave no verdict: {'; '.join(review.findings)}")
    return review


async def _rules(app: App, commit: str) -> str:
    """The project's rules from before the changes, which could have written themselves an excuse."""
    for name in ConfiguredReviews.instruction_files:
        if text := await git(app.workspace, "cat-file", "blob", f"{commit}:{name}", ok=(0, 128)):
            return text.decode("utf-8-sig", "replace")
    return ""


def _shown(review: Review | None, base: str | None = None) -> str:
    if not review:
        return f"There is nothing to review: no {f'changes since {base}' if base else 'uncommitted changes'}."
    lead = "The reviewer approves: nothing to fix." if review.verdict == "approve" else "The reviewer would fix this:"
    return "\n".join([lead, *(f"- {finding}" for finding in review.findings)])


async def review_in_session(session: Session, focus: str) -> str:
    review = await _second_opinion(session, focus)
    if review and review.verdict == "fix":
        session.follow_up(f"{_shown(review)}\n\nFix each finding, or say why you think that it is wrong.")
    return _shown(review)


def _show_activity(event: Event) -> None:
    if isinstance(event, Notice | Retrying):
        text = event.text if isinstance(event, Notice) else f"{event.reason}; trying again in {event.seconds:.0f} s"
        click.echo(printable(text), err=True)


async def review_alone(app: App, focus: str, base: str | None) -> int:
    """There is no builder here, so `--model` and `--thinking` are the reviewer's."""
    flags = {"reviewer.model": app.options.model, "reviewer.thinking": app.options.thinking}
    settings = {key: value for key, value in flags.items() if value}
    model = app.options.model or app.settings(ReviewerSettings).model
    session = await app.open_session(model=model, mode=reading_mode(app), tools=(), settings=settings)
    session.subscribe(_show_activity)
    review = await _second_opinion(session, focus, base)
    text = _shown(review, base)
    if app.options.format == "json":
        verdict = {"verdict": review and review.verdict, "findings": review.findings if review else ()}
        click.echo(json.dumps({"type": "result", "text": text, "session": session.id, **verdict}))
    else:
        click.echo(printable(text))
    return _HAS_FINDINGS if review and review.verdict == "fix" else 0
