"""The project's own files that a hook runs. Trust covers what is in them, and not just the line that names them."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from .definitions import Hook

_PROJECT_FOLDER = r"\$\{?CLAUDE_PROJECT_DIR(:?-[^}]*)?\}?|\$\(git rev-parse --show-toplevel[^)]*\)|\$\{?PWD\}?"
_RUNS_ITS_ARGUMENT = r"(ba|z|da)?sh|source|\.|exec|env|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|run|then|do"
_WORD = r"""(?:"[^"]*"|[^\s;&|()<>'"])+|[;&|()\n']"""


def script_digests(hook: Hook, folder: Path) -> dict[str, str]:
    """A digest of each file that the hook runs, by its path below the project's folder."""
    files = {os.path.relpath(folder / name, folder): folder / name for name in _programs(hook)}
    return {name: digest for name, path in files.items() if not name.startswith("..") and (digest := digest_of(path))}


def digest_of(path: Path) -> str:
    """Empty if the path is no file."""
    try:
        return sha256(path.read_bytes()).hexdigest()[:32] if path.is_file() else ""
    except OSError:
        return ""


def _programs(hook: Hook) -> Iterator[str]:
    """The words that stand where a program does. A hook's other files are data, which it may well change."""
    if hook.args is None:
        words = re.findall(_WORD, re.sub(_PROJECT_FOLDER, ".", hook.command))
    else:
        words = [re.sub(_PROJECT_FOLDER, ".", word) for word in (hook.command, *hook.args)]
    expects_program = True
    for word in (word.replace('"', "") for word in words):
        if word.startswith("-") or re.match(r"\w+=", word):
            continue
        is_installed = re.search(r"(^|/)(node_modules|\.?venv)/", word)  # an upgrade must not stop the hook
        is_hook_script = re.search(r"hooks/.*\.(sh|bash|py|[cm]?[jt]s|rb)$", word)
        if (expects_program or is_hook_script) and not is_installed:
            yield word
        expects_program = word in ";&|(\n'" or bool(re.fullmatch(_RUNS_ITS_ARGUMENT, os.path.basename(word)))
