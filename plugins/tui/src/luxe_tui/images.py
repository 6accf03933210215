"""Pictures that a message names by path. A file dropped on a terminal arrives as its path, too."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from luxe_core import App, Image

# Only ASCII white space ends a word. Terminals escape no other kind, and macOS puts U+202F in a screenshot's name.
_WORD = re.compile(r"""@?(?:"([^"\n]+)"|(?<!\w)'([^'\n]+)'|((?:\\.|\S)+))""", re.ASCII)
_LONGEST_PATH = 4096
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SUFFIX = re.compile("|".join(map(re.escape, _SUFFIXES)), re.IGNORECASE)


def images_in(app: App, message: str) -> tuple[Image, ...]:
    """Paths may be quoted, escaped or `file://` addresses. One between backticks is only named."""
    names = (name for name in _possible_names(message) if name.lower().endswith(_SUFFIXES) and "\0" not in name)
    paths = dict.fromkeys(app.current_workspace.resolve(name) for name in names)
    images = (Image.load(path) for path in paths if os.path.isfile(path))
    return tuple(image for image in images if image)


def as_one_word(pasted: str) -> str | None:
    """If a paste is a picture's whole path, however it is quoted: that path, written so that words may follow it."""
    if len(pasted) > _LONGEST_PATH or not _SUFFIX.search(pasted):
        return None
    paths = [pasted.strip()]
    with suppress(ValueError):
        (unquoted,) = shlex.split(pasted)
        paths.append(unquoted)
    for path in map(_as_path, paths):
        if path.lower().endswith(_SUFFIXES) and '"' not in path and os.path.isfile(os.path.expanduser(path)):
            return path if re.fullmatch(r"[\w./~-]+", path) else f'"{path}"'
    return None


def _possible_names(message: str) -> Iterator[str]:
    yield message.strip()  # some terminals drop a path with neither quotes nor escapes
    likely = (line for line in message.split("\n") if _SUFFIX.search(line))  # a paste may have millions of words
    for double_quoted, single_quoted, bare in _WORD.findall("\n".join(likely)):
        name = double_quoted or single_quoted or re.sub(r"\\(.)", r"\1", bare).strip("(),:;?!").rstrip(".")
        yield _as_path(name)


def _as_path(name: str) -> str:
    return unquote(name.removeprefix("file://")) if name.startswith("file://") else name
