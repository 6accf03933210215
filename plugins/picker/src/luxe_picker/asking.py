"""Putting the model's questions to the user, one at a time."""

from collections.abc import Sequence

from luxe_core import Question, Session, ToolError

from . import ModelQuestion


async def ask_all(session: Session, written: Sequence[ModelQuestion]) -> str:
    """Ask each question, and return the tool's result: a line for each, naming only what was chosen."""
    if not written:
        raise ToolError("There is no question in questions.")
    questions = [_validated(one) for one in written]  # all of them, before the user is asked any
    answers = [await _ask(session, question) for question in questions]
    if len(answers) == 1:
        return answers[0]
    return "\n".join(f"{number}. {answer}" for number, answer in enumerate(answers, start=1))


async def _ask(session: Session, question: Question) -> str:
    answer = ", ".join(await session.ask(question))
    if session.user:
        return answer or "The user chose not to answer."
    if answer:
        return f"{answer} (nobody is here, so this was assumed)"
    return "Nobody is here. Decide yourself."


def _validated(written: ModelQuestion) -> Question:
    labels = [option.label.strip() for option in written.options]
    labels_differ = len(set(labels)) == len(labels)
    if not (written.question.strip() and all(labels) and labels_differ):
        raise ToolError("Each question needs its text, and options with labels that differ.")

    recommended = _matching_label(written, written.recommended)
    if written.recommended and written.options and not recommended:
        raise ToolError(f'recommended must be one of the labels ({", ".join(labels)}), not "{written.recommended}".')

    # A default that is no option stands for an answer in the user's own words. So does advice with no options.
    default = _matching_label(written, written.default) or written.default or None
    if not default and not written.options:
        default = written.recommended
    return Question(written.question, written.options, recommended, default, written.multiple)


def _matching_label(written: ModelQuestion, named: str | None) -> str | None:
    """The label of the option that the model means, in whatever letter case it wrote it."""
    wanted = (named or "").strip().casefold()
    for option in written.options:
        if option.label.strip().casefold() == wanted:
            return option.label
    return None
