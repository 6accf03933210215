"""The border around the composer."""

from textual import events
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Static

from luxe_core import one_line

from .composer import Composer
from .conversation import Conversation


class StopButton(Static):
    async def on_click(self) -> None:
        await self.run_action("screen.stop")


class Frame(Horizontal):
    """Holds the composer and the stop button, with the mode above them and the git branch below."""

    def __init__(self, composer: Composer) -> None:
        self._composer, self._stop_button = composer, StopButton("■ Stop", markup=False)
        super().__init__(composer, self._stop_button)

    def show(self, conversation: Conversation) -> None:
        self.border_title = Content(one_line(conversation.session.mode.name))
        self._stop_button.display = conversation.busy
        self._composer.placeholder = Content(_invitation(conversation))

    def show_branch(self, name: str) -> None:
        self.border_subtitle = Content(f"git: {name}" if name else "")

    async def on_click(self, event: events.Click) -> None:
        if event.screen_y == self.region.y:
            await self.run_action("screen.menu('mode')")


def _invitation(conversation: Conversation) -> str:
    """What the empty composer says."""
    if conversation.busy:
        return "Steer the agent… enter sends now · tab queues"
    if conversation.has_failed:
        return "enter tries again · or type a message"
    return f"Type here · {one_line(conversation.session.mode.summary)}"
