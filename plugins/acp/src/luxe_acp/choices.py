"""What fills the editor's menus and meters: modes, models, thinking levels, commands and usage."""

from collections.abc import Iterable, Mapping

from acp import schema

from luxe_core import THINKING_LEVELS, App, ConfigError, Mode, Session

from . import rewinding


def _listed_modes(session: Session) -> list[Mode]:
    """Editors cycle through these with one key, which must not land on an unguarded mode."""
    return [mode for mode in session.app.modes.values() if mode.guarded or mode.name == session.mode.name]


def modes(session: Session) -> schema.SessionModeState:
    listed = [schema.SessionMode(id=one.name, name=one.name, description=one.summary) for one in _listed_modes(session)]
    return schema.SessionModeState(current_mode_id=session.mode.name, available_modes=listed)


def options(session: Session, found_models: Iterable[str]) -> list[schema.SessionConfigOptionSelect]:
    models = session.app.models
    names = filter(None, (session.selection.name, models.default, *models.listed, *found_models))
    return [
        _select("mode", "mode", session.mode.name, {mode.name: mode.summary for mode in _listed_modes(session)}),
        _select("model", "model", session.selection.name, dict.fromkeys(names)),
        _select("thinking", "thought_level", session.thinking, dict.fromkeys(THINKING_LEVELS)),
    ]


def _select(
    key: str, category: str, current: str | None, values: Mapping[str, str | None]
) -> schema.SessionConfigOptionSelect:
    listed = [
        schema.SessionConfigSelectOption(value=name, name=name, description=text) for name, text in values.items()
    ]
    unset = [] if current else [schema.SessionConfigSelectOption(value="", name="not set")]
    return schema.SessionConfigOptionSelect(
        type="select", id=key, name=key.title(), category=category, current_value=current or "", options=unset + listed
    )


def choose(session: Session, key: str, value: str) -> None:
    match key:
        case "mode":
            # A mode's own `on_enter` is where it checks for consent.
            mode = session.app.mode(value)
            if not mode.guarded and not mode.on_enter:
                raise ConfigError(f"{mode.name} mode has no guards and checks for no consent. Type /mode {mode.name}.")
            session.set_mode(value)
        case "model":
            session.selection.choose(name=value)
        case "thinking":
            session.selection.choose(thinking=value)
        case _:
            raise ConfigError(f'There is no option "{key}". The options are mode, model and thinking.')


def commands(app: App) -> schema.AvailableCommandsUpdate:
    argument = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint="arguments, if any"))
    helps = {command.name: command.help for command in app.slash_commands.values()}
    if rewinding.rewinder_of(app):
        helps[rewinding.NAME] = rewinding.HELP
    listed = [schema.AvailableCommand(name=name, description=help, input=argument) for name, help in helps.items()]
    return schema.AvailableCommandsUpdate(available_commands=listed)


def usage(session: Session) -> schema.UsageUpdate:
    amount = session.usage()["cost"]
    cost = None if amount is None else schema.Cost(amount=amount, currency="USD")
    return schema.UsageUpdate(used=session.history.tokens, size=session.model.window, cost=cost)
