"""Keeping the keys that Luxe knows out of history, logs and screens."""

import os

_SHORTEST = 8  # anything shorter is a placeholder such as "x", and masking it would garble text


class Secrets:
    """The values that are masked wherever Luxe sends, stores or shows text."""

    def __init__(self) -> None:
        self.variables: set[str] = set()  # left out of commands' environment, unless `shell.pass_env` names them
        self._values: list[str] = []

    def add(self, *values: str) -> None:
        """Mask these from now on."""
        fresh = {value.strip() for value in values if len(value.strip()) >= _SHORTEST}
        self._values = sorted(fresh.union(self._values), key=len, reverse=True)

    def hide_variable(self, name: str) -> None:
        """Mask an environment variable's value, and keep it from commands."""
        self.variables.add(name)
        if value := os.environ.get(name):
            self.add(value)

    def mask(self, text: str) -> str:
        """The text with each known secret replaced."""
        for value in self._values:
            text = text.replace(value, "[masked]")
        # A lone surrogate, from a file name or a model, could be neither sent nor stored.
        return text if text.isascii() else text.encode(errors="replace").decode()
