"""Code in colour."""

from functools import lru_cache
from typing import TYPE_CHECKING

from rich.text import Text

from .paint import styled

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_MOST_HIGHLIGHTED_CHARS = 30_000
_TOKEN_STYLES = {
    "Comment": "muted",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal": "literal",
    "Literal.String": "ok",
    "Name.Attribute": "name",
    "Name.Builtin": "name",
    "Name.Class": "accent",
    "Name.Decorator": "accent",
    "Name.Function": "plan",
    "Name.Tag": "plan",
    "Name.Variable": "name",
    "Generic.Deleted": "error",
    "Generic.Heading": "bold",
    "Generic.Inserted": "ok",
    "Generic.Subheading": "bold",
}


@lru_cache(maxsize=256)
def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(name)
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def _token_style(token: tuple[str, ...]) -> str:
    return _TOKEN_STYLES.get(".".join(token)) or (_token_style(token[:-1]) if token else "")


def highlight(code: str, language: str) -> Text:
    """`language` is a name or a file extension."""
    text = styled(code)
    if language and len(code) <= _MOST_HIGHLIGHTED_CHARS and (lexer := _lexer(language.lower())):
        for start, token, value in lexer.get_tokens_unprocessed(text.plain + "\n"):
            text.stylize(_token_style(token), start, start + len(value))
    return text
