"""Which model a custom agent's file means. A file leads to no service that the user has not chosen."""

from luxe_core import App, ConfigError, CustomAgent

from . import SubagentSettings

FAMILIES = ("sonnet", "opus", "haiku", "fable")  # Claude Code's short names


def model_for(app: App, agent: CustomAgent, parent_model: str) -> str | None:
    """The model's name, or None for the usual one. Raises `ConfigError`, with the reason, if there is none such."""
    wanted, settings = agent.model, app.settings(SubagentSettings)
    if not wanted:
        return None
    if wanted == "inherit":
        return parent_model or None
    if wanted in settings.aliases:
        return app.models.find(settings.aliases[wanted]).name
    provider, _, parent_id = parent_model.partition("/")
    if "/" in wanted:
        model = app.models.find(wanted)
        if not (agent.is_users or model.provider == provider or wanted in app.models.listed):
            raise ConfigError("A project's file may name only a model of this session's provider or of models.json.")
        if not app.models.has_key(model.endpoint):
            raise ConfigError(f"There is no key for {model.provider}.")
        return wanted
    for name in (parent_model, *app.models.listed):
        its_provider, _, its_id = name.partition("/")
        if its_provider == provider and (its_id == wanted or (wanted in FAMILIES and wanted in its_id)):
            return name
    if wanted.startswith("claude-") and parent_id.startswith("claude-"):
        return f"{provider}/{wanted}"
    raise ConfigError("Say which model that is in subagent.aliases.")


def unknown_model_warning(agent: CustomAgent, error: ConfigError) -> str:
    return f'{agent.file}: the model "{agent.model}" is unknown here, so {agent.name} runs on the usual one. {error}'
