"""The `question` tool, and the picker that shows a question in the app."""

from collections.abc import Callable, Iterator
from typing import Annotated

from luxe_core import Call, Option, Question, Tool, frozen, hookimpl, tool


@frozen
class ModelQuestion:
    """A question as the model writes it."""

    question: Annotated[str, "One short question"]
    options: Annotated[tuple[Option, ...], "2 to 5, each with a one-line reason"] = ()
    recommended: Annotated[str | None, "The label you advise"] = None
    default: Annotated[str | None, "The answer if nobody is there"] = None
    multiple: Annotated[bool, "Several may be chosen"] = False


@tool(effects=lambda: (), kind="ask")
async def question(call: Call, questions: Annotated[list[ModelQuestion], "Asked in turn"]) -> str:
    """Ask the user for a decision that you cannot look up. They may also answer in their own words."""
    from .asking import ask_all

    return await ask_all(call.session, questions)


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield question


@hookimpl(optionalhook=True)
def luxe_question_widget(question: Question, answer: Callable[[tuple[str, ...]], None]) -> object:
    from .widget import ConsentPicker, Picker

    return ConsentPicker(question, answer) if question.consent else Picker(question, answer)
