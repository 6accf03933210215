"""From a glob as a model writes it to plain ones, which git and `filter_by_globs` read alike."""

import re
from pathlib import Path

from luxe_core import Call, ToolError

from .paths import shown

_MOST_ALTERNATIVES = 200
_CHOICE_IN_PARENTHESES = r"[@+]?\(([^()|]+(?:\|[^()|]+)+)\)"  # *.@(ts|js)
# Loose spellings, each with the strict one that is meant.
_RESPELLINGS = {
    r"\\(.)": r"\1",  # \[id\]
    r"/(\*\*)?$": "/**/*",  # src/ and src/** are the files below that folder
    r"(^|/)\*\*(?=[^/*])": r"\1**/*",  # src/**.py
    r"^\./": "",
}


def plain_globs(call: Call, pattern: str, folder: Path) -> list[str]:
    """The globs, without braces and relative to `folder`, that a model's pattern stands for.

    One with no slash matches in any folder. One that starts with the folder's own path matches without it too.
    Brackets are a set of characters, and also themselves, as in the folder `app/[id]`.
    """
    own_path = f"{shown(call, folder)}/"
    globs = []
    with_braces = re.sub(_CHOICE_IN_PARENTHESES, lambda choice: f"{{{choice[1].replace('|', ',')}}}", pattern)
    for written in _expand_braces(with_braces.removeprefix(f"{folder}/")):
        if written.startswith(("/", "../", "~/")):
            raise ToolError(f"The glob {pattern} must be relative to path. Put its folder in path.")
        glob = _respelt(written if "/" in written else f"**/{written}")
        globs += [glob, glob.removeprefix(own_path)]
    globs += [f"{glob[:-1]}/**/*" for glob in globs if glob.endswith("**")]  # src** reaches into folders too
    with_plain_brackets = [glob.replace("[", "[[]") for glob in globs]
    return list(dict.fromkeys(globs + with_plain_brackets))


def listed_globs(call: Call, patterns: str, folder: Path) -> tuple[list[str], list[str]]:
    """The plain globs to include and to exclude, for an argument that may list several, and exclude one with `!`."""
    included: list[str] = []
    excluded: list[str] = []
    for pattern in _split(patterns):
        (excluded if pattern.startswith("!") else included).extend(plain_globs(call, pattern.removeprefix("!"), folder))
    return included, excluded


def _split(patterns: str) -> list[str]:
    """At commas outside braces, and at the space in `*.ts *.js`."""
    found, depth = [""], 0
    for character in re.sub(r"(\*\.\w+) +(?=[*!])", r"\1,", patterns):
        depth += {"{": 1, "}": -1}.get(character, 0)
        if character == "," and depth <= 0:
            found.append("")
        else:
            found[-1] += character
    return [pattern.strip() for pattern in found if pattern.strip()]


def _respelt(glob: str) -> str:
    for loose, strict in _RESPELLINGS.items():
        glob = re.sub(loose, strict, glob)
    return glob


def _expand_braces(pattern: str) -> list[str]:
    """As a shell does, but `*.{ts, tsx}` and `*.{py}` work too."""
    if "{" not in pattern:
        return [pattern]
    import bracex

    pattern = re.sub(r"\{[^{}]*\}", lambda braces: re.sub(" *([{,}]) *", r"\1", braces[0]), pattern)
    pattern = re.sub(r"(?<![{\\])\{(\w+)\}", r"\1", pattern)
    try:
        return bracex.expand(pattern, keep_escapes=True, limit=_MOST_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise ToolError(f"The glob has over {_MOST_ALTERNATIVES} alternatives. Use * for some of them.") from None
