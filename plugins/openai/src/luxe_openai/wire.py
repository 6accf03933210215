"""The parts of a request or a reply that Chat Completions and Responses write in the same way."""

from luxe_core import Image, Json, ToolSpec, Usage

_XAI_TICKS_PER_DOLLAR = 1e10


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def reasoning_effort(level: str) -> str:
    """OpenAI's word for one of Luxe's thinking levels."""
    return "none" if level == "off" else level


def function_definition(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def read_usage(counts: Json, prompt_field: str, output_field: str) -> Usage:
    """A reply's token counts. The two protocols give their fields different names."""
    prompt = counts.get(prompt_field) or 0  # this includes the cached tokens
    details = counts.get(f"{prompt_field}_details") or {}
    cache_read = details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0
    cache_write = details.get("cache_write_tokens") or details.get("cache_creation_input_tokens") or 0
    # xAI counts reasoning in the total alone.
    rest_of_total = (counts.get("total_tokens") or 0) - prompt
    output = max(counts.get(output_field) or 0, rest_of_total)
    return Usage(max(0, prompt - cache_read - cache_write), output, cache_read, cache_write)


def read_cost(counts: Json) -> float | None:
    """The dollars that a service says a request cost, among its token counts."""
    match counts:
        case {"cost": int(fee) | float(fee), "is_byok": True, "cost_details": dict(details)}:
            return float(fee + (details.get("upstream_inference_cost") or 0))  # OpenRouter, on the user's own key
        case {"cost": int(cost) | float(cost)}:  # OpenRouter
            return float(cost)
        case {"cost_in_usd_ticks": int(ticks)}:
            return ticks / _XAI_TICKS_PER_DOLLAR
    return None
