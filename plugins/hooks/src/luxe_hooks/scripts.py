"""The project's own files that a hook runs. Trust covers what is in them, and not just the line that names them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from luxe_core import ConfigError, read_text

from .definitions import Hook

_PROJECT_FOLDER = r"\$\{?CLAUDE_PROJECT_DIR(:?-[^}]*)?\}?|\$\(git rev-parse --show-toplevel[^)]*\)|\$\{?PWD\}?"
_RUNS_ITS_ARGUMENT = r"(ba|z|da)?sh|source|\.|exec|env|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|run|then|do"
_INSTALLED = r"(^|/)(node_modules|\.?venv)/"
_INLINE_PYTHON = r"\bpython[\d.]* +(-\w+ +)*(-\w*c\b|-m +json|-(\s|$)|<<)"
_WORD = r"""(?:"[^"]*"|[^\s;&|()<>'"])+|[;&|()\n']"""


def script_digests(hook: Hook, folder: Path) -> dict[str, str]:
    """A digest of each file that the hook runs, by its path below the project's folder."""
    # An upgrade of an installed program must not stop the hook.
    names = [name for name in _programs(hook) if not re.search(_INSTALLED, name)]
    files = {os.path.relpath(folder / name, folder): folder / name for name in names}
    return {name: digest for name, path in files.items() if not name.startswith("..") and (digest := digest_of(path))}


def starts_projects_program(hook: Hook, folder: Path) -> bool:
    """Whether its line runs a file in the project's folder, which a stranger or the agent may have written."""
    paths = (Path(os.path.normpath(folder / name)) for name in _programs(hook))
    return any(path.is_relative_to(folder) and os.path.isfile(path) for path in paths)


def has_inline_python(hook: Hook) -> bool:
    """Whether its line, or a shell script of the user's that it starts, has something like `python3 -c`."""
    texts = [hook.line]
    for name in _programs(hook):
        path = Path(os.path.expanduser(os.path.expandvars(name)))
        if path.is_absolute() and path.suffix in (".sh", ".bash", ".zsh"):
            with suppress(ConfigError):
                texts.append(read_text(path))
    return any(re.search(_INLINE_PYTHON, text) for text in texts)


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
        is_hook_script = re.search(r"hooks/.*\.(sh|bash|py|[cm]?[jt]s|rb)$", word)
        if expects_program or is_hook_script:
            yield word
        expects_program = word in ";&|(\n'" or bool(re.fullmatch(_RUNS_ITS_ARGUMENT, os.path.basename(word)))
