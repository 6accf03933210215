"""One use of a tool, as the tool and the hooks around it see it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..basics.errors import ToolError
from ..basics.values import frozen
from ..spec import hooks
from ..spec.effects import Effect, Write
from ..spec.events import ToolOutput
from ..system.files import write_file
from ..system.threads import in_thread
from ..system.workspace import Workspace

if TYPE_CHECKING:
    from ..host.app import App
    from .session import Session

_QUICK_WRITE_BYTES = 1_000_000  # below this, a thread would take longer than the write


@frozen
class Call:
    """One use of a tool. A tool's functions get it by naming a parameter `call`."""

    session: Session
    id: str
    name: str
    arguments: dict[str, Any]  # structured, with defaults filled in
    limit: int  # the result is cut to this many characters
    effects: tuple[Effect, ...] = ()  # as they were judged; empty while the tool is still declaring them

    @property
    def app(self) -> App:
        """The application, as seen from the session's workspace."""
        return self.session.app

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace

    def path(self, name: str | Path) -> Path:
        """The real path behind a name that the model gave."""
        return self.workspace.resolve(name)

    def show(self, text: str) -> None:
        """Show the user live output. Call it from the event loop."""
        self.session.emit(ToolOutput(self.id, self.app.mask(text)))

    async def write(self, path: str | Path, content: bytes) -> bytes:
        """Write a file that the tool declared, as plugins such as formatters rewrite it. Returns what was written."""
        path = self.path(path)
        self._require_declared(path)
        final = await self.app.plugins.rewrite_async(hooks.luxe_rewrite_file, call=self, path=path, content=content)
        mask = self.app.secrets.mask_text.encode()
        if final is not content and final.count(mask) > content.count(mask):  # it took a program's masked output
            final = content
        if len(final) < _QUICK_WRITE_BYTES:
            write_file(path, final)
        else:
            await in_thread(lambda: write_file(path, final))
        return final

    def _require_declared(self, path: Path) -> None:
        """The judges and undo know only of what was declared. A tool without effects was judged as doing anything."""
        may_do_anything = self.session.tools[self.name].effects is None
        declared = (effect.path for effect in self.effects if isinstance(effect, Write))
        if not may_do_anything and not any(map(path.is_relative_to, declared)):
            raise ToolError(f"{path} was not written: the tool {self.name} declares no Write effect for it.")
