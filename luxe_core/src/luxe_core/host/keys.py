"""Services' keys and headers. Each is a literal, a `$VARIABLE`, or a `!command` that prints it."""

import os
import subprocess
from pathlib import Path

import attrs

from ..basics.errors import ConfigError
from ..basics.text import one_line
from ..spec.models import Endpoint
from ..system.secrets import Secrets
from ..system.threads import in_thread

_SECRET_HEADER_WORDS = ("key", "auth", "token")
_BEARER = "Bearer "


def _variable_in(value: str) -> str | None:
    """The name in `$NAME`, `${NAME}` or `Bearer $NAME`."""
    value = value.removeprefix(_BEARER)
    return value[1:].strip("{}") if value.startswith("$") else None


def has_key(endpoint: Endpoint) -> bool:
    """False if the service's key variable is not set."""
    variable = _variable_in(endpoint.api_key)
    return variable is None or bool(os.environ.get(variable))


class Keys:
    """Works out keys, and keeps them secret."""

    def __init__(self, secrets: Secrets, models_file: Path) -> None:
        self._secrets, self._models_file = secrets, models_file
        self._command_outputs: dict[str, str] = {}

    def hide(self, endpoint: Endpoint) -> None:
        """Have a service's key and secret headers masked. A command's output is masked once it has run."""
        for name, value in {**endpoint.headers, "key": endpoint.api_key}.items():
            if variable := _variable_in(value):
                self._secrets.hide_variable(variable)
            elif not value.startswith("!") and any(word in name.lower() for word in _SECRET_HEADER_WORDS):
                self._secrets.add(value)

    async def unlock(self, provider: str, endpoint: Endpoint) -> Endpoint:
        """The endpoint with its key and headers worked out."""
        headers = {name: await self._resolve(provider, value) for name, value in endpoint.headers.items()}
        key = await self._resolve(provider, endpoint.api_key)
        return attrs.evolve(endpoint, api_key=key, headers=headers, base_url=endpoint.base_url.rstrip("/"))

    def forget_outputs(self, endpoint: Endpoint) -> bool:
        """Have a service's commands run again when it is next unlocked. False if it has none."""
        commands = [value[1:] for value in (endpoint.api_key, *endpoint.headers.values()) if value.startswith("!")]
        for command in commands:
            self._command_outputs.pop(command, None)
        return bool(commands)

    async def _resolve(self, provider: str, value: str) -> str:
        if (variable := _variable_in(value)) is not None:
            if not os.environ.get(variable):
                raise ConfigError(
                    f"{provider} needs a key: set {variable}, or give it an api_key in {self._models_file}."
                )
            scheme = _BEARER if value.startswith(_BEARER) else ""
            value = scheme + os.environ[variable].strip()
        elif value.startswith("!"):
            value = await self._output_of(provider, value[1:])
        value = value.strip()
        if not (value.isascii() and value.isprintable()):
            raise ConfigError(f"A key or header for {provider} holds a line break or a stray character. Copy it again.")
        return value

    async def _output_of(self, provider: str, command: str) -> str:
        if command not in self._command_outputs:
            # The user's own command from their own file: a password manager may need the terminal.
            done = await in_thread(lambda: subprocess.run(command, shell=True, capture_output=True, text=True))
            if done.returncode or not done.stdout.strip():
                raise ConfigError(f"The key command for {provider} gave no key: {one_line(done.stderr) or command}")
            self._secrets.add(done.stdout)
            self._command_outputs[command] = done.stdout
        return self._command_outputs[command]
