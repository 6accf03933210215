"""Two things to watch for in text as it streams: thinking between tags, and a model that is stuck."""

from collections.abc import Iterator, Mapping

_MOST_HELD = 200  # or a reply of endless spaces would never be seen
_LONGEST_PHRASE = 2000
_CHARS_BETWEEN_LOOKS = 4096


class ThinkingSplitter:
    """Tells apart the thinking that a reply opens with, between tags, and the answer that follows it."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        self.opening = ""  # the tag that the thinking came in, if there was any
        self._tags = tags
        self._is_thinking = False
        self._is_answering = not tags
        self._held = ""  # what may yet turn out to be a tag

    def feed(self, delta: str) -> Iterator[tuple[bool, str]]:
        """Each stretch of text that is now certain, after whether it is thinking."""
        self._held += delta
        while self._held:
            if self._is_answering:
                yield False, self._take(len(self._held))
            elif self._is_thinking:
                closing = self._tags[self.opening]
                end = self._held.find(closing)
                if end < 0:
                    yield True, self._take(len(self._held) - len(closing))
                    return
                yield True, self._take(end)
                self._take(len(closing))
                self._is_thinking = False
            elif not self._read_start():
                return

    def flush(self) -> tuple[bool, str]:
        """What was still held when the reply ended."""
        return self._is_thinking, self._take(len(self._held))

    def _read_start(self) -> bool:
        """Decide whether thinking or the answer comes next. False if it is too early to say."""
        start = self._held.lstrip()
        if opening := next(filter(start.startswith, self._tags), None):
            self.opening, self._is_thinking, self._held = opening, True, start.removeprefix(opening)
        elif len(self._held) < _MOST_HELD and any(tag.startswith(start) for tag in self._tags):
            return False
        else:
            self._is_answering = True
            if self.opening:
                self._held = start
        return True

    def _take(self, count: int) -> str:
        count = max(count, 0)
        taken, self._held = self._held[:count], self._held[count:]
        return taken


class RepeatWatch:
    """Notices when the last `limit` characters of a stream are one phrase, over and over."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._tail = ""
        self._unseen: list[str] = []
        self._unseen_chars = 0

    def is_stuck_after(self, delta: str) -> bool:
        self._unseen.append(delta)
        self._unseen_chars += len(delta)
        if self._unseen_chars < max(_CHARS_BETWEEN_LOOKS, self._limit // 8):
            return False
        self._tail = tail = "".join([self._tail, *self._unseen])[-self._limit :]
        self._unseen, self._unseen_chars = [], 0
        # Only a text that repeats itself matches a copy of itself that is shifted.
        return len(tail) == self._limit and tail.find(tail[:-_LONGEST_PHRASE], 1) > 0
