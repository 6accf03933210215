"""The styles that the agent writes in. A switch is a note, so the cached prefix holds."""

from collections.abc import Iterator
from typing import ClassVar

from attrs import evolve

from luxe_core import (
    App,
    ConfigError,
    Moment,
    Session,
    Settings,
    SlashCommand,
    Style,
    frozen,
    hookimpl,
    setting,
    suggest,
)

_DEFAULT = "plain"  # the system prompt describes it
_STYLES = {
    _DEFAULT: "Short, casual and direct, in plain words.",
    "terse": "As few words as will do. Fragments are fine. Give reasons only when asked.",
    "technical": "Write for an expert: exact terms, names and figures, with mechanisms and trade-offs.",
    "teaching": "Write for a learner: say why at each step, define new terms, and give a small example.",
}


@frozen
class StyleSettings:
    """The style that sessions start in."""

    block: ClassVar[str] = "agent"

    communication: str = setting(_DEFAULT, "The style: plain, terse, technical, teaching or a plugin's.", free=True)


@frozen
class SessionStyle:
    """Where a session stands with its style."""

    chosen: str | None = None  # by `/style`, which wins over the setting
    told: str = _DEFAULT  # the style that the model last heard of
    outlasts_rewind: ClassVar[bool] = True


def _find(app: App, name: str) -> Style:
    if style := app.styles.get(name) or app.styles.get(name.lower()):
        return style
    hint = suggest(name, app.styles) or f" The styles are: {', '.join(app.styles)}."
    raise ConfigError(f'There is no style "{name}" for agent.communication.{hint}')


def _current(session: Session, state: SessionStyle) -> Style:
    """The style to write in now. The settings are read afresh, so that an edit counts from the next turn."""
    app = session.app
    try:
        has_its_own = session.overridden(StyleSettings, "communication")
        settings = session.settings(StyleSettings) if has_its_own else app.config.current(StyleSettings)
        return _find(app, state.chosen or settings.communication)
    except ConfigError as error:
        app.warn(f"The style stays as it was. {error}")
        return app.styles.get(state.told) or app.styles[_DEFAULT]


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield StyleSettings


@hookimpl
def luxe_styles() -> Iterator[Style]:
    return (Style(name, instruction) for name, instruction in _STYLES.items())


@hookimpl
def luxe_start(app: App) -> None:
    _find(app, app.settings(StyleSettings).communication)


@hookimpl
def luxe_context(session: Session, moment: Moment) -> str | None:
    if session.parent:  # it writes for another agent
        return None
    state = session.get(SessionStyle) or SessionStyle()
    style = _current(session, state)
    is_new = style.name != state.told
    # After a rewind, the model may last have heard of a style that the user has left since.
    may_be_forgotten = moment != "turn" and (style.name != _DEFAULT or state.chosen is not None)
    if is_new:
        session.put(evolve(state, told=style.name))
    if is_new or may_be_forgotten:
        return f"Style from now on: {style.name}. {style.instruction}"
    return None


async def _style(session: Session, name: str) -> str:
    state = session.get(SessionStyle) or SessionStyle()
    if name:
        chosen = _find(session.app, name).name
        session.put(evolve(state, chosen=chosen))
        return f"Style: {chosen}"
    current = _current(session, state)
    lines = []
    for style in session.app.styles.values():
        mark = "*" if style == current else " "
        lines.append(f"{mark} {style.name}: {style.instruction}")
    return "\n".join(lines)


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand(
        "style",
        "Write in the style NAME from the next turn, or list the styles",
        _style,
        instant=True,
        choices=lambda app: {style.name: style.instruction for style in app.styles.values()},
    )
