"""Test Luxe and its plugins on real files and processes. Only the model is scripted."""

from .scripted import Failure, PromptCache, Raw, Reply, Request, ScriptedModel, ToolCall, call
from .user import ScriptedUser
from .workspace import Command, Workspace, is_running, wait_until

__all__ = [
    "Command",
    "Failure",
    "PromptCache",
    "Raw",
    "Reply",
    "Request",
    "ScriptedModel",
    "ScriptedUser",
    "ToolCall",
    "Workspace",
    "call",
    "is_running",
    "wait_until",
]
