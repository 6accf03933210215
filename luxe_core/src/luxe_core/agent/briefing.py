"""What the model is told besides the conversation: its system prompt, its tools, and notes on where it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..basics.errors import explain
from ..basics.prompts import prompt_text
from ..spec import hooks
from ..spec.events import Briefed
from ..spec.messages import NOTE_TAG, escape_notes
from ..spec.models import Brief
from ..spec.tools import ToolSpec
from .inbox import Inbox
from .state import SessionState
from .surroundings import Surroundings

if TYPE_CHECKING:
    from .session import Session


def write_brief(session: Session, role: str | None, instructions: str) -> Brief:
    """A new session's system prompt and tools. `role` stands in for the usual opening of the prompt."""
    tools = _describe_tools(session)
    added = [*session.app.plugins.call(hooks.luxe_instructions, session=session), instructions]
    sections = [
        role or _usual_role(session),
        prompt_text(__package__, "notes", tag=NOTE_TAG),
        *(escape_notes(text) for text in added if text),
    ]
    return Brief(session.app.mask("\n\n".join(sections)), tools)


def _usual_role(session: Session) -> str:
    role = prompt_text(__package__, "system")
    return role if _works_alone(session) else f"{role}\n{prompt_text(__package__, 'conversation')}"


def _works_alone(session: Session) -> bool:
    """Whether no person will read or answer its replies: none is there, and it reports to Luxe through a tool."""
    return not session.user and any(tool.concludes for tool in session.tools.values())


def _describe_tools(session: Session) -> tuple[ToolSpec, ...]:
    """The listed tools' specs. A tool whose signature has no JSON form is dropped from the session."""
    specs = []
    for tool in [tool for tool in session.tools.values() if tool.listed]:
        if tool.kind == "ask" and _works_alone(session):
            continue
        try:
            specs.append(tool.spec())
        except (TypeError, NameError) as error:
            session.app.warn(f"The tool {tool.name} is not offered: {explain(error)}", error)
            del session.tools[tool.name]
    return tuple(specs)


async def fit_brief(session: Session, state: SessionState) -> None:
    """Let plugins fit the brief to the session's model. A new model has no cached prefix, so nothing is lost."""
    model = session.model.name
    if state.briefed_model == model:
        return
    brief = await session.app.plugins.rewrite_async(hooks.luxe_rewrite_brief, session=session, brief=state.plain_brief)
    if (brief.system, tuple(brief.tools)) != (state.history.system, state.history.tools):
        session.emit(Briefed(model, session.app.mask(brief.system), tuple(brief.tools)))
    state.briefed_model = model


async def gather_context(session: Session, inbox: Inbox, surroundings: Surroundings | None = None) -> None:
    """Note where the agent is, if a turn has begun or the history was compacted since the last request.

    `surroundings` is a look that has already begun.
    """
    for moment in inbox.take_moments():
        texts = await session.app.plugins.call_async(hooks.luxe_context, session=session, moment=moment)
        if moment != "turn":  # waited for last, so that the plugins work while git does
            inbox.note(await (surroundings or Surroundings(session)).describe())
        for text in texts:
            inbox.note(text)
        inbox.declare(session.mode)
