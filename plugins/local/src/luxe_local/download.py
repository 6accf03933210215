"""Fetching a large file so that a stop at any point loses nothing.

huggingface-hub starts again from nothing in each new process, which is no good for 20 GB.
"""

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from luxe_core import App, LuxeError, explain, in_thread, try_to_lock

if TYPE_CHECKING:
    import httpx

_REPORT_EVERY_SHARE = 0.05
_REPORT_EVERY_SECS = 30
_NOTHING_LEFT = 416  # the status for a range that starts at the end of the file

Report = Callable[[str], None]


async def download(app: App, url: str, path: Path, report: Report) -> None:
    """Download `url` to `path`, which appears only once the file is whole and matches the hub's checksum."""
    partial = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("a+b") as file:
        if not try_to_lock(file):
            raise LuxeError(f"Another Luxe is downloading {path.name}. Wait for it to finish.")
        checksum = await _fetch_the_rest(app, url, file, lambda text: report(f"Downloading {path.name}: {text}"))
        file.seek(0)
        if checksum and checksum != await in_thread(lambda: hashlib.file_digest(file, "sha256").hexdigest()):
            partial.unlink()
            raise LuxeError(f"The download of {path.name} does not match its checksum, and was deleted. Try again.")
        partial.rename(path)


async def _fetch_the_rest(app: App, url: str, file: BinaryIO, report: Report) -> str | None:
    """Append what the file lacks, and return the checksum that the hub states.

    After a broken connection it goes on, for as long as each try gets further than any before.
    """
    client = app.http.client(url)
    import httpx  # only now, since making the client imports it the quick way

    furthest = file.tell()
    while True:
        headers = {"range": f"bytes={file.tell()}-", "accept-encoding": "identity"}
        try:
            async with client.stream("GET", url, headers=headers, follow_redirects=True) as response:
                if response.status_code != _NOTHING_LEFT:
                    await _receive(response, file, report)
                return _stated_checksum(response)
        except httpx.HTTPError as error:
            if file.tell() <= furthest:
                raise LuxeError(f"Cannot download {url}: {explain(error)}. Try again to resume.") from error
            furthest = file.tell()


async def _receive(response: "httpx.Response", file: BinaryIO, report: Report) -> None:
    if not response.is_success or "text/html" in response.headers.get("content-type", ""):
        raise LuxeError(f"Cannot download the model: {response.url.host} sent no file (HTTP {response.status_code}).")
    if "content-range" not in response.headers:  # the server ignored the range, and sends it all again
        file.seek(0)
        file.truncate()
    bytes_to_come = int(response.headers.get("content-length", 0))  # 0 if the server does not say
    _require_free_space(Path(file.name).parent, bytes_to_come)
    progress = _Progress(file.tell() + bytes_to_come, report)
    async for chunk in response.aiter_bytes():
        file.write(chunk)
        if bytes_to_come:
            progress.advance_to(file.tell())


def _require_free_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise LuxeError(f"The download needs {needed / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free.")


class _Progress:
    """Reports a download's progress now and then, and at its end."""

    def __init__(self, total: int, report: Report) -> None:
        self._total = total
        self._report = report
        self._next_size = 0.0
        self._next_time = 0.0

    def advance_to(self, size: int) -> None:
        if size >= self._next_size or time.monotonic() > self._next_time:
            self._report(f"{size * 100 // self._total}% of {self._total / 1e9:.1f} GB")
            self._next_size = min(size + self._total * _REPORT_EVERY_SHARE, self._total)
            self._next_time = time.monotonic() + _REPORT_EVERY_SECS


def _stated_checksum(response: "httpx.Response") -> str | None:
    """The hub gives a large file's SHA-256 along with the redirect to its storage."""
    for hop in (*response.history, response):
        if found := re.search(r"\b[0-9a-f]{64}\b", hop.headers.get("x-linked-etag", "")):
            return found[0]
    return None
