"""A second opinion: `/review`, `luxe review`, and the reviewer that the loop asks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import click

from luxe_core import (
    App,
    Call,
    Reviews,
    Session,
    Settings,
    SlashCommand,
    Thinking,
    command,
    frozen,
    hookimpl,
    positive,
    setting,
)

if TYPE_CHECKING:
    from luxe_core.checks import Reviewer

MODE_NAME = "reviewer"


@frozen
class ReviewerSettings:
    block: ClassVar[str] = "reviewer"

    use: str = setting("fresh", "The reviewer, by name.")
    model: str | None = setting(None, "The reviewer's model, if not the session's. It then reviews every phase.")
    thinking: Thinking | None = setting(None, "How hard the reviewer thinks.")
    timeout_secs: float = setting(600.0, "How long a review may take.", tighten=min, validator=positive)


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield ReviewerSettings


@hookimpl
def luxe_reviewers() -> Iterator[Reviewer]:
    from .fresh import FRESH

    yield FRESH


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is Reviews:
        from .service import ConfiguredReviews

        yield ConfiguredReviews(app)


@hookimpl
def luxe_before_tool(call: Call) -> None:
    if call.session.mode.name == MODE_NAME:
        from .fresh import Budget

        call.session.shared(Budget).admit(call)


async def _slash_review(session: Session, focus: str) -> str:
    from .commands import review_in_session

    return await review_in_session(session, focus)


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("review", "Get a second opinion on the uncommitted changes, with an eye on FOCUS", _slash_review)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    @command(runs_agent=True, unlisted=("mode", "on_ask"))
    @click.argument("focus", nargs=-1)
    @click.option("--base", metavar="REF", help="Review the branch's commits since REF too.")
    async def review(app: App, focus: tuple[str, ...], base: str | None) -> int:
        """Get a second opinion on the uncommitted changes, or on a whole branch."""
        from .commands import review_alone

        return await review_alone(app, " ".join(focus), base)

    yield review
