"""The app's own hook. Implement it with `@hookimpl(optionalhook=True)`, so that your plugin loads without the app."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from luxe_core import Question, hookspec

if TYPE_CHECKING:
    from textual.widget import Widget


@hookspec
def luxe_question_widget(question: Question, answer: Callable[[tuple[str, ...]], None]) -> Widget | None:
    """A widget that shows a question or an approval, and calls `answer` with the labels or the user's own words.

    Called for each question. The first widget is used; with none, the app shows numbered choices. The app frames
    the widget, gives the focus to it or to a child, and handles `esc`. `$accent` is the mode's colour.
    If `question.consent` is set, answer only on enter or a click, and never with an option while text is typed.
    """
