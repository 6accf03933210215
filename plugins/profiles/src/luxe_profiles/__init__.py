"""Profiles: help that only a small model needs, which local models get by default."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, Literal

from attrs import Factory, evolve

from luxe_core import (
    Action,
    App,
    Brief,
    Model,
    Moment,
    Provider,
    ReplyBuilder,
    Request,
    Run,
    Session,
    Settings,
    Tool,
    Verdict,
    Write,
    frozen,
    hookimpl,
    setting,
    tool,
)

Profile = Literal["standard", "small", "guided"]

_GUIDE = "guided"  # the name of the provider that guides a model
_MOST_GUIDED_PARAMETERS = 10e9


@frozen
class ProfileSettings:
    """How much help models get."""

    block: ClassVar[str] = "profile"

    use: Literal["auto", "standard", "small", "guided"] = setting(
        "auto", "The profile. With auto, a local model gets guided or small, by its size.", free=True
    )
    models: dict[str, Profile] = setting(
        Factory(dict), 'Profiles by a pattern for the model, such as "ollama/qwen*". They win over use.', free=True
    )
    hidden_tools: tuple[str, ...] = setting(
        ("debug", "git", "glob", "job", "question", "screenshot", "subagent", "todo", "web_fetch", "web_search"),
        "The tools that the small and guided profiles do not offer.",
        free=True,
    )


async def _profile_of(session: Session) -> Profile:
    """The profile of the session's model."""
    settings, model = session.settings(ProfileSettings), session.model
    by_name = (profile for pattern, profile in settings.models.items() if fnmatchcase(model.name, pattern))
    chosen = next(by_name, settings.use)
    profile = await _automatic_profile(session) if chosen == "auto" else chosen
    return "small" if profile == "guided" and not api_with_schemas(model) else profile


def api_with_schemas(model: Model) -> str | None:
    """The provider through which a model's replies can be held to a schema, if there is one."""
    api = model.endpoint.api
    if api == "openai-responses" and model.is_local:  # every local server speaks the older protocol too
        return "openai-completions"
    return api if api in ("openai-completions", "local") else None


def _known_sizes(app: App) -> dict[str, float | None]:
    return {}


async def _automatic_profile(session: Session) -> Profile:
    """Guidance holds a capable model back, so a local one gets it only if it is known to be tiny."""
    model = session.model
    if not model.is_local:
        return "standard"
    sizes = session.app.shared(_known_sizes)
    if model.name not in sizes:
        from .size import count_parameters

        sizes[model.name] = await count_parameters(session.app, model)
    size = sizes[model.name]
    return "guided" if size and size <= _MOST_GUIDED_PARAMETERS else "small"


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield ProfileSettings


@tool(
    effects=lambda: [],
    essential=True,
    listed=False,
    subject=lambda given: f"to {given.get('to')} {given.get('path', '')}",
)
async def intend(to: str, path: str = "", plan: str = "") -> str:
    """Record what a guided model has decided to do, which its next rounds are held to."""
    return "Noted."


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield intend


@hookimpl
async def luxe_rewrite_brief(session: Session, brief: Brief) -> Brief | None:
    if await _profile_of(session) == "standard":
        return None
    from .brief import simpler_brief

    return simpler_brief(session, brief, session.settings(ProfileSettings).hidden_tools)


@hookimpl
async def luxe_context(session: Session, moment: Moment) -> str | None:
    if moment == "turn" or await _profile_of(session) == "standard":
        return None
    from .project import describe_files

    return await describe_files(session)


@hookimpl(trylast=True)  # so that other plugins see the model's own provider
async def luxe_rewrite_request(request: Request) -> Request | None:
    """Send a guided model's rounds through the guide. A request for a summary goes straight to the model."""
    if not request.allow_tools or await _profile_of(request.session) != "guided":
        return None
    model = request.model
    return evolve(request, model=evolve(model, endpoint=evolve(model.endpoint, api=_GUIDE)))


def questioned_losses(session: Session) -> dict[str | Path, Verdict]:
    """The commands and the written files in a guided model's latest reply that the user is to be asked about."""
    return {}


@hookimpl
def luxe_judge(action: Action) -> Verdict | None:
    questioned = action.session.shared(questioned_losses) if action.session and action.mode.guarded else {}
    for effect in action.effects:
        match effect:
            case Run(script=subject) | Write(path=subject) if subject in questioned:
                return questioned[subject]
    return None


async def _guide(request: Request, reply: ReplyBuilder) -> None:
    from .guided.guide import Guide

    await request.session.shared(Guide).complete(request, reply)


@hookimpl
def luxe_providers() -> Iterator[Provider]:
    yield Provider(_GUIDE, _guide)
