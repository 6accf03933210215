"""The plan as a screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import PlanFiles

from ..feature import Command, Feature, Key

if TYPE_CHECKING:
    from ..app import LuxeApp

FULL_SCREEN_KEY = "f4"


async def _show(ui: LuxeApp, name: str = "") -> None:
    from .page import show_plan

    await show_plan(ui, name)


FEATURE = Feature(
    {
        "show-plan": Command(
            "Read the plan, or FILE, on a screen of its own, and edit it",
            _show,
            is_available=lambda app: app.service(PlanFiles) is not None,
        )
    },
    {FULL_SCREEN_KEY: Key("Show the plan", _show)},
)
