"""Royal mode: no floor and no sandbox, after a person's consent, with every call logged."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from luxe_core import App, Call, Effect, Event, Mode, Session, SlashCommand, Verdict, Write, hookimpl
from luxe_royal import consent

if TYPE_CHECKING:
    import click

    from luxe_royal.audit import Audit


def _audit(session: Session) -> Audit:
    from luxe_royal.audit import Audit

    return Audit(session)


def _is_royal(session: Session | None) -> bool:
    """A royal session's children are logged with it, whatever their own mode."""
    return session is not None and (session.mode.name == consent.MODE or _is_royal(session.parent))


@hookimpl
def luxe_modes(app: App) -> Iterator[Mode]:
    def judge(effect: Effect) -> Verdict | None:
        if isinstance(effect, Write) and effect.path.is_relative_to(app.state_root):
            return Verdict("deny", "Luxe's state folder holds the audit log and the checkpoints.")
        return None

    yield Mode(
        consent.MODE,
        "Anything, anywhere: no floor and no sandbox. Logged and checkpointed.",
        "You may change any file and run any command on this machine, unasked. Every call is logged. "
        "Take care: outside the workspace, what commands do cannot be undone.",
        judge,
        rank=100,
        guarded=False,
        on_enter=consent.admit,
    )


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("royal", "Switch to royal mode: no floor and no sandbox", consent.switch, instant=True)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from luxe_royal.cli import royal

    yield royal


@hookimpl
def luxe_before_tool(call: Call) -> None:
    if _is_royal(call.session):
        consent.require(call.app)  # it may have been revoked from another terminal
        call.session.shared(_audit).running(call.id, call.name, call.arguments)


@hookimpl
def luxe_event(session: Session, event: Event) -> None:
    if _is_royal(session):
        session.shared(_audit).observe(event)
