"""Which models there are (models.json, and the services that plugins know), and which one the user has chosen."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, get_type_hints

import attrs

from ..basics.data import Json, structure
from ..basics.errors import ConfigError, explain
from ..basics.text import suggest
from ..spec import hooks
from ..spec.core_settings import AgentSettings
from ..spec.models import THINKING_LEVELS, Caching, EditFormat, Endpoint, Model, Price, Thinking
from ..spec.services import Credentials
from ..system.files import read_json, write_json
from .keys import Keys, has_key

if TYPE_CHECKING:
    from .app import App

MODELS_FILE_KEYS = ("default_model", "providers", "models")
_MODEL_KEYS = {
    "context_window": int | None,
    "max_tokens": int | None,
    "cost": Price | None,
    "is_local": bool,
    "thinking_levels": tuple[Thinking, ...] | None,
    "default_thinking": Thinking | None,
    "edit_format": EditFormat | None,
    "cache": Caching | None,
    "options": Json,
}
_STATE_VERSION = 1


class Models:
    """The models that the configuration and the installed providers make available."""

    def __init__(self, app: App) -> None:
        self.path = app.config_dir / "models.json"
        self.default: str | None = None  # models.json's `default_model`
        self.endpoints: dict[str, Endpoint] = {}  # by the name that comes before the slash
        self.listed: dict[str, Json] = {}  # models.json's `models`
        self.answered: set[str] = set()  # the services that have given this process a reply
        self._app = app
        self._keys = Keys(app.secrets, self.path)
        self._state_file = app.state_root / "state.json"
        self.reload()

    # Reading models.json

    def reload(self) -> None:
        """Read models.json. An entry with a known service's name changes only what it gives."""
        data = self._without_unknown_keys(read_json(self.path), MODELS_FILE_KEYS, "")
        self.default = self._structure(data.get("default_model"), str | None, "default_model")
        self.endpoints = {}
        self._found: dict[str, Model] = {}
        for provider in self._app.providers.values():
            for name, endpoint in provider.endpoints.items():
                self._add_endpoint(name, endpoint)
        for _, (name, endpoint) in self._app.plugins.contributions(hooks.luxe_endpoints, app=self._app):
            self._add_endpoint(name, endpoint)
        for name, entry in self._entries(data, "providers", attrs.fields_dict(Endpoint)):
            self._add_endpoint(name, self._configured_endpoint(name, entry))
        self.listed = dict(self._entries(data, "models", _MODEL_KEYS))
        for name in self.listed:
            self._model(name, Endpoint())  # so that a bad value stops the start

    def _add_endpoint(self, name: str, endpoint: Endpoint) -> None:
        self._keys.hide(endpoint)  # a usual key variable stays hidden, whatever models.json puts in its place
        if not endpoint.api:
            default_api = next((api.name for api in self._app.providers.values() if api.default), "")
            endpoint = attrs.evolve(endpoint, api=default_api)
        self.endpoints[name] = endpoint

    def _configured_endpoint(self, name: str, entry: Json) -> Endpoint:
        known = self.endpoints.get(name)
        if known and "base_url" in entry and not has_key(known):
            known = attrs.evolve(known, api_key="")  # the usual key is optional at another address, such as a proxy
        if known and entry.get("api", known.api) != known.api and "base_url" in entry:
            known = Endpoint(api_key=known.api_key)  # only the name is the same, so its ways do not apply
        if known and isinstance(entry.get("options"), dict):
            entry = {**entry, "options": known.options | entry["options"]}
        if known and entry.get("auth"):
            known = attrs.evolve(known, api_key="")
        if known and entry.get("api_key"):
            known = attrs.evolve(known, auth="")
        kinds = get_type_hints(Endpoint)
        given = {key: self._structure(value, kinds[key], f"providers.{name}.{key}") for key, value in entry.items()}
        endpoint = attrs.evolve(known or Endpoint(), **given)
        if not known and not endpoint.base_url.startswith(("http://", "https://")):
            raise ConfigError(f'{self.path}: providers.{name}.base_url must be like "http://127.0.0.1:8080/v1".')
        return endpoint

    def _structure(self, data: Any, kind: Any, where: str) -> Any:
        try:
            return structure(data, kind, where)
        except ValueError as error:
            raise ConfigError(f"{self.path}: {error}.") from None

    def _without_unknown_keys(self, entry: Json, keys: Collection[str], prefix: str) -> Json:
        for key in entry.keys() - {*keys, "$schema"}:
            self._app.warn(f'{self.path}: unknown key "{prefix}{key}".{suggest(key, keys)}')
        return {key: value for key, value in entry.items() if key in keys}

    def _entries(self, data: Json, block: str, keys: Collection[str]) -> Iterator[tuple[str, Json]]:
        for name, entry in self._structure(data.get(block, {}), dict[str, Json], block).items():
            yield name, self._without_unknown_keys(entry, keys, f"{block}.{name}.")

    def _model(self, name: str, endpoint: Endpoint) -> Model:
        provider, _, model_id = name.partition("/")
        entry = self.listed.get(name, {})
        values = {key: self._structure(value, _MODEL_KEYS[key], f"models.{name}.{key}") for key, value in entry.items()}
        if values.get("cost") and not all(tier.above > 0 for tier in values["cost"].tiers):
            raise ConfigError(f'{self.path}: each of models.{name}.cost.tiers needs "above", a number of tokens.')
        try:
            return Model(provider, model_id, endpoint, **values)
        except ValueError as error:
            raise ConfigError(f"{self.path}: models.{name}: {error.args[0]}.") from None

    # Looking a model up

    def find(self, name: str) -> Model:
        """The model called `PROVIDER/ID`, with what models.json says of it, and then what the plugins know."""
        if name not in self._found:
            self._found[name] = self._app.plugins.rewrite(hooks.luxe_rewrite_model, model=self._configured(name))
        return self._found[name]

    def _configured(self, name: str) -> Model:
        provider, _, model_id = name.partition("/")
        if not model_id:
            raise ConfigError(f'"{name}" is not a model name. Write PROVIDER/ID; `luxe models` lists them.')
        if provider not in self.endpoints:
            hint = suggest(provider, self.endpoints) or f" Add it under providers in {self.path}."
            raise ConfigError(f'Unknown provider "{provider}".{hint}')
        endpoint = self.endpoints[provider]
        if endpoint.api not in self._app.providers:
            raise self._unspoken(provider, endpoint.api)
        return self._model(name, endpoint)

    def _unspoken(self, provider: str, api: str) -> ConfigError:
        plugins = self._app.plugins
        owner = plugins.missing_owner("apis", api) if api else plugins.missing_owner("defaults", "api")
        hint = f" It needs the {owner} plugin." if owner else suggest(api, self._app.providers)
        protocol = f'"{api}"' if api else "which is left at its default"
        return ConfigError(f"{self.path}: no plugin speaks providers.{provider}.api, {protocol}.{hint}")

    def has_key(self, endpoint: Endpoint) -> bool:
        """False if the service's key variable is not set."""
        return has_key(endpoint)

    async def unlock(self, provider: str) -> Endpoint:
        """A service's endpoint with its key and headers worked out."""
        return await self._keys.unlock(provider, self.endpoints[provider])

    async def renew(self, provider: str, refused: Endpoint) -> Endpoint | None:
        """A service's endpoint with a new key, in place of one that it refused. None if there is no other."""
        if refused.auth:
            self.credentials(refused).expire()
            return refused
        if not self._keys.forget_outputs(self.endpoints[provider]):
            return None
        fresh = await self.unlock(provider)
        renewed = attrs.evolve(refused, api_key=fresh.api_key, headers=fresh.headers)
        return None if renewed == refused else renewed

    def credentials(self, endpoint: Endpoint) -> Credentials:
        """What proves who is asking, for an endpoint that has an `auth`."""
        known = {credentials.name: credentials for credentials in self._app.services(Credentials)}
        if endpoint.auth not in known:
            raise ConfigError(
                f'{self.path}: no plugin knows the auth "{endpoint.auth}".{suggest(endpoint.auth, known)}'
            )
        return known[endpoint.auth]

    # The user's choice

    def named(self) -> str | None:
        """The model that a flag or the environment names."""
        flag = self._app.options.model
        name, provider = flag or os.environ.get("LUXE_MODEL"), os.environ.get("LUXE_PROVIDER")
        if not provider or (flag and "/" in flag):
            return name or None
        prefix = f"{provider}/"
        if name:
            return prefix + name.removeprefix(prefix)
        listed = [model for model in self.listed if model.startswith(prefix)]
        only_listed = listed[0] if len(listed) == 1 else None
        remembered, _ = self.remembered()
        for candidate in (remembered, self.default, only_listed):
            if candidate and candidate.startswith(prefix):
                return candidate
        raise ConfigError(f'LUXE_PROVIDER is "{provider}", but which model? Set LUXE_MODEL too.')

    def chosen(self) -> str | None:
        """The model that a new session starts on, unless its mode has one of its own."""
        remembered, _ = self.remembered()
        return self.named() or remembered or self.default

    def none_chosen(self) -> ConfigError:
        """The error for a session that needs a model and has none. Luxe never picks one."""
        return ConfigError(
            f"No model is chosen. Pass --model PROVIDER/ID, set LUXE_MODEL, or put default_model in {self.path}. "
            "`luxe models` lists what you can use."
        )

    def remembered(self) -> tuple[str | None, str | None]:
        """The model and thinking level last picked. A damaged record is only forgotten."""
        with suppress(ConfigError):
            state = read_json(self._state_file) if self._app.settings(AgentSettings).remember_model else {}
            name, thinking = state.get("model"), state.get("thinking")
            if isinstance(name, str) and name.partition("/")[0] in self.endpoints:
                return name, thinking if thinking in THINKING_LEVELS else None
        return None, None

    def remember(self, name: str, thinking: str | None) -> None:
        """Make this the next start's model, unless `agent.remember_model` is off."""
        if self._app.settings(AgentSettings).remember_model:
            try:
                write_json(self._state_file, {"version": _STATE_VERSION, "model": name, "thinking": thinking})
            except OSError as error:
                self._app.warn(f"Cannot remember the model: {explain(error)}.")
