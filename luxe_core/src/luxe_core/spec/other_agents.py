"""Services for a set-up that was made for another agent, and for the agents that users define."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..basics.data import Json
    from .rules import CallPattern

# The section of `luxe doctor` for what was taken from another agent's files, and what was not.
OTHER_AGENTS_SECTION = "Other agents' files"


class SettingsFile(NamedTuple):
    """One of another agent's settings files, as it was at the start."""

    name: str  # its path, as people write it
    data: Json
    folder: str | None  # the project's folder that it is for, relative to the workspace. None if it is the user's own.


class ToolRule(NamedTuple):
    """What a rule such as `Bash(git diff *)` is about. Both parts are empty if nothing here answers to it."""

    tools: tuple[str, ...]  # the names of the tools that it speaks of
    calls: tuple[CallPattern, ...]  # which calls it picks out
    is_whole: bool = False  # it picks out every call of those tools


class OtherAgents(Protocol):
    """Service: where other agents keep the user's set-up, and how to read it."""

    def home_folders(self) -> Mapping[str, Path]:
        """The user's folder of each agent that has one, by the name of that agent's command."""

    def settings(self) -> Sequence[SettingsFile]:
        """Their settings files. Of two that disagree, the later one counts."""

    def read_rule(self, rule: str, *, restricts: bool) -> ToolRule:
        """A rule in their syntax. One that `restricts` is read in its widest sense."""


class CustomAgent(NamedTuple):
    """A sub-agent that a file defines."""

    name: str
    description: str
    instructions: str
    file: str  # its path, as people write it
    is_users: bool  # the file is in the user's own folders, and not in the project
    tools: tuple[str, ...] = ()  # names of tools, or rules for `OtherAgents.read_rule`
    disallowed_tools: tuple[str, ...] = ()
    model: str = ""  # as the file gives it
    thinking: str = ""
    max_rounds: int = 0
    hooks: Json | None = None  # shell hooks for its sessions alone
    read_only: bool = False  # whatever `tools` says


class CustomAgents(Protocol):
    """Service: the agents that the user's files and the project's define."""

    def by_name(self) -> Mapping[str, CustomAgent]:
        """All of them, as they were at the start."""


class Subagents(Protocol):
    """Service: tells the sessions to which an agent has handed a task from other children, such as a reviewer."""

    def agent_of(self, session: Session) -> CustomAgent | None:
        """What such a session runs as, from its first turn on. The standard sub-agent has an empty `file`."""
