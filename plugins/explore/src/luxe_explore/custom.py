"""Telling the model, and `luxe doctor`, about the user's own agents."""

import re
from collections.abc import Iterator, Mapping

from luxe_core import OTHER_AGENTS_SECTION, App, ConfigError, CustomAgent, Finding, Session, one_line

from .models import FAMILIES, model_for, unknown_model_warning
from .rights import Rights

_MOST_CHARS = 16_000
_DESCRIPTION_CHARS = (80, 600)


def list_agents(session: Session, agents: Mapping[str, CustomAgent]) -> str:
    """The system prompt's list. Its descriptions share a sixteenth of the window."""
    room = min(_MOST_CHARS, session.model.window // 4)
    least, most = _DESCRIPTION_CHARS
    width = max(least, min(most, room // len(agents)))
    lines = ["The user's own agents. When one fits a task, give its name as `agent` to the subagent tool:"]
    for agent in agents.values():
        reach = "can make changes" if Rights(session.app, agent, session.tools).can_change else "only reads"
        without_tags = re.sub(r"</?[\w-]+>", " ", agent.description)  # so that none passes for a note of Luxe's
        lines.append(f"- {agent.name} ({reach}): {one_line(without_tags, width)}")
    return "\n".join(lines)


def warn_of_unknown_models(session: Session, agents: Mapping[str, CustomAgent]) -> None:
    """Most files name a family of Claude's, which is no mistake, so that is said only when the agent runs."""
    for agent in agents.values():
        if agent.model not in FAMILIES and (problem := _model_problem(session.app, agent, session.selection.name)):
            session.app.warn(problem)


def survey(app: App, agents: Mapping[str, CustomAgent]) -> Iterator[Finding]:
    usual_model = app.models.named() or app.models.remembered()[0] or app.models.default
    for agent in agents.values():
        rights = Rights(app, agent, app.tools)
        problems = [_model_problem(app, agent, usual_model)]
        if rights.missing:
            problems.append(f"{agent.file}: a sub-agent here has no {', '.join(rights.missing)}")
        if not agent.tools:
            problems.append(f"{agent.file}: it names no tools, so it only reads")
        section = OTHER_AGENTS_SECTION if ".claude/" in agent.file else "Context"
        yield from (Finding(section, problem, "skip") for problem in problems if problem)


def _model_problem(app: App, agent: CustomAgent, parent_model: str | None) -> str:
    try:
        model_for(app, agent, parent_model or "")
    except ConfigError as error:
        return unknown_model_warning(agent, error)
    return ""
