"""The agent's checklist, as lines."""

from collections.abc import Sequence

from rich.text import Text

from luxe_core import ChecklistItem

from .paint import Line, Painter, styled

Checklist = Sequence[ChecklistItem]

# For each status: the mark, its ink, and the style of the item's words.
_LOOKS = {"done": ("✓ ", "ok", "muted"), "doing": ("▸ ", "accent", "bold"), "pending": ("○ ", "muted", "")}


def progress(checklist: Checklist) -> str:
    done = [item for item in checklist if item.status == "done"]
    return f"{len(done)}/{len(checklist)} done"


def paint_checklist(painter: Painter, checklist: Checklist) -> list[Line]:
    lines = []
    for item in checklist:
        mark, ink, style = _LOOKS[item.status]
        lines += painter.marked(Text(mark, ink), styled(item.text, style))
    return lines
