"""The blocks of a report: outside text that stays text, and tables."""

from collections.abc import Iterator, Sequence

from luxe_core import markdown_block


def fenced(text: str, indent: str = "") -> Iterator[str]:
    return (indent + line for line in markdown_block(text.removesuffix("\n")).splitlines())


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    return (f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
