"""The blocks of a report: outside text that stays text, and tables."""

import re
from collections.abc import Iterator, Sequence


def fenced(text: str, indent: str = "") -> Iterator[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return (indent + line for line in (fence, *text.splitlines(), fence))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    return (f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))
