"""How large a local model is."""

import re
from contextlib import suppress

from luxe_core import App, Model, ProviderError

_SIZE_IN_NAME = r"(?i)(?<![a-z\d.])(\d+(?:\.\d+)?)b(?![a-z])"  # as in qwen3-coder:30b
_ANSWER_SECS = 3
# Whatever listens at an address may answer with anything.
_UNUSABLE_ANSWER = (ProviderError, LookupError, TypeError, ValueError, AttributeError)


async def count_parameters(app: App, model: Model) -> float | None:
    """The model's parameters, as its name or else its server gives them. None if neither does."""
    if named := re.search(_SIZE_IN_NAME, model.id):
        return float(named[1]) * 1e9
    endpoint = model.endpoint
    headers = endpoint.all_headers({"authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {})
    origin = endpoint.base_url.removesuffix("/v1")
    with suppress(*_UNUSABLE_ANSWER):  # llama.cpp, which serves its one model under any name
        listed = (await app.http.json(f"{origin}/v1/models", headers, None, _ANSWER_SECS))["data"]
        (entry,) = listed if len(listed) == 1 else [entry for entry in listed if entry["id"] == model.id]
        return float(entry["meta"]["n_params"])
    with suppress(*_UNUSABLE_ANSWER):  # Ollama
        shown = await app.http.json(f"{origin}/api/show", headers, {"model": model.id}, _ANSWER_SECS)
        return float(shown["model_info"]["general.parameter_count"])
    return None
