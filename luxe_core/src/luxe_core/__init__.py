"""Luxe's core: all that plugins and embedding programs import. docs/reference.md describes each name."""

from .agent.call import Call
from .agent.session import Session
from .basics.data import Json, parse_json, structure, to_wire, unstructure
from .basics.errors import ConfigError, LuxeError, ProviderError, ToolError, explain
from .basics.globs import matches_glob
from .basics.prompts import prompt_text
from .basics.schema import json_schema
from .basics.text import clip, dollars, one_line, plural, printable, suggest
from .cli.command import command
from .cli.terminal import at_terminal, confirm, offer_trust
from .host.app import App
from .host.registry import API_VERSION, Plugin
from .spec import hooks
from .spec.contributions import Frontend, OwnFile, SlashCommand, Style
from .spec.core_settings import AgentSettings, NetworkSettings
from .spec.effects import Action, Change, Effect, Fetch, Mode, Read, Run, Verdict, Write, only_reads, strictest
from .spec.events import (
    Answered,
    Briefed,
    Compacted,
    Decided,
    Entry,
    Event,
    Handoff,
    ModeChanged,
    ModelChanged,
    Note,
    Notice,
    Record,
    Retrying,
    SessionStarted,
    Spent,
    TextDelta,
    ThinkingDelta,
    ToolOutput,
    ToolStarted,
    TurnEnded,
)
from .spec.hooks import Moment, hookimpl, hookspec
from .spec.messages import (
    AssistantMessage,
    Image,
    Message,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    Usage,
    UserMessage,
    estimate_tokens,
)
from .spec.models import THINKING_LEVELS, Brief, Endpoint, HttpFailure, Model, Price, Provider, Request, Thinking
from .spec.reply import ReplyBuilder
from .spec.screen import Card, DockPanel, KeyBinding, StatusItem
from .spec.services import (
    Catalog,
    ChecklistItem,
    Checklists,
    Confinement,
    CredentialShield,
    SessionChanges,
    SessionInfo,
    SessionStore,
    ToolServers,
)
from .spec.settings import Settings, setting
from .spec.tools import Output, Tool, ToolKind, ToolSpec, tool
from .spec.user import Approval, Decision, Option, Question, User
from .system.files import read_json, read_text, write_file, write_json
from .system.git import GitError, git, list_files, repository_programs
from .system.http import certificates
from .system.process import Completed, Process
from .system.secret_files import is_secrets_file
from .system.threads import in_thread
from .system.workspace import Workspace

__all__ = [
    "API_VERSION",
    "THINKING_LEVELS",
    "Action",
    "AgentSettings",
    "Answered",
    "App",
    "Approval",
    "AssistantMessage",
    "Brief",
    "Briefed",
    "Call",
    "Card",
    "Catalog",
    "Change",
    "ChecklistItem",
    "Checklists",
    "Compacted",
    "Completed",
    "ConfigError",
    "Confinement",
    "CredentialShield",
    "Decided",
    "Decision",
    "DockPanel",
    "Effect",
    "Endpoint",
    "Entry",
    "Event",
    "Fetch",
    "Frontend",
    "GitError",
    "Handoff",
    "HttpFailure",
    "Image",
    "Json",
    "KeyBinding",
    "LuxeError",
    "Message",
    "Mode",
    "ModeChanged",
    "Model",
    "ModelChanged",
    "Moment",
    "NetworkSettings",
    "Note",
    "Notice",
    "Option",
    "Output",
    "OwnFile",
    "Plugin",
    "Price",
    "Process",
    "Provider",
    "ProviderError",
    "Question",
    "Read",
    "Reasoning",
    "Record",
    "ReplyBuilder",
    "Request",
    "Retrying",
    "Run",
    "Session",
    "SessionChanges",
    "SessionInfo",
    "SessionStarted",
    "SessionStore",
    "Settings",
    "SlashCommand",
    "Spent",
    "StatusItem",
    "Style",
    "Text",
    "TextDelta",
    "Thinking",
    "ThinkingDelta",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolKind",
    "ToolOutput",
    "ToolResult",
    "ToolServers",
    "ToolSpec",
    "ToolStarted",
    "TurnEnded",
    "Usage",
    "User",
    "UserMessage",
    "Verdict",
    "Workspace",
    "Write",
    "at_terminal",
    "certificates",
    "clip",
    "command",
    "confirm",
    "dollars",
    "estimate_tokens",
    "explain",
    "git",
    "hookimpl",
    "hooks",
    "hookspec",
    "in_thread",
    "is_secrets_file",
    "json_schema",
    "list_files",
    "matches_glob",
    "offer_trust",
    "one_line",
    "only_reads",
    "parse_json",
    "plural",
    "printable",
    "prompt_text",
    "read_json",
    "read_text",
    "repository_programs",
    "setting",
    "strictest",
    "structure",
    "suggest",
    "to_wire",
    "tool",
    "unstructure",
    "write_file",
    "write_json",
]
