"""LM Studio, whose own API changed in version 0.4."""

from luxe_core import ConfigError

from .base import Server


class LmStudio(Server):
    """LM Studio from version 0.4."""

    def is_this_kind(self) -> bool:
        return all("loaded_instances" in entry for entry in self._probe_answer["models"])

    async def windows(self) -> dict[str, int | None]:
        windows: dict[str, int | None] = {}
        for entry in self._probe_answer["models"]:
            if entry["type"] != "llm":
                continue
            # A request may name the model, or one of its loaded instances.
            instances = {loaded["id"]: loaded["config"]["context_length"] for loaded in entry["loaded_instances"]}
            windows[entry["key"]] = next(iter(instances.values()), None)
            windows.update(instances)
        return windows

    async def open(self, model_id: str) -> int | None:
        if window := (await self.windows()).get(model_id):
            return window
        request = {"model": model_id, "echo_load_config": True}
        loaded = await self._ask("/api/v1/models/load", request, loads_a_model=True)
        return int(loaded["load_config"]["context_length"])


class OlderLmStudio(Server):
    """LM Studio before version 0.4, which cannot be asked to load a model."""

    def is_this_kind(self) -> bool:
        return all("state" in entry for entry in self._probe_answer["data"])

    async def windows(self) -> dict[str, int | None]:
        chat_models = [entry for entry in self._probe_answer["data"] if entry["type"] in ("llm", "vlm")]
        return {entry["id"]: entry.get("loaded_context_length") for entry in chat_models}

    async def open(self, model_id: str) -> int | None:
        if window := (await self.windows()).get(model_id):
            return window
        raise ConfigError(f'Load "{model_id}" in LM Studio first, so that Luxe can learn its context window.')
