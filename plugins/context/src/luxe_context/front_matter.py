"""The block of YAML at the top of a skill, a command, a rule or an agent.

People write `description: Use when: ...` and `paths: **/*.ts`, which are not YAML, and the tools that these files
were made for accept them. So the block is split at its top-level keys, and a YAML parser sees only a nested value.
"""

import re
from typing import Any

from luxe_core import ConfigError, one_line

_BLOCK = r"(?s)---[ \t]*\n(.*?\n)?---[ \t]*(?:\n|$)"
_FIELD = r"""(?mx)
    ^([\w-]+)[ \t]*:                           # the key
    (.*(?:\n(?![\w-]+[ \t]*:).*)*)             # the value, as far as the next key
"""
_TEXT_MARK = r"^\s*[|>][+-]?\d?[ \t]*\n"  # the `|` or `>` before a text of several lines
_COMMENT = r"""(?m)("[^"\n]*"|'[^'\n]*')|(?:^|[ \t])#.*"""
# An item ends at a comma or a space, unless that is within quotes, brackets or braces.
_ITEM = r""""[^"]*"|'[^']*'|(?:\((?:[^()]|\([^()]*\))*\)|\{[^}]*\}|[^,\s])+"""


def plain_key(key: str) -> str:
    """The spelling that all spellings of a key share."""
    return re.sub("[-_]", "", key.lower())


class FrontMatter:
    """A file's fields, and the `body` after them. `maxTurns`, `max-turns` and `max_turns` are one key."""

    def __init__(self, text: str) -> None:
        block = re.match(_BLOCK, text)
        self.body = text[block.end() :].strip() if block else text
        found = re.findall(_FIELD, block[1] or "") if block else []
        self._values: dict[str, str] = {plain_key(key): value for key, value in reversed(found)}
        self.keys = [key for key, _ in found]

    def text(self, key: str) -> str:
        """A value on one line."""
        value = re.sub(_TEXT_MARK, "", self._values.get(plain_key(key), ""))
        return _unquoted(" ".join(value.split()))

    def word(self, key: str) -> str:
        """A short value, without any comment after it."""
        return _unquoted(" ".join(self._without_comments(key).split()))

    def flag(self, key: str, default: bool = False) -> bool:
        word = self.word(key).lower()
        return word in ("true", "yes", "on", "1") if word else default

    def items(self, key: str) -> tuple[str, ...]:
        """A list, in either of YAML's forms or as words with commas or spaces between them."""
        value = re.sub(r"(?m)^\s*-\s+", "", re.sub(_TEXT_MARK, "", self._without_comments(key))).strip()
        if value.startswith("[") and value.endswith("]"):
            value = value[1:-1]
        items = re.findall(_ITEM, value)
        if len(items) == 1:  # the whole list may be one quoted string
            items = re.findall(_ITEM, _unquoted(items[0]))
        return tuple(map(_unquoted, items))

    def nested(self, key: str) -> Any:
        """A value as YAML gives it. Raises `ConfigError` if it is not YAML."""
        if plain_key(key) not in self._values:
            return None
        import yaml

        try:
            return yaml.safe_load(f"value:{self._values[plain_key(key)]}")["value"]
        except yaml.YAMLError as error:
            raise ConfigError(f"{key} is not valid YAML: {one_line(str(error))}") from None

    def describe(self) -> str:
        """What the file is for: its description, or else its first line."""
        return self.text("description") or self.body.partition("\n")[0]

    def _without_comments(self, key: str) -> str:
        return re.sub(_COMMENT, lambda match: match[1] or "", self._values.get(plain_key(key), ""))


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value)
