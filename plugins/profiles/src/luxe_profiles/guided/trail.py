"""What the agent was asked and what it has done so far, as its conversation shows."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from luxe_core import AssistantMessage, LuxeError, Message, Session, ToolCall, ToolResult, UserMessage, read_text

_ORDERS_A_CHANGE = (
    r"(?i)\b(add|append|build|bump|change|convert|copy|correct|create|decrease|delete|disable|edit|enable|fix|implement"
    r"|increase|insert|lower|make|modify|move|put|raise|refactor|remove|rename|repair|replace|rewrite|save|set"
    r"|switch|turn|update|write)\b"
)
_REPORTS_A_CRASH = r"(?i)\b(crash\w*|traceback|exception|\w*error|fails? (to|when|with)|(won.t|doesn.t|does not) run)\b"
_ORDERS_A_FIX = r"(?i)\b(fix|repair|correct|debug|work|run)"
_WANTS_ONLY_WORDS = (
    r"(?i)\A\W*(what|which|where|when|who|why|how|is|are|does|do|did|should|explain|describe|show|list)\b"
    r"|\b((tell|show|give) me|(don.t|do not|without) (chang|edit|modify|touch)\w* any)"
)


class Step(NamedTuple):
    """A call, and what came of it."""

    call: ToolCall
    result: ToolResult


class Trail:
    """The latest prompt, the steps that were taken for it, and the files that the model has seen."""

    def __init__(self, session: Session, messages: Sequence[Message]) -> None:
        self._session = session
        self.root = session.workspace.root
        self.prompt = ""
        self.is_first_prompt = sum(isinstance(message, UserMessage) for message in messages) == 1
        self.steps: list[Step] = []
        self.known: set[str] = set()  # the files that it has read or written
        self.fresh: set[str] = set()  # those whose whole text it has had since this prompt, and their last change
        self.unreadable: set[str] = set()  # those that it tried to read, and could not
        self._all_steps: list[Step] = []
        calls: dict[str, ToolCall] = {}
        for message in messages:
            match message:
                case UserMessage():
                    self.prompt, self.steps, self.fresh = message.text, [], set()
                case AssistantMessage():
                    calls = {call.id: call for call in message.calls}
                case ToolResult():
                    self._add(Step(calls[message.call_id], message))

    def _add(self, step: Step) -> None:
        self.steps.append(step)
        self._all_steps.append(step)
        if step.call.name == "bash":
            self.fresh.clear()
        elif step.call.name == "read" and step.result.is_error:
            self.unreadable.add(self.file_of(step.call))
        elif step.call.name == "read":
            self.known.add(self.file_of(step.call))
            self.fresh.add(self.file_of(step.call))
        elif self.is_change(step):
            self.known.add(self.file_of(step.call))
            if step.call.name == "write":
                self.fresh.add(self.file_of(step.call))
            else:
                self.fresh.discard(self.file_of(step.call))

    def file_of(self, call: ToolCall) -> str:
        """The file that a call names, relative to the workspace."""
        return os.path.relpath(self.root / os.path.expanduser(str(call.arguments.get("path", ""))), self.root)

    def text_of(self, file: str) -> str:
        """What a file that the model has read holds now. Pass on only the parts that it `has_seen`."""
        with suppress(LuxeError):
            if file in self.known:
                return read_text(self.root / file)
        return ""

    def has_seen(self, text: str) -> bool:
        """Whether each line of a text has been in a result, or in the model's own calls."""
        return all(line.strip() in self._seen_text for line in text.splitlines())

    @cached_property
    def _seen_text(self) -> str:
        parts = (part for call, result in self._all_steps for part in (result.text, *call.arguments.values()))
        return "\n".join(map(str, parts))

    def is_change(self, step: Step) -> bool:
        tool = self._session.tools.get(step.call.name)
        return tool is not None and tool.kind == "edit" and not step.result.is_error

    @property
    def wants_change(self) -> bool:
        """Whether the prompt plainly orders a change. In doubt, as in another language, the model is left to judge."""
        if self._session.mode.read_only or re.search(_WANTS_ONLY_WORDS, self.prompt):
            return False
        return re.search(_ORDERS_A_CHANGE, self.prompt) is not None

    @property
    def wants_crash_fixed(self) -> bool:
        prompt = self.prompt
        return self.wants_change and bool(re.search(_REPORTS_A_CRASH, prompt) and re.search(_ORDERS_A_FIX, prompt))

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if self.is_change(step)]

    @property
    def since_last_change(self) -> list[Step]:
        changes = self.changes
        return self.steps[self.steps.index(changes[-1]) + 1 :] if changes else self.steps

    @property
    def has_just_failed(self) -> bool:
        """Whether the latest step went wrong. A run that failed before any change is not the model's doing."""
        if not self.steps or not self.steps[-1].result.is_error:
            return False
        return self.steps[-1].call.name not in ("test", "bash") or bool(self.changes)

    def last(self, tool: str) -> Step | None:
        """The latest step that called a tool."""
        return next((step for step in reversed(self.steps) if step.call.name == tool), None)
