"""What the kinds of local server have in common."""

from abc import ABC, abstractmethod
from typing import Any

from luxe_core import App, ConfigError, Endpoint, Json, NetworkSettings

from ..addresses import QUICK_ANSWER_SECS, ask


class Server(ABC):
    """An address that answered a probe, treated as one kind of server. `is_this_kind` says whether it really is."""

    def __init__(self, app: App, provider: str, endpoint: Endpoint, probe_answer: Json) -> None:
        self._app = app
        self._provider = provider
        self._endpoint = endpoint
        self._probe_answer = probe_answer

    @abstractmethod
    def is_this_kind(self) -> bool:
        """Whether the answer to the probe has this kind's shape. Some servers answer every path."""

    @abstractmethod
    async def windows(self) -> dict[str, int | None]:
        """The models that can chat, each with its window if that is known without loading it."""

    @abstractmethod
    async def open(self, model_id: str) -> int | None:
        """The window that a model really has, loading it if need be. Raises `ConfigError` if it is of no use."""

    async def _ask(self, path: str, body: Json | None = None, *, loads_a_model: bool = False) -> Any:
        timeout = self._app.settings(NetworkSettings).idle_timeout_secs if loads_a_model else QUICK_ANSWER_SECS
        return await ask(self._app, self._endpoint, path, body, timeout)

    def _cannot_call_tools(self, model_id: str, remedy: str) -> ConfigError:
        return ConfigError(f"{self._provider}/{model_id} cannot call tools: its chat template drops them. {remedy}")
