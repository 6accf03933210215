"""Reading the files that people write, the one way to write a file, and what stored files have in common."""

import errno
import json
import os
import stat
from pathlib import Path
from typing import IO, Any

from ..basics.data import Json
from ..basics.errors import ConfigError, explain

MAX_TEXT_BYTES = 10_000_000


def read_text(path: Path) -> str:
    """The text of a hand-written file such as a plan, with `\\n` endings and no byte order mark."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_TEXT_BYTES:
            raise ConfigError(f"{path} must be a regular file of at most {MAX_TEXT_BYTES // 10**6} MB.")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ConfigError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise ConfigError(f"Cannot read {explain(error)}.") from None


def read_json(path: Path) -> Json:
    """The object in a JSON file. A missing or empty file is an empty object."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        seen: Json = {}
        for key, value in pairs:
            if key in seen:
                raise ConfigError(f'{path}: "{key}" appears twice in one object. Merge the two.')
            seen[key] = value
        return seen

    text = read_text(path) if path.exists() else ""
    try:
        data = json.loads(text if text.strip() else "{}", object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ConfigError(f"{path}, line {error.lineno}: {_json_mistake(error)}") from None
    if not isinstance(data, dict):
        raise ConfigError(f"{path} must hold a JSON object. Wrap its settings in {{ }}.")
    return data


def _json_mistake(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments. Remove this one."
    comma_before_bracket = before.endswith(",") and after.startswith(("}", "]"))
    if comma_before_bracket or "trailing comma" in error.msg:
        return "JSON allows no trailing comma. Remove the comma before the closing bracket."
    problem = error.msg.removesuffix(" at")  # some of json's messages expect a position to follow
    return f"not valid JSON ({problem} at column {error.colno}). Check the quotes, commas and brackets there."


def write_file(path: Path, data: str | bytes, *, private: bool = False) -> None:
    """Write a file whole or not at all, keeping its links, mode and owner.

    A read-only file is refused, for root too. `private` makes the file readable by its owner alone.
    """
    content = data.encode() if isinstance(data, str) else data
    path = Path(os.path.realpath(path))
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".luxe-{os.urandom(4).hex()}.tmp")
    if private:
        mode = 0o600
    else:
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
        if old and _rename_would_change(old, draft.stat()):
            draft.unlink()  # it has shown that there is room
            path.write_bytes(content)
        else:
            draft.replace(path)
        if old and stat.S_IMODE(path.stat().st_mode) != mode:
            path.chmod(mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _rename_would_change(old: os.stat_result, draft: os.stat_result) -> bool:
    """Whether renaming the draft over a file would part it from its other names, or from its owner."""
    return old.st_nlink > 1 or (old.st_uid, old.st_gid) != (draft.st_uid, draft.st_gid)


def write_json(path: Path, data: Json, *, private: bool = False) -> None:
    """Write an object as indented JSON, through `write_file`."""
    write_file(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n", private=private)


def refuse_newer_format(what: Path | str, version: int, newest_known: int) -> None:
    """Raise `ConfigError` for something that a later release has stored, which this one could misread or damage."""
    if version > newest_known:
        raise ConfigError(f"{what} was written by a newer Luxe (format {version}). Upgrade to use it.")


def try_to_lock(file: IO[Any] | int, *, shared: bool = False) -> bool:
    """Lock an open file until it is closed, however the process ends. False if another holder is in the way."""
    import fcntl

    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def temporary_folders() -> list[Path]:
    """The real paths of the system's folders for temporary files, `$TMPDIR` included."""
    folders = ("/tmp", "/var/tmp", "/dev/shm", os.environ.get("TMPDIR") or "/tmp")
    return [Path(os.path.realpath(folder)) for folder in folders]
