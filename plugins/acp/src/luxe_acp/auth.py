"""Telling the editor that Luxe has no way to reach a model, and how the user can give it one."""

from acp import RequestError, schema

from luxe_core import App, Catalog, ConfigError, LuxeError, hooks

from . import SET_UP_FLAG

OWN_KEY, TERMINAL = "own-key", "terminal"
_NO_MODEL = "Luxe has no model to use. Run `luxe` in a terminal to choose one and give its key."


def methods(abilities: schema.ClientCapabilities | None) -> list[schema.TerminalAuthMethod | schema.AuthMethodAgent]:
    """The protocol allows a method for the terminal only if the editor says that it can run one."""
    in_terminal = schema.TerminalAuthMethod(
        id=TERMINAL,
        name="Set up Luxe in a terminal",
        description="Choose a model and paste its key. Then type /quit.",
        args=[SET_UP_FLAG],
    )
    own_key = schema.AuthMethodAgent(
        id=OWN_KEY,
        name="Use the key that I have set up",
        description="First run `luxe` or `luxe login` in a terminal, or put a key variable in this agent's env.",
    )
    return [in_terminal, own_key] if abilities and abilities.auth and abilities.auth.terminal else [own_key]


def sign_in_required(why: str) -> RequestError:
    """The protocol's error, with a message that says what to do, since editors show little else."""
    standard = RequestError.auth_required()
    return RequestError(standard.code, f"{standard}: {why}")


async def lack_for_model(app: App, model_name: str) -> str | None:
    """What a model lacks by way of a key or a sign-in. The service is not asked whether it takes them."""
    model = app.models.find(model_name)
    try:
        endpoint = await app.models.unlock(model.provider)
        if endpoint.auth:
            await app.models.credentials(endpoint).headers(endpoint, endpoint.base_url, b"")
    except ConfigError as error:
        return app.mask(str(error))
    except LuxeError:  # an outage, which a sign-in would not mend
        return None
    return None


async def lack_at_start(app: App) -> str | None:
    """What a new session would lack. None if its model can be used, or if the editor's menu has another that can."""
    remembered, _ = app.models.remembered()
    chosen = app.models.named() or remembered or app.models.default
    lack = await lack_for_model(app, chosen) if chosen else _NO_MODEL
    if not lack:
        return None
    for name in filter(None, (app.models.default, *app.models.listed)):
        endpoint = app.models.endpoints.get(name.partition("/")[0])
        is_another_service = not chosen or name.partition("/")[0] != chosen.partition("/")[0]
        if is_another_service and endpoint and app.models.has_key(endpoint):
            return None
    catalog = None if chosen else app.service(Catalog)
    found = await catalog.available() if catalog else []
    return lack if all(model.needs_download for model in found) else None


async def set_up(app: App) -> None:
    """Open the terminal app at its list of models. The editor takes exit code 0 for a sign-in that worked."""
    frontends = app.plugins.named(hooks.luxe_frontends, app=app).values()
    terminal_app = next((frontend for frontend in frontends if not frontend.flag), None)
    if not terminal_app:
        raise ConfigError(f"The terminal app is not installed. Put a model and its key in {app.models.path}.")
    await terminal_app.run(app, "/model")
    app.models.reload()
    if lack := await lack_at_start(app):
        raise LuxeError(lack)
