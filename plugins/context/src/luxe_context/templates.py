"""A command's text: its placeholders for arguments, and its inline shell."""

import re
import shlex
from collections.abc import Callable, Mapping
from typing import NamedTuple

_SHELL = r"(?m)^```![ \t]*\n(?s:(.*?))\n```[ \t]*$|(?<!\S)!`([^`\n]+)`"
# The first choice is an awk program, whose fields look like arguments.
_PLACEHOLDER = r"""(?x)
    \b[gm]?awk\b[^'\n|]*(?:'[^'\s]'\s+)?'[^']*'
    | (?P<escape>\\)? \$ (?:
        ARGUMENTS\[(?P<index>\d+)\]
        | (?P<digit>\d)(?![.,]?\d)
        | (?P<brace>\{)? (?P<name>[A-Za-z_]\w*) (?(brace)\})
    )
"""
_TYPED_WORD = r"""(["'])(.+?)\1(?!\S)|\w+="[^"]*"|\S+"""
_TYPED_ASSIGNMENT = r'\b([A-Z][A-Z_\d]*)="?((?<=")[^"]*|\S*)'  # NAME=value or NAME="a value", as in Codex's prompts


class Part(NamedTuple):
    """A stretch of prose, or one script."""

    text: str
    is_shell: bool


def split(template: str) -> list[Part]:
    """The template's prose and scripts, in order. Split before it is filled, so that no argument becomes a script."""
    pieces = re.split(_SHELL, template)  # in threes: prose, a fenced script or None, an inline one or None
    return [Part(piece, is_shell=number % 3 > 0) for number, piece in enumerate(pieces) if piece]


def scripts_in(template: str) -> list[str]:
    return [part.text for part in split(template) if part.is_shell]


class Arguments:
    """What the user typed after a command's name, for one template.

    `$1` is the first word, unless the template has a `$0` in its prose, as Claude Code's newer ones do.
    """

    def __init__(self, typed: str, template: str, names: tuple[str, ...], variables: Mapping[str, str]) -> None:
        self._words = [word[2] or word[0] for word in re.finditer(_TYPED_WORD, typed)]
        prose = re.sub(r"(?s)```.*?```", "", template)
        self._first_number = (
            0 if any(placeholder["digit"] == "0" for placeholder in re.finditer(_PLACEHOLDER, prose)) else 1
        )
        self._named = dict.fromkeys(names, "") | dict(zip(names, self._words, strict=False))
        self._named |= dict(re.findall(_TYPED_ASSIGNMENT, typed))
        self._named["ARGUMENTS"] = typed
        self._variables = variables
        self.were_used = False

    def into_prose(self, text: str) -> str:
        return self._fill(text, lambda value: value)

    def into_script(self, script: str) -> str:
        """Each value goes into a variable, so that the shell never reads it as code."""
        values: list[str] = []

        def variable(value: str) -> str:
            values.append(value)
            return f"${{value_{len(values)}}}"

        filled = re.sub(r"'(\$\{value_\d+\})'", r'"\1"', self._fill(script, variable))
        return "".join(f"value_{n}={shlex.quote(value)}; " for n, value in enumerate(values, start=1)) + filled

    def _fill(self, text: str, spell: Callable[[str], str]) -> str:
        def replace(placeholder: re.Match[str]) -> str:
            if placeholder["name"] in self._variables:
                return spell(self._variables[placeholder["name"]])
            value = self._value(placeholder)
            if value is None:
                return placeholder[0]
            if placeholder["escape"]:
                return placeholder[0][1:]
            self.were_used = True
            return spell(value)

        return re.sub(_PLACEHOLDER, replace, text)

    def _value(self, placeholder: re.Match[str]) -> str | None:
        if placeholder["name"]:
            return self._named.get(placeholder["name"])
        if not (placeholder["index"] or placeholder["digit"]):
            return None
        index = int(placeholder["index"]) if placeholder["index"] else int(placeholder["digit"]) - self._first_number
        return self._words[index] if 0 <= index < len(self._words) else None
