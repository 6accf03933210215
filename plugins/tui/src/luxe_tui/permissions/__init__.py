"""What the user has allowed, and taking it back."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import StandingApprovals

from ..conversation import Typed
from ..feature import Feature, stand_in_for

if TYPE_CHECKING:
    from ..app import LuxeApp


async def _permissions(ui: LuxeApp, argument: str) -> None:
    from .page import PermissionsPage

    session, standing = ui.conversation.session, ui.luxe.service(StandingApprovals)
    if standing and not argument:
        await ui.visit(PermissionsPage(ui.palette.console, lambda: standing.permissions(session)))
    else:
        await ui.conversation.send(Typed.command("permissions", argument))


_HELP = "See what is allowed, asked about and denied, and revoke approvals"
FEATURE = Feature({"permissions": stand_in_for("permissions", _HELP, _permissions)})
