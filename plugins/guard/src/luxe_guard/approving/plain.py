"""Reads a script that is plain enough for all that it runs to be known: no functions, variables of its own or eval."""

import os
import re
from collections.abc import Sequence

from attrs import frozen
from tree_sitter import Node

from luxe_guard.shell.marks import NAME, UNKNOWN, unresolved
from luxe_guard.shell.scopes import Scope
from luxe_guard.shell.syntax import EXPANDED_INPUT, LITERAL_INPUT, UnreadableError, parse, text
from luxe_guard.shell.words import Words

# Kinds of node in tree-sitter's grammar.
_GROUPS = {
    *("program", "list", "pipeline", "subshell", "negated_command", "redirected_statement", "compound_statement"),
    *("if_statement", "elif_clause", "else_clause", "do_group", "comment"),
}
_WORDS = {
    *("command_name", "word", "number", "raw_string", "string", "string_content", "concatenation"),
    *("brace_expression", "simple_expansion", "variable_name", "special_variable_name"),
}
# Any other variable might choose what runs, as PATH, LD_PRELOAD and GIT_PAGER do.
_HARMLESS_VARIABLE = re.compile(
    r"CI|DEBUG|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|TZ|LANG|LC_[A-Z]+|NODE_ENV|RAILS_ENV|RUST_BACKTRACE|RUST_LOG"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|CGO_ENABLED|GOOS|GOARCH"
)
_TIMERS = re.compile(r"(time( -p)?|nice|nohup|timeout [\d.]+[smh]?) (?=[^-])")  # they change nothing of what runs
_NO_FILE = ("/dev/null", "/dev/stdout", "/dev/stderr")
_MOST_FOLDERS = 64


@frozen
class Part:
    """One command of a script."""

    argv: Sequence[str]
    source: str  # as it was written
    sets_variables: bool  # other than harmless ones
    folders: frozenset[str]  # where it may run, whichever `cd` before it succeeded

    @property
    def has_unknown_words(self) -> bool:
        return any(map(is_unknown, self.argv))


@frozen
class PlainScript:
    """All that a script runs, and the real paths that it redirects output to."""

    parts: Sequence[Part]
    written: Sequence[str]


def is_unknown(word: str) -> bool:
    return unresolved(word) or NAME in word


def read_plain(script: str, cwd: str) -> PlainScript | None:
    """None if it is not plain."""
    if re.search(r"\}[<>]", script.replace("\\\n", "")):  # `{PATH}>file` sets a variable, which the grammar misses
        return None
    reader = _Reader(cwd)
    try:
        reader.statement(parse(script))
    except (UnreadableError, RecursionError):
        return None
    return PlainScript(reader.parts, reader.written)


class _Reader:
    """Raises `UnreadableError` at the first thing that is not plain."""

    def __init__(self, cwd: str) -> None:
        self.parts: list[Part] = []
        self.written: list[str] = []
        self._folders = frozenset([os.path.realpath(cwd)])
        self._loops = 0  # how many the present statement is inside
        self._words = Words(Scope(cwd), self._substitute)

    def statement(self, node: Node) -> None:
        match node.type:
            case "command":
                self._command(node)
            case "file_redirect":
                self._redirect(node)
            case "for_statement":
                self._loop(node)
            case kind if kind in _GROUPS and not text(node).startswith("(("):
                for child in node.named_children:
                    self.statement(child)
            case _:
                raise UnreadableError(node.type)

    def _substitute(self, node: Node, scope: Scope) -> str:
        for child in node.named_children:
            self.statement(child)
        return UNKNOWN

    def _fields(self, nodes: Sequence[Node]) -> list[str]:
        if not all(map(_is_plain_word, nodes)):
            raise UnreadableError("an expansion")
        return self._words.fields(nodes)

    def _loop(self, node: Node) -> None:
        variable, *values, body = node.named_children
        if not text(variable).islower() or text(variable) in os.environ:
            raise UnreadableError("a variable that programs may read")
        self._fields(values)
        self._loops += 1
        self.statement(body)
        self._loops -= 1

    def _command(self, node: Node) -> None:
        words, sets_variables = [], False
        for child in node.children:
            if child.type == "variable_assignment":
                name, *value = child.named_children
                self._fields([name, *value])
                sets_variables |= not _HARMLESS_VARIABLE.fullmatch(text(name))
            elif child.type == "file_redirect":
                self._redirect(child)
            else:
                words.append(child)
        argv = self._fields(words)
        while timer := _TIMERS.match(" ".join(word.replace(" ", "_") for word in argv[:4])):
            argv = argv[len(timer[0].split()) :]
        if not argv or is_unknown(argv[0]):
            raise UnreadableError("an unknown program")
        if argv[0] == "cd" and not sets_variables:
            self._change_folder(argv[1:])
        else:
            self.parts.append(Part(argv, text(node), sets_variables, self._folders))

    def _change_folder(self, args: Sequence[str]) -> None:
        if len(args) != 1 or args[0].startswith("-") or self._loops or len(self._folders) > _MOST_FOLDERS:
            raise UnreadableError("a cd that cannot be followed")
        # The shell takes `link/..` as the folder that holds the link, and falls back on the link's target.
        self._folders |= {*self._paths(args[0]), *self._paths(os.path.normpath(args[0]))}

    def _paths(self, word: str) -> list[str]:
        if is_unknown(word) or re.search(r"[*?[]", word):
            raise UnreadableError("an unknown path")
        return [os.path.realpath(os.path.join(folder, word)) for folder in self._folders]

    def _redirect(self, node: Node) -> None:
        operator = next(child.type for child in node.children if not child.is_named)
        targets = node.children_by_field_name("destination")
        source = "".join(map(text, targets))
        if len(targets) > 1:  # the grammar takes the command's later words for more targets
            raise UnreadableError("words after a redirection")
        if source.startswith(EXPANDED_INPUT) and re.search(b"[$`]", bytes.fromhex(source[1:])):
            raise UnreadableError("an expansion in a here-document")
        if source.startswith((LITERAL_INPUT, EXPANDED_INPUT)):
            return
        for name in self._fields(targets):
            if name in _NO_FILE or (operator.endswith("&") and name.isdigit()):
                continue
            if operator != "<":
                self.written += self._paths(name)
            elif name.startswith("/dev/") or is_unknown(name):  # bash opens a connection for /dev/tcp
                raise UnreadableError("input from a device")


def _is_plain_word(node: Node) -> bool:
    """Arithmetic, indexes and the operators in `${...}` can run code that a variable holds."""
    if node.type == "expansion":
        return bool(re.fullmatch(r"\$\{\w+\}", text(node)))
    if node.type == "command_substitution":
        return True  # its statements are read when it is expanded
    if node.type in ("word", "string_content") and re.search(r"(?<!\\)(\\\\)*(\$[({[]|`)", text(node)):
        return False  # an expansion that the grammar missed
    return node.type in _WORDS and all(map(_is_plain_word, node.named_children))
