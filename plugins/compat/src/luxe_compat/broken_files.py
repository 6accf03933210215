"""What still counts in a settings file that is not valid JSON. Its rules only restrict, so keeping them is safe."""

import re
from pathlib import Path

from luxe_core import ConfigError, parse_json, read_text

_STRING = r'"(?:[^"\\\n]|\\.)*"'
# A comment ends with its line, since after a lost quote the `/**` of a path would seem to start one.
_STRING_OR_COMMENT = rf"({_STRING})|(?<!\S)(?://.*|/\*.*?\*/)"
_KEY = r"""(?i)["']?\b(deny|ask)["']?\s*[:\[]"""
# Strings and punctuation, up to the next key or the end. A lost quote leaves other text, and so no match.
_LIST = re.compile(rf"((?:[\s\[\]{{}},]|{_STRING}(?!\s*:))*)(?:{_STRING}\s*:|\Z)")


def salvage_rules(path: Path) -> dict[str, list[str]] | None:
    """The `deny` and `ask` lists, picked out of the file's text. None if a rule might be missed."""
    try:
        text = re.sub(_STRING_OR_COMMENT, lambda match: match[1] or "", read_text(path))
    except ConfigError:
        return None
    lists: dict[str, list[str]] = {}
    for key in re.finditer(_KEY, text):
        found = _LIST.match(text, key.end())
        rules = [parse_json(string) for string in re.findall(_STRING, found[1])] if found else [None]
        if not all(isinstance(rule, str) for rule in rules):
            return None
        lists.setdefault(key[1].lower(), []).extend(map(str, rules))
    return lists
