"""Looking for many strings in a text, in time that does not grow with their number."""

from collections.abc import Iterable, Sequence

_BLOCK = 4  # bytes


class Needles:
    """Strings of at least seven characters."""

    def __init__(self, needles: Iterable[str] = ()) -> None:
        self._needles = frozenset(needles)
        self._longest = max(map(len, self._needles), default=0)
        self._openings = {needle[:length] for needle in self._needles for length in range(1, _BLOCK + 1)}
        # Wherever a needle stands in a text, one of these is among the text's blocks.
        self._by_block: dict[int, list[str]] = {}
        for needle in self._needles:
            start = _encoded(needle[: 2 * _BLOCK])
            for offset in range(_BLOCK):
                self._by_block.setdefault(_blocks(start[offset:])[0], []).append(needle)

    def found_in(self, text: str) -> set[str]:
        if not self._needles:
            return set()
        shared = self._by_block.keys() & _blocks(_encoded(text))
        return {needle for block in shared for needle in self._by_block[block] if needle in text}

    def unfinished(self, text: str) -> int:
        """The length of the longest end of a text that is the start of a needle, short of the whole."""
        last_line = text[-self._longest :].rpartition("\n")[2] if self._needles else ""
        for at in range(len(last_line)):
            if last_line[at : at + _BLOCK] in self._openings:
                end = last_line[at:]
                if len(end) <= _BLOCK or any(needle.startswith(end) and needle != end for needle in self._needles):
                    return len(end)
        return 0


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _blocks(data: bytes) -> Sequence[int]:
    return memoryview(data)[: len(data) // _BLOCK * _BLOCK].cast("I")
