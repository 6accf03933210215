"""The conversation as a file for hooks to read, in the shape of Claude Code's: a line of JSON for each message."""

import json
from functools import cached_property
from pathlib import Path

from luxe_core import AssistantMessage, Json, Message, Session, ToolCall, ToolResult

from .claude_tools import claude_input, claude_name


class Transcript:
    """One session's transcript. Its file is written only when a hook runs, and goes when the session closes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._written = 0  # how many messages the file has
        self._last: Message | None = None  # the last of them

    @cached_property
    def _file(self) -> Path:
        """Not in a temporary folder, where a command could put a link in its place."""
        file = self._session.workspace.state_dir / "hook-transcripts" / f"{self._session.id}.jsonl"
        self._session.exits.callback(file.unlink, missing_ok=True)
        return file

    def path(self) -> Path:
        """The file, brought up to date."""
        messages = self._session.history.messages
        has_only_grown = 0 < self._written <= len(messages) and messages[self._written - 1] is self._last
        start = self._written if has_only_grown else 0
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._file.open("a" if has_only_grown else "w") as file:
                file.writelines(json.dumps(self._line(message)) + "\n" for message in messages[start:])
        except OSError:  # few hooks read it, so this must not stop the others
            self._written = 0
        else:
            self._written, self._last = len(messages), messages[-1] if messages else None
        return self._file

    def _line(self, message: Message) -> Json:
        content: object = message.text
        role = "assistant" if isinstance(message, AssistantMessage) else "user"
        if isinstance(message, AssistantMessage):
            text = [{"type": "text", "text": message.text}] if message.text else []
            content = [*text, *map(self._tool_use, message.calls)]
        elif isinstance(message, ToolResult):
            result = {"tool_use_id": message.call_id, "content": message.text, "is_error": message.is_error}
            content = [{"type": "tool_result", **result}]
        return {"type": role, "sessionId": self._session.id, "message": {"role": role, "content": content}}

    def _tool_use(self, call: ToolCall) -> Json:
        given = claude_input(call.name, call.arguments)
        if isinstance(given.get("file_path"), str):
            given["file_path"] = str(self._session.workspace.root / given["file_path"])
        return {"type": "tool_use", "id": call.id, "name": claude_name(call.name), "input": given}
