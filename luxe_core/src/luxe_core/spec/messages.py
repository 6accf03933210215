"""What a conversation is made of, in no provider's wire format."""

import re
from binascii import a2b_base64, b2a_base64
from pathlib import Path
from typing import Literal, Self

from attrs import evolve, field

from ..basics.data import Json, Tagged, parse_json
from ..basics.errors import LuxeError
from ..basics.values import frozen

NOTE_TAG = "luxe-note"
_CHARS_PER_TOKEN = 4
_TOKENS_OF_FRAMING = 8  # what a protocol puts around each message or part
_IMAGE_TOKENS = 1600
_MOST_BYTES_READ = 50_000_000
_MEDIA_TYPES = {
    rb"\x89PNG\r\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}


@frozen
class Image:
    """A picture; `data` is base64."""

    media_type: str
    data: str = field(repr=False)

    @property
    def is_too_heavy(self) -> bool:
        """Whether it is over 5 MB in base64, which is the least that the hosted services take."""
        return len(self.data) > 5_000_000

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """The picture in a regular file, or None if it holds none. Raises `LuxeError` if it is huge."""
        with path.open("rb") as file:
            start = file.read(12)
            if not _media_type(start):
                return None
            return cls._from_bytes(path.name, start + file.read(_MOST_BYTES_READ))

    @classmethod
    def from_base64(cls, text: str) -> Self:
        """The picture in base64 text. Raises `LuxeError` for one that would spoil every later request."""
        try:
            data = a2b_base64(text)
        except ValueError:
            data = b""
        if not _media_type(data):
            raise LuxeError("The image is not a PNG, JPEG, GIF or WebP.")
        return cls._from_bytes("The image", data)

    @classmethod
    def _from_bytes(cls, name: str, data: bytes) -> Self:
        if len(data) > _MOST_BYTES_READ:
            raise LuxeError(f"{name} is larger than {_MOST_BYTES_READ:,} bytes. Scale it down.")
        return cls(_media_type(data), b2a_base64(data, newline=False).decode())


def _media_type(data: bytes) -> str:
    return next((media_type for magic, media_type in _MEDIA_TYPES.items() if re.match(magic, data)), "")


@frozen
class Text(Tagged):
    """A stretch of a reply that is meant for the user."""

    text: str


@frozen
class Reasoning(Tagged):
    """A model's thinking. `signed` is whatever its provider must send back, as received."""

    text: str
    signed: Json | None = None


@frozen
class ToolCall(Tagged):
    """A call as the model made it."""

    id: str  # a reply's calls that lack one are given one
    name: str
    arguments: Json
    problem: str = ""  # why it cannot be run, such as cut-off arguments
    signature: str = ""  # what its provider must send back with it

    @classmethod
    def parse(cls, name: str, arguments: str, *, id: str = "", signature: str = "", may_be_cut: bool = False) -> Self:
        """A call whose arguments are still JSON text. `may_be_cut` says that the output limit ended the reply here."""
        parsed = parse_json(arguments)
        if isinstance(parsed, str):  # encoded twice
            parsed = parse_json(parsed)
        if isinstance(parsed, dict):
            return cls(id, name, parsed, "", signature)
        if may_be_cut:
            problem = "Its arguments were cut off by the output limit. Send it again in smaller pieces."
        elif arguments.strip() in ("", "null"):
            problem = ""
        else:
            problem = f"Its arguments are not a whole JSON object: {arguments[:200]}"
        return cls(id, name, {}, problem, signature)


Part = Text | Reasoning | ToolCall


@frozen
class Usage:
    """Token counts. `input` leaves out what was read from the cache or written to it."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def prompt(self) -> int:
        """All that the model read, cached or not."""
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
        )


def portable_id(call_id: str) -> str:
    """An id for a call that every service takes. The strictest of them wants nine letters or digits."""
    import hashlib

    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:9]


def escape_notes(text: str) -> str:
    """Keep outside text from passing for one of Luxe's own notes."""
    return re.sub(rf"(?i)<(?=[\s/]{{0,9}}{NOTE_TAG})", "&lt;", text)


def _with_notes(text: str, notes: tuple[str, ...]) -> str:
    if not notes:
        return escape_notes(text)
    block = escape_notes("\n".join(notes))
    return f"{escape_notes(text)}\n\n<{NOTE_TAG}>\n{block}\n</{NOTE_TAG}>"


@frozen
class UserMessage(Tagged):
    """A prompt. `notes` are Luxe's own words to the model, which travel with it."""

    text: str
    images: tuple[Image, ...] = ()
    notes: tuple[str, ...] = ()
    typed: str = ""  # the user's own words, if `text` also holds what they attached, pasted or ran

    @property
    def gist(self) -> str:
        """What stands for it in a title or a list."""
        return self.typed or self.text

    @property
    def content(self) -> str:
        """What the model is sent: the text, then Luxe's notes. No service takes an empty message."""
        if self.text.strip():
            return _with_notes(self.text, self.notes)
        return _with_notes("", self.notes).lstrip() or "(no text)"


@frozen
class AssistantMessage(Tagged):
    """A reply. `origin` names the model that wrote it: signed reasoning goes back to that one alone."""

    parts: tuple[Part, ...]
    origin: str = ""
    usage: Usage = Usage()
    stop: Literal["end", "length", "refusal", "cancelled"] = "end"
    refusal: str = ""  # why the service declined, if it did and said why

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    def unsigned(self) -> "AssistantMessage":
        """This reply without what only its own model takes back: reasoning and signatures."""
        kept = (part for part in self.parts if not isinstance(part, Reasoning))
        parts = (evolve(part, signature="") if isinstance(part, ToolCall) else part for part in kept)
        return evolve(self, parts=tuple(parts))


@frozen
class ToolResult(Tagged):
    """The answer to one call. `diff` is for people and is not sent; `refused` means that it never ran."""

    call_id: str
    name: str
    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False
    refused: bool = False
    diff: str = ""
    notes: tuple[str, ...] = ()

    @property
    def content(self) -> str:
        """What the model is sent: the text, then Luxe's notes."""
        return _with_notes(self.text, self.notes)


# One step of a conversation.
Message = UserMessage | AssistantMessage | ToolResult


def text_tokens(text: str) -> int:
    """A rough count. Going by bytes allows for the scripts that take a token a character."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return size // _CHARS_PER_TOKEN


def estimate_tokens(message: Message) -> int:
    """A rough count, for what no provider has counted yet."""
    if isinstance(message, AssistantMessage):
        texts = [f"{part.name}{part.arguments}" if isinstance(part, ToolCall) else part.text for part in message.parts]
        return sum(_TOKENS_OF_FRAMING + text_tokens(text) for text in texts)
    words = sum(map(text_tokens, (message.text, *message.notes)))
    return _TOKENS_OF_FRAMING + words + _IMAGE_TOKENS * len(message.images)
