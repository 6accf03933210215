"""Expands words as the shell does: quotes, braces, `~`, variables and substitutions."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from tree_sitter import Node

from luxe_guard.shell.marks import NAME, PROCESSES, UNKNOWN, UNSET, derived
from luxe_guard.shell.scopes import Scope
from luxe_guard.shell.syntax import UnreadableError, parse, text

# Until a word is finished, these stand for a field break, an empty quote and unquoted `{,}`.
_BREAK, _QUOTED, _OPEN, _COMMA, _CLOSE = "\ufdd8", "\ufdd9", "\ufdda", "\ufddb", "\ufddc"
_UNQUOTED = str.maketrans(" {,}", _BREAK + _OPEN + _COMMA + _CLOSE)
_FINISHED = str.maketrans(_BREAK + _OPEN + _COMMA + _CLOSE, " {,}", _QUOTED)
_BRACES = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*){_CLOSE}")
_TILDE = re.compile(r"(?P<assignment>^|^[\w-]+=)~(?P<user>[\w+-]*)(?=/|$)")
_TILDE_VARIABLES = {"": "HOME", "+": "PWD", "-": "OLDPWD"}
_IN_DOCUMENT = re.compile(
    r"\\(?P<escaped>[$`\\\n]) | \$(?P<name>\w+) | \$\{(?P<braced>\w+)\} | `(?P<script>(?:\\.|[^`\\])*+)` | \$\(",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|[0-7]{1,3}|[\\'\"abfnrtv])")
# The variables that the shell sets itself.
_SPECIAL = dict.fromkeys(["$", "!", "?", "#", "RANDOM", "BASHPID", "SECONDS", "UID"], NAME) | {
    "PPID": PROCESSES,
    "IFS": " ",
    "_": UNKNOWN,
}
_MAX_WORDS = 4096
_MAX_TEXT = 4_000_000
_MAX_SUBSTITUTION_IN_DOCUMENT = 4000


class Words:
    """Expands within one scope. `substitute` follows a nested script and gives its text."""

    def __init__(self, scope: Scope, substitute: Callable[[Node, Scope], str]) -> None:
        self.scope = scope
        self._substitute = substitute

    def fields(self, nodes: Iterable[Node]) -> list[str]:
        """The arguments that these words become."""
        words: list[str] = []
        end = -1
        for node in nodes:
            # The grammar sometimes cuts one word in two.
            if node.start_byte == end:
                words[-1] += self._expand(node)
            else:
                words.append(self._expand(node))
            end = node.end_byte
        return [
            field.translate(_FINISHED)
            for word in words
            for alternative in _alternatives(word)
            for field in self._expand_tilde(alternative).split(_BREAK)
            if field
        ]

    def value(self, *nodes: Node) -> str:
        """As in an assignment: nothing is split."""
        expanded = "".join(self._expand(node, quoted=True) for node in nodes)
        if len(expanded) > _MAX_TEXT:
            raise UnreadableError("it expands to too much text")
        return self._expand_tilde(expanded).translate(_FINISHED)

    def document(self, body: str) -> str:
        """As in a here-document: quotes are ordinary characters."""
        parts, position = [], 0
        while match := _IN_DOCUMENT.search(body, position):
            parts.append(body[position : match.start()])
            position = match.end()
            if match["escaped"]:
                parts.append(match["escaped"].strip("\n"))
            elif name := match["name"] or match["braced"]:
                parts.append(" ".join(self._lookup(name)) or UNSET)
            elif match["script"] is not None:
                parts.append(self._substitute(parse(match["script"]), self.scope))
            else:
                script, position = _enclosed(body, position)
                parts.append(self._substitute(script, self.scope))
        return "".join([*parts, body[position:]])

    def _expand(self, node: Node, *, quoted: bool = False) -> str:
        source = text(node)
        match node.type:
            case "raw_string":
                return _QUOTED + source[1:-1]
            case "ansi_c_string":
                return _QUOTED + unescape(source[2:-1])
            case "string":
                return self._string(node)
            case "$" if (after := node.next_sibling) and after.type == "string":  # `$"text"` is only text
                return "" if after.start_byte == node.end_byte else "$"
            case "simple_expansion" | "expansion":
                return self._split(self._parameter(node), quoted)
            case "command_substitution" | "process_substitution":
                return self._split([self._substitute(node, self.scope)], quoted)
            case "arithmetic_expansion":
                self.value(*node.named_children)
                return NAME
            case "brace_expression":
                return source.translate(_UNQUOTED)
            case _ if node.children:
                return "".join(self._expand(child, quoted=quoted) for child in node.children)
            case _ if "$(" in source:  # a pattern, which the grammar leaves whole
                return self.document(source)
        return _bare_word(source)

    def _string(self, node: Node) -> str:
        # Blanks belong to no child, or to the wrong one, so literal text is cut from the source.
        source = node.text or b""
        parts, position = [], source.index(b'"') + 1
        for child in node.named_children:
            if child.type != "string_content":
                start = source.index(b"$", child.start_byte - node.start_byte)
                parts += [_in_quotes(source[position:start]), self._expand(child, quoted=True)]
                position = child.end_byte - node.start_byte
        expanded = "".join([*parts, _in_quotes(source[position:-1])])
        if not expanded and b"@" in source:  # "$@" with no arguments is no word at all
            return ""
        return _QUOTED + expanded

    def _parameter(self, node: Node) -> Sequence[str]:
        """The values of `$name`, or of `${name...}` in any of its forms."""
        _, subject, *rest = (child for child in node.children if child.type != "}")
        name, _, index = text(subject).rstrip("]").partition("[")
        if not subject.is_named:  # ${#name}, ${!name}
            self.value(*rest)
            return [NAME if name == "#" else UNKNOWN]
        self.value(*subject.named_children)  # an index may run a substitution
        values = self._lookup(name)
        if index.isdigit():
            values = _element(values, int(index))
        elif "*" in (name, index):
            values = [" ".join(values)]
        is_set = any(value.replace(UNSET, "") for value in values)
        operator = rest[0].type.lstrip(":") if rest else None
        operand = self.value(*rest[1:])
        match operator:
            case None | "?":
                is_a_list = "@" in (name, index)
                return values if values or is_a_list else [UNSET]
            case "-" | "=":
                if operator == "=" and not is_set:
                    self.scope = self.scope.set(name, operand)
                return values if is_set else [operand]
            case "+":
                return [operand] if is_set else []
            case "#" | "##" | "%" | "%%":
                return [_trim(value, operator, operand) for value in values] or [UNSET]
        return [derived(*values)]

    def _lookup(self, name: str) -> Sequence[str]:
        if name.isdigit() and name != "0":
            return _element(self.scope.arguments, int(name) - 1)
        if name in ("@", "*"):
            return self.scope.arguments
        if name in _SPECIAL and name not in self.scope.variables:
            return [_SPECIAL[name]]
        return self.scope.get("0" if name == "BASH_SOURCE" else name)

    def _split(self, values: Sequence[str], quoted: bool) -> str:
        """Mark where an expansion's text breaks into several arguments."""
        joined = _BREAK.join(values)
        if quoted:
            return joined
        separators = " \t\n" + "".join(self.scope.variables.get("IFS", ()))
        return joined.translate(dict.fromkeys(map(ord, separators), _BREAK))

    def _expand_tilde(self, word: str) -> str:
        match = _TILDE.match(word)
        if not match:
            return word
        user = match["user"]
        folder = "".join(self.scope.get(_TILDE_VARIABLES[user])) if user in _TILDE_VARIABLES else ""
        folder = folder or os.path.expanduser(f"~{user}")
        if folder.startswith("~"):  # an unknown user
            folder = f"/home/{user}"
        return match["assignment"] + folder + word[match.end() :]


