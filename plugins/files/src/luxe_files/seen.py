"""What each file held when the agent last saw it, so that it never overwrites what it has not seen."""

import zlib
from pathlib import Path

from attrs import frozen

from luxe_core import Call, Session

MAX_FILE_BYTES = 200_000_000
REFORMATTED = "A plugin reformatted it, so its text now differs from what you sent."


@frozen
class SeenFile:
    """A fingerprint of a file's content. The session stores one for each path."""

    size: int
    checksum: int


def fingerprint(data: bytes) -> SeenFile:
    return SeenFile(len(data), zlib.crc32(data))


def fingerprint_file(path: Path) -> SeenFile:
    """A file's fingerprint, read a piece at a time. A file too large to change gets no checksum."""
    size, checksum = path.stat().st_size, 0
    if size <= MAX_FILE_BYTES:
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                checksum = zlib.crc32(piece, checksum)
    return SeenFile(size, checksum)


def remember(call: Call, path: Path, seen: SeenFile) -> None:
    if call.session.get(SeenFile, str(path)) != seen:
        call.session.put(seen, str(path))


def _just_saved(session: Session) -> list[Path]:
    """The files that the current call has saved. Calls that write run one at a time."""
    return []


def remember_saved(call: Call, path: Path, content: bytes) -> None:
    remember(call, path, fingerprint(content))
    call.session.shared(_just_saved).append(path)


def adopt_reformatting(call: Call) -> bool:
    """Count what plugins did to the files of a finished call as part of it. True if they changed any."""
    saved, any_changed = call.session.shared(_just_saved), False
    while saved:
        path = saved.pop()
        if path.is_file() and (now := fingerprint_file(path)) != call.session.get(SeenFile, str(path)):
            remember(call, path, now)
            any_changed = True
    return any_changed


def has_seen(call: Call, path: Path) -> bool:
    return call.session.get(SeenFile, str(path)) is not None


def changed_since_seen(call: Call, path: Path, data: bytes) -> bool:
    """Whether the agent saw other content there. A file that it never saw has not changed."""
    seen = call.session.get(SeenFile, str(path))
    return seen is not None and seen != fingerprint(data)
