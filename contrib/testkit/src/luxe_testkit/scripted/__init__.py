"""A scripted language model behind a loopback HTTP server. Standard library only.

It speaks OpenAI Chat Completions, OpenAI Responses, Anthropic Messages and Google Gemini,
records every request, and refuses those that the real services would::

    with ScriptedModel() as model:
        model.script(call("read", path="notes.txt"), "It says hello.")
        ...  # point a client at f"{model.url}/v1"
    assert "hello" in model.requests[1].last
"""

from ._cache import CacheUse, PromptCache
from ._model import MODEL_ID, Rejection, ScriptedModel, Step, offers_no_tools
from ._request import Request
from ._steps import Failure, Json, Raw, Reply, ToolCall, call

__all__ = [
    "MODEL_ID",
    "CacheUse",
    "Failure",
    "Json",
    "PromptCache",
    "Raw",
    "Rejection",
    "Reply",
    "Request",
    "ScriptedModel",
    "Step",
    "ToolCall",
    "call",
    "offers_no_tools",
]
