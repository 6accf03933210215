"""Parses bash with tree-sitter, after respelling the few forms that its grammar misreads."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# Here-documents and here-strings become `<WORD`, where WORD starts with one of these.
LITERAL_INPUT, EXPANDED_INPUT, STRING_INPUT = "\ufde0", "\ufde1", "\ufde2"
_MAX_BYTES = 1_000_000
_MAX_PASSES, _MAX_PARSED_BYTES = 300, 5_000_000

_BASH = Language(tree_sitter_bash.language())
_MISREAD = re.compile(
    rb"""
    (?P<string><<<[ \t]*)                     # these two upset whatever follows on their line
    | (?P<document><<(?P<tabs>-?)[ \t]*(?P<end>(?:\\.|'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+))
    | (?P<both_ways><>)                       # unknown to the grammar
    | (?P<continuation>\\\n)                  # read as a blank, even inside a word
    | (?P<escape>(?<=\s)\\[ -~]|\\[ \t])      # dropped, or joined to the line before
    | \\. | \$\$                              # read correctly, and matched only to be passed over
    | (?P<lone>\$(?![\w{(\['"!?\#@*-]|\\\n)   # a `$` that starts no expansion is an error,
        | (?<=\s)-(?=[ \t]))                  # and these two are dropped, or joined to the next word
    | (?P<comparison>(?<=\s)=[=~]+)           # in `echo == a; b`, all the rest becomes a pattern
    | (?P<bracket>\[(?=[ \t]))                # an ordinary command, read as an expression
    | (?P<newline>\n)                         # skipped after `a=1 b=2`
    | (?P<backtick>`)                         # nested ones are missed, and neighbours merged
    | (?P<variable>\$(?:[A-Za-z_]\w*|\d))     # the last one in `$a$b/$c.x` is missed
    | (?P<prefix>(?:\btime(?:[ \t]+-p)?|\bcoproc(?:[ \t]+\w+)?|!)[ \t]+
        (?=[{(!]|(?:if|for|while|until|case|time)\s|\w+=))  # a compound command after these is read as words
    """,
    re.VERBOSE,
)
_REST_OF_LINE = re.compile(rb"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|[ \t]#[^\n]*|[^\n])*+\n?""", re.S)
_BACKTICKS = re.compile(rb"`((?:\\.|[^`\\])*+)`", re.S)
# Kinds of node in which nothing is respelled, and in which backslashes and `$` are read correctly.
_VERBATIM = {"raw_string", "ansi_c_string", "comment"}
_READS_ESCAPES = {"string", "expansion", "regex", "binary_expression"}


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: bytes


class UnreadableError(Exception):
    """The script cannot be followed; the message says why."""


def parse(script: str) -> Node:
    """The script's tree. A respelling can uncover another, so it is parsed again until there are none."""
    source = script.encode(errors="replace")
    if len(source) > _MAX_BYTES:
        raise UnreadableError(f"it is longer than {_MAX_BYTES:,} bytes")
    for _ in range(min(_MAX_PASSES, _MAX_PARSED_BYTES // (len(source) + 1))):
        root = Parser(_BASH).parse(source + b"\n").root_node
        edits = list(_respellings(source, root))
        if not edits:
            break
        source = _edited(source, edits)
    else:
        raise UnreadableError("it has too much unusual syntax")
    if root.has_error:
        raise UnreadableError(f"the shell syntax near `{_first_error(root)}` is not understood")
    return root


def text(node: Node) -> str:
    return (node.text or b"").decode()


def _respellings(source: bytes, root: Node) -> Iterator[_Edit]:
    """Edits, up to the first one after which the tree may be wrong."""
    end = 0
    while match := _MISREAD.search(source, end):
        start, end = match.span()
        token = root.descendant_for_byte_range(start, start + 1) or root
        if token.type in _VERBATIM:
            continue
        parent_kind = token.parent.type if token.parent else ""
        is_redirection = token.type.startswith("<") and parent_kind != "binary_expression"
        match match.lastgroup:
            case "string" if is_redirection:
                yield _Edit(start, end, f"<{STRING_INPUT}".encode())
            case "document" if is_redirection:
                new_operator, body_removal = _lift_document(source, match)
                yield from (new_operator, body_removal)
                end = len(source) if root.has_error else body_removal.end
            case "both_ways" if is_redirection:
                yield _Edit(start, end, b">>")
            case "continuation":
                yield _Edit(start, end, b"")
            case "escape" | "lone" if not {token.type, parent_kind} & _READS_ESCAPES:
                literal = source[end - 1 : end]
                yield _Edit(start, end, b"'%s'" % literal if literal != b"'" else b'"\'"')
            case "comparison" if parent_kind in ("command", "ERROR") and not token.is_named:
                yield _Edit(start, end, b"'%s'" % match[0])
                return
            case "bracket" if token.type == "[" and parent_kind in ("test_command", "ERROR"):
                yield _Edit(start, end, b"test")
            case "newline" if token.type == "command":
                before = (child for child in token.children if child.end_byte <= start and not child.is_extra)
                last = max(child.end_byte for child in before)
                yield _Edit(last, last, b";")
                return
            case "backtick" if quoted := _BACKTICKS.match(source, start):
                inner = re.sub(rb"\\([`$\\])", rb"\1", quoted[1])
                yield _Edit(start, quoted.end(), b"$( %s\n)" % inner if inner.strip() else b"$(:)")
                end = len(source) if root.has_error else quoted.end()
            case "variable" if token.type == "$" and token.end_byte == start + 1:
                if parent_kind != "special_variable_name":
                    yield _Edit(start, end, b"${%s}" % match[0][1:])
            case "prefix" if parent_kind == "command_name" and token.start_byte == start:
                yield _Edit(start, end, b"")
            case "prefix" if parent_kind == "negated_command":
                yield _Edit(start, end, b"! :; ")


def _lift_document(source: bytes, operator: re.Match[bytes]) -> tuple[_Edit, _Edit]:
    """Move a here-document's body, in hexadecimal, to where its operator stood."""
    delimiter = re.sub(rb"""['"\\]""", b"", operator["end"])
    line = _REST_OF_LINE.match(source, operator.end())
    body_start = line.end() if line else len(source)
    indent = rb"^\t*" if operator["tabs"] else rb"^"
    closing = re.compile(indent + re.escape(delimiter) + rb"(?:$\n?|(?=\)))", re.M).search(source, body_start)
    body_end, closing_end = closing.span() if closing else (len(source), len(source))
    is_quoted = delimiter != operator["end"]
    word = (LITERAL_INPUT if is_quoted else EXPANDED_INPUT) + source[body_start:body_end].hex()
    return _Edit(operator.start(), operator.end(), f"<{word} ".encode()), _Edit(body_start, closing_end, b"")


def _edited(source: bytes, edits: list[_Edit]) -> bytes:
    parts, position = [], 0
    for start, end, replacement in edits:
        parts += [source[position:start], replacement]
        position = end
    return b"".join([*parts, source[position:]])


def _first_error(node: Node) -> str:
    while faulty := next((child for child in node.children if child.has_error and not child.is_missing), None):
        node = faulty
    return text(node).strip()[:40]
