"""Ollama."""

import asyncio
import re
from contextlib import suppress

from luxe_core import ConfigError, Json, ProviderError, suggest

from . import UNUSABLE_ANSWER
from .base import Server

_DEFAULT_WINDOW = 4096


class Ollama(Server):
    """A server whose /api/tags lists its models."""

    def is_this_kind(self) -> bool:
        is_openai_list = "data" in self._probe_answer
        return not is_openai_list and all("name" in entry for entry in self._probe_answer["models"])

    async def windows(self) -> dict[str, int | None]:
        names = self._model_names()
        all_details = await asyncio.gather(*map(self._details, names))
        return {
            name: await self.loaded_window(name) or _configured_window(details)
            for name, details in zip(names, all_details, strict=True)
            if _has_capability(details, "completion")
        }

    async def open(self, model_id: str) -> int | None:
        details = await self._details(model_id)
        if not details:
            self._require_listed(model_id)
        if not _has_capability(details, "tools"):
            remedy = "Choose a model that `ollama show` lists with the capability tools."
            raise self._cannot_call_tools(model_id, remedy)
        # A request with no prompt loads the model as a chat would. If that fails, so will the chat, and say why.
        with suppress(ProviderError):
            await self._ask("/api/generate", {"model": model_id, "stream": False}, loads_a_model=True)
        assumed_window = min(_trained_window(details) or _DEFAULT_WINDOW, _DEFAULT_WINDOW)
        window = await self.loaded_window(model_id) or _configured_window(details) or assumed_window
        if window <= _DEFAULT_WINDOW:
            self.warn_of_small_window(model_id, window)
        return window

    async def loaded_window(self, model_id: str) -> int | None:
        """The window that a model is loaded with now, which is most often far below the one it was trained for."""
        with suppress(*UNUSABLE_ANSWER):
            running = await self._ask("/api/ps")
            for entry in running["models"]:
                if _with_tag(entry["name"]) == _with_tag(model_id):
                    return int(entry["context_length"])
        return None

    def warn_of_small_window(self, model_id: str, window: int) -> None:
        self._app.warn(
            f"Ollama gives {model_id} a context window of only {window:,} tokens. "
            "For more, start it with OLLAMA_CONTEXT_LENGTH=32768, or set num_ctx in the model's Modelfile."
        )

    def _model_names(self) -> list[str]:
        return [entry["name"] for entry in self._probe_answer["models"]]

    def _require_listed(self, model_id: str) -> None:
        names = self._model_names()
        if _with_tag(model_id) not in map(_with_tag, names):
            hint = suggest(model_id, (name.removesuffix(":latest") for name in names))
            raise ConfigError(f'Ollama has no model "{model_id}".{hint} To download it, run `ollama pull {model_id}`.')

    async def _details(self, model_id: str) -> Json:
        """What `ollama show` prints, or nothing if that cannot be had."""
        with suppress(*UNUSABLE_ANSWER):
            return dict(await self._ask("/api/show", {"model": model_id}))
        return {}


def _has_capability(details: Json, capability: str) -> bool:
    """An older Ollama lists no capabilities, and its models get the benefit of the doubt."""
    return "capabilities" not in details or capability in details["capabilities"]


def _with_tag(name: str) -> str:
    """A model's full name: "Coder" and "coder:latest" are the same model."""
    has_tag = ":" in name.rpartition("/")[2]
    return name.lower() if has_tag else f"{name.lower()}:latest"


def _trained_window(details: Json) -> int | None:
    model_info = details.get("model_info") or {}
    return next((size for key, size in model_info.items() if key.endswith(".context_length")), None)


def _configured_window(details: Json) -> int | None:
    """The window that the Modelfile sets. A model that Ollama only relays to another host has its whole window."""
    trained = _trained_window(details)
    if num_ctx := re.search(r"(?m)^num_ctx\s+([1-9]\d*)", details.get("parameters") or ""):
        configured = int(num_ctx[1])
        return min(configured, trained) if trained else configured
    return trained if details.get("remote_host") else None
