"""The `panel` reviewer: several models review side by side, and a quorum decides."""

import asyncio
from collections.abc import Iterator
from typing import ClassVar

from attrs import evolve, frozen, validators

from luxe_core import App, ConfigError, LuxeError, Settings, hookimpl, setting
from luxe_core.checks import Review, Reviewer, ReviewRequest

LUXE_API = 1


@frozen
class PanelSettings:
    block: ClassVar[str] = "panel"

    models: tuple[str, ...] = setting((), "The models on the panel, as PROVIDER/ID.")
    quorum: int | None = setting(
        None, "The approvals needed. Unset, more than half.", validator=validators.optional(validators.gt(0))
    )
    member: str = setting("fresh", "The reviewer that fills each seat.")


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield PanelSettings


@hookimpl
def luxe_start(app: App) -> None:
    settings = app.settings(PanelSettings)
    if settings.quorum and settings.quorum > len(settings.models):
        raise ConfigError(f"panel.quorum is {settings.quorum}, but panel.models lists only {len(settings.models)}.")


@hookimpl
def luxe_reviewers() -> Iterator[Reviewer]:
    yield Reviewer("panel", review)


async def review(request: ReviewRequest) -> Review:
    settings = request.session.settings(PanelSettings)
    member = request.session.app.reviewers.get(settings.member)
    if not settings.models or not member or member.name == "panel":
        return Review("none", ("the panel needs panel.models, and another installed reviewer as panel.member",))

    async def seat(model: str) -> Review:
        try:
            given = await member.review(evolve(request, model=model))
        except LuxeError as error:
            given = Review("none", (str(error),))
        return evolve(given, findings=tuple(f"{model}: {finding}" for finding in given.findings))

    reviews = await asyncio.gather(*map(seat, settings.models))
    approved = sum(one.verdict == "approve" for one in reviews) >= (settings.quorum or len(reviews) // 2 + 1)
    refused = any(one.verdict == "fix" for one in reviews)
    shown = "fix" if refused else "none"
    findings = tuple(finding for one in reviews if one.verdict == shown for finding in one.findings)
    if approved or refused:
        return Review("approve" if approved else "fix", findings)
    return Review("none", findings, next((one.unavailable for one in reviews if one.unavailable), None))
