"""A question as numbered lines, for when no plugin has a widget for it."""

import re

from rich.console import Console
from rich.text import Text

from luxe_core import Question

from .paint import Line, Painted, Painter, styled
from .panel import Answer, Pending


class NumberedChoices(Painted):
    """It takes no keys. The answer is typed in the composer, which hands it to `take`."""

    def __init__(self, console: Console, question: Question, pending: Pending[Answer]) -> None:
        super().__init__(console)
        self._question, self._pending = question, pending

    def paint(self, painter: Painter) -> list[Line]:
        question = self._question
        lines = painter.prose(styled(question.question, "bold"))
        for number, option in enumerate(question.options, start=1):
            mark = Text(" (recommended)" if option.label == question.recommended else "", "ok")
            words = Text.assemble(styled(option.label), mark, styled(f"  {option.reason}", "muted"))
            lines += painter.marked(f"{number}. ", words)
        ways = []
        if question.options:
            ways.append("numbers" if question.multiple else "a number")
        if question.free_text:
            ways.append("an answer")
        return [*lines, painter.row(Text(f"Send {' or '.join(ways)} below", "muted"))]

    def take(self, text: str) -> None:
        question = self._question
        labels = {str(number): option.label for number, option in enumerate(question.options, start=1)}
        words = re.split(r"[\s,]+", text.strip())
        if all(word in labels for word in words) and (question.multiple or len(words) == 1):
            self._pending.give(tuple(labels[word] for word in dict.fromkeys(words)))
        elif question.free_text:
            self._pending.give((text,))