def unescape(source: str) -> str:
    """Decode backslash escapes as `$'...'` and printf do."""
    decoded = _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), source)
    return decoded.replace("\0", "\n")  # both part the items of a list


def _bare_word(source: str) -> str:
    """Unquoted text: blanks and braces take effect, unless a backslash stands before them."""
    pieces = re.split(r"(\\.)", source, flags=re.S)
    return "".join(_QUOTED + piece[1] if _is_escape(piece) else piece.translate(_UNQUOTED) for piece in pieces)


def _is_escape(piece: str) -> bool:
    return len(piece) == 2 and piece.startswith("\\")


def _element(values: Sequence[str], index: int) -> Sequence[str]:
    """A list of the one value at an index, or an empty list."""
    return values[index : index + 1]


def _in_quotes(source: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", source.decode())


def _alternatives(word: str) -> list[str]:
    """Expand braces. A range gives its two ends, which stand for the rest."""
    finished: list[str] = []
    pending = [word]
    while pending:
        if len(finished) + len(pending) > _MAX_WORDS:
            raise UnreadableError(f"its braces expand to more than {_MAX_WORDS} words")
        word = pending.pop()
        if match := _BRACES.search(word):
            choices = match[1].split(_COMMA if _COMMA in match[1] else "..")
            if len(choices) == 1:  # these braces are only text
                choices = ["{" + match[1] + "}"]
            pending += [word[: match.start()] + choice + word[match.end() :] for choice in reversed(choices)]
        else:
            finished.append(word)
    return finished


def _trim(value: str, operator: str, pattern: str) -> str:
    """`${value#pattern}` removes the shortest start that matches, and `%` the shortest end. Doubled, the longest."""
    cuts = range(len(value) + 1)
    from_the_left = operator in ("#", "%%")
    for cut in cuts if from_the_left else reversed(cuts):
        head, tail = value[:cut], value[cut:]
        removed, kept = (head, tail) if "#" in operator else (tail, head)
        if fnmatchcase(removed, pattern):
            return kept
    return value


def _enclosed(body: str, start: int) -> tuple[Node, int]:
    """The script of a `$(` that ends at `start`, and where the text goes on after it."""
    for closing in re.finditer(r"\)", body[start : start + _MAX_SUBSTITUTION_IN_DOCUMENT]):
        end = start + closing.end()
        try:
            return parse(f'echo "$({body[start:end]}"'), end
        except UnreadableError:
            continue
    raise UnreadableError("a `$(` in it is never closed")
