"""The column beside the conversation: the model, the context, the spend, the checklist, files and plugins' panels."""

from rich.console import Console
from rich.text import Text
from textual import events

from luxe_core import one_line

from .checklist import paint_checklist
from .conversation import Conversation
from .diff_rows import tally
from .extensions import Extensions
from .figures import context_share, cost_of, short, total_spent
from .paint import BLANK, Line, Painted, Painter, end_of, styled
from .palette import tone
from .terminal import DOCK_COLUMNS

_MOST_LISTED = 10
_NEARLY_FULL = 0.85
_FILES = "FILES CHANGED"
_MENU_AT_ROW = {2: "model", 3: "thinking", 4: "mode"}


class Dock(Painted):
    DEFAULT_CSS = f"Dock {{ width: {DOCK_COLUMNS}; }}"

    def __init__(self, console: Console, conversation: Conversation, extensions: Extensions) -> None:
        super().__init__(console)
        self._conversation, self._extensions = conversation, extensions
        self._rows_of_files = range(0)

    def paint(self, painter: Painter) -> list[Line]:
        sections = [
            ("MODEL", self._model(painter)),
            ("CONTEXT", self._context_used(painter)),
            ("USAGE", self._usage(painter)),
            ("TO DO", self._checklist(painter)),
            (_FILES, self._files(painter)),
        ]
        for panel in self._extensions.panels:
            rows = [painter.row(Text(line)) for line in panel.lines[:_MOST_LISTED]]
            sections.append((panel.title.upper(), rows + _rest(painter, len(panel.lines))))
        lines: list[Line] = []
        for title, body in sections:
            if title == _FILES:
                self._rows_of_files = range(len(lines) + 1, len(lines) + 2 + len(body)) if body else range(0)
            if body:
                lines += [BLANK, painter.row(Text(title, "muted")), *body]
        return lines

    def _model(self, painter: Painter) -> list[Line]:
        session = self._conversation.session
        provider, _, model = one_line(session.selection.name or "").partition("/")
        return [
            painter.row(Text.assemble((model or "none chosen", "bold"), (f" {provider}", "muted"))),
            painter.row(Text("thinking"), Text(f"{session.thinking or 'default'} ▾")),
            painter.row(Text("mode"), styled(f"{session.mode.name} ▾", tone(session.mode))),
        ]

    def _context_used(self, painter: Painter) -> list[Line]:
        session = self._conversation.session
        if not session.selection.name:
            return []
        used = short(session.history.tokens)
        # Until the first request, the model's server and the catalog have not been asked for the window.
        if not (session.model.context_window or session.ledger):
            return [painter.row(Text(f"{used} tokens"))]
        share = context_share(session)
        filled = max(1, round(share * painter.width))
        ink = "error" if share > _NEARLY_FULL else "ok"
        bar = Text.assemble(("━" * filled, ink), ("─" * (painter.width - filled), "faint"))
        return [painter.row(bar), painter.row(Text(f"{used} of {short(session.model.window)}"), Text(f"{share:.0%}"))]

    def _usage(self, painter: Painter) -> list[Line]:
        spent = total_spent(self._conversation.session)
        sent = spent.usage.prompt
        figures = {
            "tokens": f"↑{short(sent)} ↓{short(spent.usage.output)}",
            "cache hits": f"{spent.usage.cache_read / max(1, sent):.0%}",
            "cost": cost_of(spent),
        }
        return [painter.row(Text(name), Text(figure)) for name, figure in figures.items()]

    def _checklist(self, painter: Painter) -> list[Line]:
        """A long list is shown from just above its first open item."""
        items = self._conversation.feed.checklist
        first_open = next((index for index, item in enumerate(items) if item.status != "done"), len(items))
        first = max(0, min(first_open - 1, len(items) - _MOST_LISTED))
        return paint_checklist(painter, items[first : first + _MOST_LISTED]) + _rest(painter, len(items))

    def _files(self, painter: Painter) -> list[Line]:
        files = self._conversation.feed.files
        lines = []
        for path, signs in list(files.items())[-_MOST_LISTED:]:
            counts = tally(signs["+"], signs["-"])
            room = painter.width - len(counts) - 1
            lines.append(painter.row(styled(end_of(path, room)), counts))
        return lines + _rest(painter, len(files))

    async def on_click(self, event: events.Click) -> None:
        name = "diff" if event.y in self._rows_of_files else _MENU_AT_ROW.get(event.y, "mode")
        await self.run_action(f"screen.menu('{name}')")


def _rest(painter: Painter, total: int) -> list[Line]:
    return [painter.row(Text(f"and {total - _MOST_LISTED} more", "muted"))] if total > _MOST_LISTED else []
