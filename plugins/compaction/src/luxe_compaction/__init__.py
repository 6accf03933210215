"""Summarises older work when the context fills up, so that a session can be of any length."""

from collections.abc import Iterator
from typing import ClassVar

from luxe_core import Session, SlashCommand, frozen, hookimpl, setting

_SHARE_OF_A_TIER = 0.85  # leaves room for one large round, and for the request that asks for the summary
_SMALLEST_TIER_TO_KEEP_UNDER = 100_000  # under a smaller one, the agent would forget too much to save anything


def _check_fraction(_instance: object, _field: object, value: float) -> None:
    if not 0 < value <= 1:
        raise ValueError(f"must be a fraction above 0 and at most 1, such as 0.75, not {value:g}")


@frozen
class CompactionSettings:
    """The `compaction` block of config.json."""

    block: ClassVar[str] = "compaction"

    at: float = setting(
        0.75, "How full the usable window gets before older work is summarised.", free=True, validator=_check_fraction
    )
    before_price_rises: bool = setting(
        True, "Summarise before the context grows into a dearer tier of the model's price.", free=True
    )


@hookimpl
def luxe_settings() -> Iterator[type[CompactionSettings]]:
    yield CompactionSettings


def _threshold(session: Session) -> int:
    """The size of the context, in tokens, past which it is compacted."""
    settings, model = session.settings(CompactionSettings), session.model
    thresholds = [settings.at * model.usable_window]
    if settings.before_price_rises and model.cost:
        dearer = [tier.above for tier in model.cost.tiers if tier.input > model.cost.input]
        thresholds += [start * _SHARE_OF_A_TIER for start in dearer if start >= _SMALLEST_TIER_TO_KEEP_UNDER]
    return int(min(thresholds))


@hookimpl
async def luxe_before_request(session: Session) -> None:
    threshold = _threshold(session)
    if session.history.tokens > threshold and session.stopping is None:
        from .compactor import Compactor

        await session.shared(Compactor).compact_if_due(threshold)


@hookimpl
async def luxe_overflow(session: Session) -> bool:
    from .compactor import Compactor

    return await session.shared(Compactor).try_to_compact(_threshold(session), overflowed=True)


async def _compact_command(session: Session, focus: str) -> str:
    from .compactor import Compactor

    await session.selection.prepare()
    return await session.shared(Compactor).compact_on_command(_threshold(session), focus)


async def _context_command(session: Session, _: str) -> str:
    from .breakdown import context_report

    await session.selection.prepare()
    return context_report(session, _threshold(session))


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("context", "Show what fills the model's window", _context_command, instant=True)
    yield SlashCommand("compact", "Summarise older work to free the context, with an eye on FOCUS", _compact_command)
