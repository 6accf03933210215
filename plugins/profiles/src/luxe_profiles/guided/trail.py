"""What the agent was asked and what it has done so far, as its conversation shows."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from luxe_core import AssistantMessage, LuxeError, Message, Session, ToolCall, ToolResult, UserMessage, read_text

from .orders import orders_change, orders_crash_fixed, orders_renaming, orders_run, reports_failing_tests


class Step(NamedTuple):
    """A call, and what came of it."""

    call: ToolCall
    result: ToolResult


class Trail:
    """The latest prompt, the steps that were taken for it, and the files that the model has seen."""

    def __init__(self, session: Session, messages: Sequence[Message], files: Sequence[str]) -> None:
        self._session = session
        self.root = session.workspace.root
        self.files = files  # all of the project's
        self.prompt = ""
        self.is_first_prompt = sum(isinstance(message, UserMessage) for message in messages) == 1
        self.steps: list[Step] = []
        self.known: set[str] = set()  # the files that it has read or written
        self.fresh: set[str] = set()  # those whose whole text it has had since this prompt, and their last change
        self.seen_in_part: set[str] = set()  # those of which it has read only excerpts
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
        call, file = step.call, self.file_of(step.call)
        if call.name == "bash":
            self.fresh.clear()
        elif call.name == "read" and step.result.is_error:
            self.unreadable.add(file)
        elif call.name == "read" and call.arguments.keys() & {"offset", "limit"}:
            if file not in self.known:
                self.seen_in_part.add(file)
            self.known.add(file)
        elif call.name == "read" or (call.name == "write" and self.is_change(step)):
            self.known.add(file)
            self.fresh.add(file)
            self.seen_in_part.discard(file)
        elif self.is_change(step):
            self.fresh.discard(file)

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
    def endings(self) -> list[str]:
        """The tools with which this session's agent says that it is done, if it has any."""
        return [name for name, tool in self._session.tools.items() if tool.concludes]

    @property
    def wants_change(self) -> bool:
        """A session that may write and that reports back through a tool, as the loop's do, is there to build."""
        if self._session.mode.read_only:
            return False
        has_seen_red = any(call.name == "test" and result.is_error for call, result in self.steps)
        return bool(self.endings) or orders_change(self.prompt, self.files) or (self.was_told_of_red and has_seen_red)

    @property
    def was_told_of_red(self) -> bool:
        """Whether the prompt is a report of failing tests. That is an order only if they do fail."""
        return not self._session.mode.read_only and reports_failing_tests(self.prompt)

    @property
    def wants_run(self) -> bool:
        return not self._session.mode.read_only and orders_run(self.prompt)

    @property
    def wants_crash_fixed(self) -> bool:
        return self.wants_change and orders_crash_fixed(self.prompt)

    @property
    def is_renaming(self) -> bool:
        return orders_renaming(self.prompt)

    @property
    def has_acted(self) -> bool:
        """Whether it has changed a file or run a command. All the turns of a session that builds have one task."""
        steps = self._all_steps if self.endings else self.steps
        return any(self.is_change(step) or (step.call.name == "bash" and not step.result.is_error) for step in steps)

    @property
    def changes(self) -> list[Step]:
        return [step for step in self.steps if self.is_change(step)]

    @property
    def broken_file(self) -> str | None:
        """The file that the last change left with a syntax error, if it did."""
        changes = self.changes
        return self.file_of(changes[-1].call) if changes and "syntax error" in changes[-1].result.text else None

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
