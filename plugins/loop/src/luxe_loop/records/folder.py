"""The loop's folder among the workspace's state, and the TOML files in it."""

import os
import tomllib
from pathlib import Path
from typing import Any

from luxe_core import App, refuse_newer_format

SEAL_FILE = "frozen.toml"  # it exists while a run lasts, and after one was killed


def loop_file(app: App, name: str) -> Path:
    return app.state_dir / "loop" / name


def read_toml(path: Path, newest_version: int) -> dict[str, Any]:
    """Raises `ValueError` if the file is damaged, as an empty one is."""
    # A file's name need not be UTF-8, and must come back as it was.
    data = tomllib.loads(path.read_bytes().decode(errors="surrogateescape"))
    if not isinstance(data.get("version"), int):
        raise ValueError("it is empty, or was cut short")
    refuse_newer_format(path, data["version"], newest_version)
    return data


def as_toml(data: dict[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps(data)


def write_durably(path: Path, text: str, *, previous: Path | None = None) -> None:
    """Replace a file with one that is on the disk already, so that a power cut leaves one of the two whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    if previous and path.exists():
        previous.unlink(missing_ok=True)
        previous.hardlink_to(path)
    draft.replace(path)
