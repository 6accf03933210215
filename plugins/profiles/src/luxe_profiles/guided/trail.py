"""What the agent was asked and what it has done so far, as its conversation shows."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from luxe_core import (
    AssistantMessage,
    Json,
    LuxeError,
    Message,
    Session,
    ToolCall,
    ToolResult,
    UserMessage,
    prompt_text,
    read_text,
)

from .. import intend
from .needs import CHANGING_NEEDS, mentions_command, mentions_crash

DRAFTING = "write"  # what the model intends when it has chosen a file, and has yet to give its text
_CHANGING_COMMAND = r"\b(mv|rm|cp|mkdir|touch|chmod|ln|tee|install|add|fmt|format)\b|\s-i\b|--(fix|write)|>[^&]"
_TASK_CHARS = 600
_SHORT_FILE_CHARS = 1200


class Step(NamedTuple):
    """A call, and what came of it."""

    call: ToolCall
    result: ToolResult

    def changed_lines(self) -> tuple[list[str], list[str]]:
        """The lines that it took out of a file, and those that it put in."""
        lines = self.result.diff.splitlines()
        removed = [line[1:] for line in lines if line.startswith("-") and not line.startswith("--- ")]
        added = [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++ ")]
        return removed, added


class Draft(NamedTuple):
    """A file that the model has chosen to write out whole, and what it means to change."""

    file: str
    plan: str


def _changes_nothing(call: ToolCall) -> bool:
    return call.name == "edit" and call.arguments.get("old_string") == call.arguments.get("new_string")


def _only_adds_a_comment(step: Step) -> bool:
    removed, added = ([line.rstrip() for line in lines if line.strip()] for lines in step.changed_lines())
    code = [re.sub(r"(^\s*|\s\s)(#|//) .*", "", line) for line in added]
    return code != added and [line for line in code if line] == removed


class Trail:
    """The latest prompt, the steps that were taken for it, and the files that the model has seen."""

    def __init__(self, session: Session, messages: Sequence[Message], files: Sequence[str]) -> None:
        self._session = session
        self.root = session.workspace.root
        self.files = files  # all of the project's
        self.prompt = ""
        self.is_first_prompt = sum(isinstance(message, UserMessage) for message in messages) == 1
        self.steps: list[Step] = []  # since the prompt
        self.draft: Draft | None = None  # the one whose text is due now
        self.stated_need: str | None = None  # what the model said that the prompt needs
        self.known: set[str] = set()  # the files that it has read or written
        self.fresh: set[str] = set()  # those that it has seen whole since this prompt, and that are unchanged since
        self.seen_in_part: set[str] = set()  # those of which it has read only excerpts
        self.unreadable: set[str] = set()  # those that it tried to read, and could not
        self._all_steps: list[Step] = []  # since the session began
        calls: dict[str, ToolCall] = {}
        for message in messages:
            match message:
                case UserMessage():
                    self.prompt, self.steps, self.fresh = message.text, [], set()
                    self.draft = self.stated_need = None
                case AssistantMessage():
                    calls = {call.id: call for call in message.calls}
                case ToolResult(name=intend.name):
                    self._note_intention(calls[message.call_id].arguments)
                case ToolResult():
                    self._add(Step(calls[message.call_id], message))

    def _note_intention(self, arguments: Json) -> None:
        if arguments.get("to") == DRAFTING:
            self.draft = Draft(str(arguments.get("path")), str(arguments.get("plan", "")))
        else:
            self.stated_need = str(arguments.get("to"))

    def _add(self, step: Step) -> None:
        self.draft = None
        self.steps.append(step)
        self._all_steps.append(step)
        call, file = step.call, self.file_of(step.call)
        if self.kind_of(call) == "execute" and call.name != "test":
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

    def may_draft(self, file: str) -> bool:
        """Whether a file is new, or so short and so well known to the model that it can write out the whole of it."""
        if not self.may_intend or "write" not in self._session.tools:
            return False
        if file not in self.known:
            return not os.path.lexists(self.root / file)
        if self.has_just_failed and _changes_nothing(self.steps[-1].call):  # as its last draft did
            return False
        text = self.text_of(file)
        if not text:  # it is empty, or cannot be read as text
            return os.path.isfile(self.root / file) and not os.path.getsize(self.root / file)
        return len(text) <= _SHORT_FILE_CHARS and file not in self.seen_in_part and self.has_seen(text)

    def kind_of(self, call: ToolCall) -> str | None:
        tool = self._session.tools.get(call.name)
        return tool.kind if tool else None

    def tools_of_kind(self, kind: str) -> set[str]:
        return {name for name, tool in self._session.tools.items() if tool.kind == kind}

    def is_change(self, step: Step) -> bool:
        return self.kind_of(step.call) == "edit" and not step.result.is_error

    @property
    def endings(self) -> list[str]:
        """The tools with which this session's agent says that it is done, if it has any."""
        return [name for name, tool in self._session.tools.items() if tool.concludes]

    @property
    def task(self) -> str:
        """The prompt, or the last paragraphs of a long one, which is where its request usually is."""
        task = self.prompt
        if len(task) > _TASK_CHARS:
            end = task[-_TASK_CHARS:]
            heading = re.search(r"(?ms)^##+ .*", end)  # such as that of a plan's phase
            task = heading[0] if heading else end.partition("\n\n")[2] or end
        # It would take a complaint, such as "the total ignores tax", for what it is to bring about.
        return prompt_text(__package__, "report", report=task) if self.need == "fix" and not self.changes else task

    @property
    def may_intend(self) -> bool:
        """Whether its decisions can be recorded with `intend`, as a need and a draft must be."""
        return intend.name in self._session.tools and not self._session.mode.read_only

    @property
    def need(self) -> str | None:
        """What the prompt needs from the agent, or None while the model has yet to say."""
        if self.endings and not self._session.mode.read_only:  # as in the loop, whose sessions are there to build
            return "edit"
        if not self.may_intend:
            return "answer"
        if self.stated_need == "delete" and self._names_code_in_a_file:
            return "edit"
        return self.stated_need or ("answer" if self.steps else None)

    @cached_property
    def _names_code_in_a_file(self) -> bool:
        """Whether the prompt names a file, and something that it calls or defines: "a.py has a print, remove it"."""
        words = set(re.findall(r"\w+", re.sub(r"[\w/-]*\.\w+", "", self.prompt)))
        reads = [step for step in self.steps if step.call.name == "read"]
        texts = [result.text for call, result in reads if os.path.basename(self.file_of(call)) in self.prompt]
        return not words.isdisjoint(re.findall(r"(\w{2,})(?:\(| = )", "\n".join(texts)))

    @property
    def wants_change(self) -> bool:
        return self.need in CHANGING_NEEDS

    @property
    def wants_crash_fixed(self) -> bool:
        if self.need == "fix" and mentions_command(self.task):  # in whatever words it is said to fail
            return True
        return self.need in ("fix", "edit") and mentions_crash(self.task)

    @property
    def has_acted(self) -> bool:
        """Whether it has changed a file, or run a command that may have. A loop's turns all have one task."""
        return any(map(self._may_have_changed_things, self._all_steps if self.endings else self.steps))

    def _may_have_changed_things(self, step: Step) -> bool:
        call, kind = step.call, self.kind_of(step.call)
        if step.result.is_error or call.name in ("test", *self.endings):
            return False
        if kind == "execute" and self.need in ("fix", "edit"):  # to run a program is not to mend it
            return re.search(_CHANGING_COMMAND, str(call.arguments.get("command"))) is not None
        if self.need == "fix" and _only_adds_a_comment(step):  # such as "# Fixed the bug"
            return "comment" in self.prompt.lower()
        return kind in ("edit", "execute", "other")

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
        return self.kind_of(self.steps[-1].call) != "execute" or bool(self.changes)

    def last(self, tool: str) -> Step | None:
        """The latest step that called a tool."""
        return next((step for step in reversed(self.steps) if step.call.name == tool), None)
