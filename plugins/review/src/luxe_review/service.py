"""Asking the reviewer that the settings name, whichever plugin it comes from."""

import asyncio

from attrs import evolve

from luxe_core import (
    App,
    Catalog,
    ConfigError,
    Event,
    Model,
    Read,
    Retrying,
    Screening,
    Session,
    clip,
    explain,
    suggest,
)
from luxe_core.checks import Review, Reviewer, ReviewRequest

from . import ReviewerSettings
from .diffs import fitted

_MOST_DIFF_CHARACTERS = 400_000
_MOST_ASIDE_CHARACTERS = 30_000


class ConfiguredReviews:
    """The `Reviews` service."""

    instruction_files = ("AGENTS.md", "CLAUDE.md")

    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def is_set_up(self) -> bool:
        return self._app.config.is_set(ReviewerSettings, "model")

    def chosen(self) -> Reviewer:
        name, reviewers = self._app.settings(ReviewerSettings).use, self._app.reviewers
        if name not in reviewers:
            hint = suggest(name, reviewers) or f" The installed plugins have: {', '.join(reviewers)}."
            raise ConfigError(f'reviewer.use: there is no reviewer "{name}".{hint}')
        return reviewers[name]

    async def model(self, session: Session) -> Model:
        app, name = self._app, session.settings(ReviewerSettings).model
        if not name or name == session.selection.name:
            return await session.selection.prepare()
        model = app.models.find(name)
        model = evolve(model, endpoint=await app.models.unlock(model.provider))
        return await catalog.describe(model) if (catalog := app.service(Catalog)) else model

    async def review(self, request: ReviewRequest) -> Review:
        app, settings, reviewer = self._app, request.session.settings(ReviewerSettings), self.chosen()
        request = _fit(request, (await self.model(request.session)).usable_window)
        if screening := request.session.app.service(Screening):  # a readable file may be a copy of a denied one
            (diff,) = await screening.screened([request.diff])
            request = evolve(request, diff=diff)
        request = evolve(request, model=settings.model, thinking=settings.thinking)
        try:
            review = await _in_time(reviewer, request, settings.timeout_secs)
            return evolve(review, findings=tuple(map(app.mask, review.findings)))
        except TimeoutError:
            return Review("none", (f"it timed out after {settings.timeout_secs:g} s (reviewer.timeout_secs)",))
        except Exception as error:
            app.log(f"The reviewer {reviewer.name} failed", error)
            return Review("none", (app.mask(explain(error)),))


def _fit(request: ReviewRequest, window: int) -> ReviewRequest:
    """At four characters a token, the diff may fill 3/8 of the window, and each aside 1/16."""
    session, aside = request.session, min(window // 4, _MOST_ASIDE_CHARACTERS)

    def may_read(path: str) -> bool:
        return session.judge("read", [Read(session.app.resolve(path))]).decision != "deny"

    def shared_out(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(clip(session.app.mask(text), max(aside // len(texts), 300)) for text in texts)

    return evolve(
        request,
        diff=fitted(request.diff, min(window * 3 // 2, _MOST_DIFF_CHARACTERS), may_read),
        output=clip(request.output, aside),
        instructions=clip(request.instructions, aside) if may_read("AGENTS.md") else "",
        account=clip(request.account, aside),
        red=shared_out(request.red),
        notes=shared_out(request.notes),
    )


async def _in_time(reviewer: Reviewer, request: ReviewRequest, seconds: float) -> Review:
    async with asyncio.timeout(seconds) as timeout:

        def spare_waits(event: Event) -> None:
            if isinstance(event, Retrying) and not timeout.expired():
                timeout.reschedule((timeout.when() or 0) + event.seconds)

        unsubscribe = request.session.subscribe(spare_waits)
        try:
            return await reviewer.review(request)
        finally:
            unsubscribe()
