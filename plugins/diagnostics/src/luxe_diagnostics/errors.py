"""A server's errors, with the texts that they are about."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen


@frozen
class Error:
    """An error as a server gave it. `line` and `offset` count from 0, and `offset` is in UTF-16 units."""

    path: Path
    line: int
    offset: int
    code: str
    message: str


@frozen
class Snapshot:
    """Some files' lines at one time, and the errors in them."""

    lines: Mapping[Path, Sequence[str]]
    errors: Sequence[Error]

    def line_of(self, error: Error) -> str:
        lines = self.lines[error.path]
        return lines[error.line] if error.line < len(lines) else ""

    def column_of(self, error: Error) -> int:
        """In characters, from 1."""
        before = self.line_of(error).encode("utf-16-le")[: error.offset * 2]
        return len(before.decode("utf-16-le", errors="ignore")) + 1
