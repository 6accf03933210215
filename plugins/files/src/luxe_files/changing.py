"""Working out what a write or an edit would do, so that it can be shown for approval before it is saved."""

import codecs
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import frozen

from luxe_core import Call, ToolError

from .diffs import unified_diff
from .edits import Edit
from .matching import replace
from .paths import locate, locate_for_writing, require_regular_file, require_room_for_file
from .reading import is_binary
from .seen import MAX_FILE_BYTES, changed_since_seen
from .splicing import RAW_BYTES
from .unmasking import with_secrets_restored


@frozen
class FileChange:
    """A change to one file that is not made yet. A content of None means that there is no file."""

    name: str
    path: Path
    before: bytes | None
    after: bytes | None
    summary: str
    # The file that this one is moved from, whose permissions it takes.
    moved_from: Path | None = None

    def diff(self) -> str:
        return unified_diff(self.name, self.before or b"", self.after or b"")


def load(path: Path, name: str) -> bytes:
    """The content of a file that is about to change."""
    require_regular_file(path, name)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{name} is over {MAX_FILE_BYTES // 10**6} MB, too large for this tool. Use bash.")
    return path.read_bytes()


def plan_write(call: Call, name: str, content: str) -> FileChange:
    path = locate_for_writing(call, name)
    if name.endswith("/"):
        raise ToolError(f"{name} names a folder. Give a file's path; its folders are made for you.")
    if not path.exists():
        require_room_for_file(call, path, name)
        content = with_secrets_restored(call, name, "", content)
        return FileChange(name, path, None, content.encode(errors="replace"), f"Created {name}.")
    before = load_for_replacing(call, path, name)
    content = with_secrets_restored(call, name, before.decode("utf-8-sig", errors="replace"), content)
    return FileChange(name, path, before, _in_format_of(name, before, content), f"Replaced {name}.")


def load_for_replacing(call: Call, path: Path, name: str) -> bytes:
    """The content of a file that is about to be overwritten or deleted."""
    before = load(path, name)
    if changed_since_seen(call, path, before):
        raise ToolError(f"{name} has changed since you read it, so it was left as it is. Read it again first.")
    return before


def _in_format_of(name: str, before: bytes, content: str) -> bytes:
    """A file's new content, with the line endings and the byte order mark that it had."""
    if is_binary(before) or not _is_utf8(before):
        raise ToolError(
            f"{name} is not UTF-8 text, so it was not overwritten: that would change its encoding. "
            "Change parts of it with edit, or use iconv in bash. If it should become UTF-8, delete it first."
        )
    data = content.encode(errors="replace")
    mostly_crlf = before.count(b"\r\n") * 2 > before.count(b"\n")
    if mostly_crlf and b"\r\n" not in data:
        data = data.replace(b"\n", b"\r\n")
    if before.startswith(codecs.BOM_UTF8):
        data = codecs.BOM_UTF8 + data.removeprefix(codecs.BOM_UTF8)
    return data


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def plan_edit(call: Call, name: str, edits: Sequence[Edit]) -> FileChange:
    path = locate(call, name)
    has_content = path.exists() and path.stat().st_size > 0
    replaces_nothing = len(edits) == 1 and not edits[0].old_string
    if replaces_nothing and not has_content and path == locate_for_writing(call, name):
        return plan_write(call, name, edits[0].new_string)
    before = load(path, name)
    places = 0

    def make_edits(text: str) -> str:
        nonlocal places
        places = 0
        for number, edit in enumerate(edits, start=1):
            try:
                text, count = replace(text, edit.old_string, edit.new_string, everywhere=edit.replace_all)
            except ToolError as error:
                if len(edits) == 1:
                    raise
                raise ToolError(f"Edit {number} of {len(edits)} failed, so none was made. {error}") from None
            places += count
        return text

    after = change_text(call, name, before, make_edits)
    summary = f"Edited {name} in {places} places." if places > 1 else f"Edited {name}."
    return FileChange(name, path, before, after, summary)


def change_text(call: Call, name: str, before: bytes, change: Callable[[str], str]) -> bytes:
    """Run `change` on a file's text, and keep its byte order mark, its encoding and its secrets."""
    if is_binary(before):
        raise ToolError(f"{name} is binary or UTF-16, and cannot be edited as text. Use iconv or a script in bash.")
    mark = codecs.BOM_UTF8 if before.startswith(codecs.BOM_UTF8) else b""
    text = before.removeprefix(mark).decode(errors="surrogateescape")
    try:
        changed = change(text)
    except ToolError:  # the model may have copied a mask, and an error that quotes the file must not cut a secret
        if (as_seen := call.app.secrets.mask_verbatim(text)) == text:
            raise
        changed = change(as_seen)
    changed = with_secrets_restored(call, name, text, changed)
    is_other_encoding = not text.isascii() and re.search(f"[{RAW_BYTES}]", text)
    if is_other_encoding and (added := _utf8_characters(changed) - _utf8_characters(text)):
        raise ToolError(
            f"{name} is not UTF-8, so new text must be ASCII, and {min(added)} is not. "
            "Edit around that word, use an escape, or convert the file with iconv in bash."
        )
    del text  # it may be large
    return mark + changed.encode(errors="surrogateescape")


def _utf8_characters(text: str) -> set[str]:
    return set(re.findall(f"[^\0-\x7f{RAW_BYTES}]", text))
