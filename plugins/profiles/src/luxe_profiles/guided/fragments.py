"""Completing a draft. Asked for a whole file, a small model often gives only the part that it has changed."""

import re
import textwrap
from difflib import SequenceMatcher

from .names import defined_names, first_defined_name, names_in
from .needs import may_mean_to_drop_text

_LIKENESS_OF_VERSIONS = 0.6  # of two versions of one block
_SHARE_OF_A_FRAGMENT = 0.75  # a draft that is shorter than this share of the file may be only a part of it
_FUNCTION_OR_CLASS = r"\b(def|class|function|func|fn)\s+\w"


def completed(old: str, draft: str, task: str) -> str | None:
    """The file's new text, or None if the draft is a part of it whose place cannot be told."""
    if _is_deletion_asked_for(old, draft, task):
        return draft
    if len(draft) < _SHARE_OF_A_FRAGMENT * len(old) and not re.search(_FUNCTION_OR_CLASS, draft):
        return None
    return _with_member_replaced(old, draft) or _with_blocks_put_back(old, draft, task)


def _is_deletion_asked_for(old: str, draft: str, task: str) -> bool:
    """Whether the draft only leaves lines out, and those are what the task wants gone."""
    old_lines, kept = set(old.split("\n")), set(draft.split("\n"))
    if not (may_mean_to_drop_text(task) and kept <= old_lines):
        return False
    dropped = "\n".join(old_lines - kept)
    shared_words = (names_in(dropped.lower()) & names_in(task.lower())) - {"a", "the", "and", "from", "in", "of", "to"}
    return bool(shared_words) and defined_names(dropped) <= names_in(task)


def _blocks(text: str) -> list[str]:
    """A text, cut before each line that follows a blank one and is not indented. Each part keeps its blank lines."""
    return re.split(r"(?<=\n\n)(?=\S)", text)


def _with_member_replaced(old: str, draft: str) -> str | None:
    """The file, if the draft is just one of its indented definitions, such as a method."""
    draft = textwrap.dedent(draft)
    name = first_defined_name(draft.partition("\n")[0])
    headings = [line for line in old.split("\n") if name and first_defined_name(line) == name]
    if len(headings) != 1 or len(_blocks(draft)) > 1:
        return None
    indent = headings[0].removesuffix(headings[0].lstrip())
    member = rf"(?m)^{re.escape(headings[0])}(\n+{indent}[ \t)}}].*)*"
    return re.sub(member, lambda _: textwrap.indent(draft, indent), old, count=1) if indent else None


def _with_blocks_put_back(old: str, draft: str, task: str) -> str | None:
    """The draft, with each block of the file that it has left out. None if a definition would still be lost."""
    old_blocks, blocks = _blocks(old), _blocks(draft)
    versions = [_version_of(block, blocks, old_blocks, task) for block in old_blocks]
    has_fewer_blocks = len(blocks) < len(old_blocks) or not any(versions)
    may_go = names_in(task) if may_mean_to_drop_text(task) and len(blocks) > 1 else set()
    place = 0 if any(versions) else -len(blocks)  # blocks that are all new go at the end
    for block, version in zip(old_blocks, versions, strict=True):
        if version:
            place = blocks.index(version) + 1
            continue
        loses_a_definition = not defined_names(block) <= defined_names(draft)
        was_skipped = has_fewer_blocks and len(old_blocks) > 1 and not _shares_a_line(block, draft)
        if (loses_a_definition or was_skipped) and first_defined_name(block) not in may_go:
            blocks.insert(place, block)
            if place >= 0:
                place += 1
    gap = "\n\n\n" if "def " in old else "\n\n"
    whole = "".join(block if block.endswith("\n\n") else block.rstrip("\n") + gap for block in blocks)
    return whole if _lost_definitions(old, whole) <= names_in(task) else None


def _shares_a_line(block: str, draft: str) -> bool:
    return any(line in draft for line in block.split("\n") if len(line.strip()) > 2)  # a lone bracket says nothing


def _lost_definitions(old: str, new: str) -> set[str]:
    """The names that only the old text has. A `const` does not count, since it may be a function's local."""
    return {name for name in defined_names(old) - names_in(new) if not re.search(rf"\bconst {name}\b", old)}


def _version_of(block: str, draft_blocks: list[str], old_blocks: list[str], task: str) -> str | None:
    """The block of the draft that stands for one of the file."""
    name = first_defined_name(block)
    if namesakes := [one for one in draft_blocks if name and first_defined_name(one) == name]:
        return namesakes[0]
    if name and name not in names_in(task):  # nothing says to rename it, so one that is much like it is another
        return None
    for candidate in draft_blocks:
        likeness = {one: SequenceMatcher(None, one, candidate, autojunk=False).ratio() for one in old_blocks}
        if likeness[block] == max(likeness.values()) >= _LIKENESS_OF_VERSIONS:
            return candidate
    return None
