"""Summarises older work when the context fills up, so that a session can be of any length."""

from collections.abc import Iterator
from typing import ClassVar

from attrs import frozen

from luxe_core import Session, SlashCommand, hookimpl, setting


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


@hookimpl
def luxe_settings() -> Iterator[type[CompactionSettings]]:
    yield CompactionSettings


def _threshold(session: Session) -> int:
    """The size of the context, in tokens, past which it is compacted."""
    return int(session.settings(CompactionSettings).at * session.model.usable_window)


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


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("compact", "Summarise older work to free the context, with an eye on FOCUS", _compact_command)
