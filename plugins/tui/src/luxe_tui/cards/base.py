"""What all cards share."""

from rich.text import Text

from luxe_core import plural

from ..paint import Line, Painter

_USUAL_HEIGHT = 3


class Card:
    """One block of the conversation. It keeps its painted lines until it, or the width, changes."""

    stacks = False  # it may follow a one-line card with no blank line between
    continues = False  # it is the next part of the card above it
    height = _USUAL_HEIGHT  # in lines, when it was last painted; until then a guess, for the scrollbar
    _painted: list[Line] | None = None
    _painted_width = 0

    def paint(self, painter: Painter) -> list[Line]:
        raise NotImplementedError

    def lines(self, painter: Painter) -> list[Line]:
        if self._painted is None or self._painted_width != painter.width:
            self._painted, self._painted_width = self.paint(painter), painter.width
            self.height = len(self._painted)
        return self._painted

    def searchable(self, painter: Painter) -> str:
        """All its text, folded or not. A card that is common, or that folds, gives this without painting itself."""
        return "".join(line.joint + line.text for line in self.lines(painter))

    def changed(self) -> None:
        self._painted = None


class Folding(Card):
    """A card that shows a part of itself until it is opened."""

    is_open = False

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        self.changed()


def left_out(painter: Painter, lines: int) -> list[Line]:
    return [painter.row(Text(f"… {plural(lines, 'more line')} · ctrl+o", "muted"))] if lines > 0 else []
