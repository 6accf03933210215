"""The user's own programs: their editor and their clipboard."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from luxe_core import LuxeError, read_text

# Each with the variable that shows it can work. Not every terminal takes a copy by escape sequence.
_CLIPBOARDS = (
    ("TMUX", "tmux load-buffer -w -"),
    ("WAYLAND_DISPLAY", "wl-copy"),
    ("DISPLAY", "xclip -selection clipboard"),
    ("DISPLAY", "xsel --clipboard --input"),
    ("TERM_PROGRAM", "pbcopy"),
)


def edit(text: str) -> str:
    """Blocks until the editor, which gets the terminal, has closed."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="luxe-") as folder:
        path = Path(folder, "message.md")
        path.write_text(text, "utf-8")
        edit_file(path, failing=", so the draft is as it was")
        return read_text(path).rstrip("\n")


def edit_file(path: Path, *, failing: str = "") -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if code := subprocess.call(["sh", "-c", f'{editor} "$1"', "sh", path]):
        raise LuxeError(f"{editor} ended with code {code}{failing}. $EDITOR names the editor.")


def copy(text: str) -> None:
    for variable, command in _CLIPBOARDS:
        argv = command.split()
        if os.environ.get(variable) and shutil.which(argv[0]):
            with suppress(OSError, subprocess.TimeoutExpired):
                quiet = subprocess.DEVNULL
                subprocess.run(argv, input=text.encode(), stdout=quiet, stderr=quiet, timeout=5, check=False)
