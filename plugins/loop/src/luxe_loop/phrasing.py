"""Joining words, as the prompts, the records and the views all do."""


def paragraphs(*parts: str) -> str:
    """The parts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))


def titled(name: str, title: str) -> str:
    """Like `Phase 2: Parser`, or `Phase 2` if it has no title."""
    return f"{name}: {title}" if title else name
