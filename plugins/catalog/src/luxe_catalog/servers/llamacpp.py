"""llama.cpp's server, with one model or as a router in front of several."""

from urllib.parse import quote

from luxe_core import Json

from .base import Server


class LlamaCpp(Server):
    """A server whose /props describes its settings."""

    def is_this_kind(self) -> bool:
        return "n_ctx" in self._probe_answer["default_generation_settings"]

    async def windows(self) -> dict[str, int | None]:
        listing = await self._ask("/v1/models")
        return {entry["id"]: _window(self._probe_answer) for entry in listing["data"]}

    async def open(self, model_id: str) -> int | None:
        props = self._probe_answer
        if props.get("role") == "router":
            props = await self._ask(f"/props?model={quote(model_id, safe='')}", loads_a_model=True)
        if props.get("chat_template_caps", {}).get("supports_tools") is False:
            raise self._cannot_call_tools(model_id, "Give llama-server a --chat-template-file that has them.")
        return _window(props)


def _window(props: Json) -> int | None:
    """One slot's window. A router reports 0 for itself."""
    return int(props["default_generation_settings"]["n_ctx"]) or None
