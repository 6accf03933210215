"""Reading the desktop's clipboard. A terminal passes on only text, so a picture must be asked for."""

import os
import re
import shutil
import subprocess
from binascii import b2a_base64

from luxe_core import Image, LuxeError

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXT = "text"
_PATIENCE_SECS = 5
_XCLIP = ("xclip", "-selection", "clipboard", "-out", "-target")


def read_clipboard() -> Image | str:
    """Its picture, or else its text, which may be empty. Raises `LuxeError` if it cannot be read. Blocks."""
    if os.environ.get("WAYLAND_DISPLAY") and shutil.which("wl-paste"):
        return _read_by_type(("wl-paste", "--list-types"), ("wl-paste", "--no-newline", "--type"), _TEXT)
    if os.environ.get("DISPLAY") and shutil.which("xclip"):
        return _read_by_type((*_XCLIP, "TARGETS"), _XCLIP, "UTF8_STRING")
    if shutil.which("osascript"):
        return _read_on_macos()
    raise LuxeError(f"{_what_is_missing()} You can also drop an image's file here, or type its path.")


def _what_is_missing() -> str:
    if os.environ.get("WAYLAND_DISPLAY"):
        return "To paste an image, install wl-clipboard."
    if os.environ.get("DISPLAY"):
        return "To paste an image, install xclip."
    return "There is no clipboard to take an image from: this terminal has no desktop, as over SSH."


def _read_by_type(list_types: tuple[str, ...], read_type: tuple[str, ...], text_type: str) -> Image | str:
    offered = _output_of(*list_types).decode(errors="replace").split()
    if usable := next((kind for kind in _IMAGE_TYPES if kind in offered), None):
        return _image(_output_of(*read_type, usable))
    if other := next((kind for kind in offered if kind.startswith("image/")), None):
        raise LuxeError(f"The clipboard's image is {other}. Models take PNG, JPEG, GIF and WebP.")
    return _output_of(*read_type, text_type).decode(errors="replace")


def _read_on_macos() -> Image | str:
    # A file that was copied in the Finder also offers its icon as a picture, so it is looked for first.
    if b"furl" in _output_of("osascript", "-e", "clipboard info"):
        path = _output_of("osascript", "-e", "POSIX path of (the clipboard as «class furl»)")
        return f'"{os.fsdecode(path).strip()}"'
    if picture := re.search(rb"data PNGf([0-9A-F]+)", _output_of("osascript", "-e", "the clipboard as «class PNGf»")):
        return _image(bytes.fromhex(picture[1].decode()))
    return _output_of("pbpaste").decode(errors="replace")


def _image(data: bytes) -> Image:
    return Image.from_base64(b2a_base64(data, newline=False).decode())


def _output_of(*argv: str) -> bytes:
    """Empty if it fails, as these programs do when the clipboard is empty."""
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECS, check=False)
    except subprocess.TimeoutExpired:
        raise LuxeError(f"{argv[0]} did not give the clipboard within {_PATIENCE_SECS} s.") from None
    return b"" if done.returncode else done.stdout
