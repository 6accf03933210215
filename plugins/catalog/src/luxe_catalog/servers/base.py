"""What the kinds of local server have in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from luxe_core import App, ConfigError, Endpoint, Json, NetworkSettings, ProviderError

# What reading an answer may raise. Whatever listens at an address may answer with anything.
UNUSABLE_ANSWER = (ProviderError, LookupError, TypeError, ValueError, AttributeError)
_QUICK_ANSWER_SECS = 3


class Server(ABC):
    """An address, treated as one kind of server. Call `probe`, then `is_this_kind`, before anything else."""

    probe_path: ClassVar[str]

    def __init__(self, app: App, provider: str, endpoint: Endpoint) -> None:
        self._app = app
        self._provider = provider
        self._endpoint = endpoint
        self._probe_answer: Json = {}

    async def probe(self) -> None:
        self._probe_answer = await self._ask(self.probe_path)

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
        endpoint = self._endpoint
        headers = endpoint.all_headers({"authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {})
        timeout = self._app.settings(NetworkSettings).idle_timeout_secs if loads_a_model else _QUICK_ANSWER_SECS
        return await self._app.http.json(endpoint.base_url.removesuffix("/v1") + path, headers, body, timeout)

    def _cannot_call_tools(self, model_id: str, remedy: str) -> ConfigError:
        return ConfigError(f"{self._provider}/{model_id} cannot call tools: its chat template drops them. {remedy}")
