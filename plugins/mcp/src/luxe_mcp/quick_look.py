"""A quick look for servers. Other agents keep much else in their files, which is not worth parsing at each start."""

import re
from pathlib import Path

from luxe_core import App

from . import Files


def _holds(path: Path | None, pattern: bytes) -> bool:
    try:
        return path is not None and path.is_file() and re.search(pattern, path.read_bytes()) is not None
    except OSError:
        return True  # reading it in earnest will say what is wrong


def claude_lists_servers(path: Path | None) -> bool:
    return _holds(path, rb'"mcpServers"\s*:\s*\{\s*"')


def codex_lists_servers(path: Path | None) -> bool:
    return _holds(path, rb"mcp_servers")


def may_list_servers(app: App, files: Files) -> bool:
    return (
        bool(app.options.tool_servers)
        or any(path.exists() for path in (files.user, files.shared, files.project))
        or claude_lists_servers(files.claude)
        or any(map(codex_lists_servers, (files.codex, files.codex_project)))
    )
