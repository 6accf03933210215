"""A slow step before a run starts. It stands where a question would, so that esc calls it off."""

from asyncio import Future
from typing import Any

from textual.content import Content
from textual.widgets import Static

from luxe_core import one_line

from ..panel import Panel, Pending


async def wait_in(panel: Panel, text: str, work: Future[Any]) -> None:
    """Returns when `work` is done, or at esc."""
    pending = Pending[None]()
    work.add_done_callback(lambda _: pending.give(None))
    words = Content.assemble(one_line(text, 300), ("\nesc calls the start off", "$text-muted"))
    await panel.run("Before the loop starts", Static(words), pending)
