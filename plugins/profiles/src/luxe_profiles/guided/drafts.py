"""Short files, which the model writes out whole in a round of their own.

Inside a JSON string a small model garbles quotes, and it cannot make several edits that belong together. In a code
block it does both well, but often gives only the part that changed. So what it leaves out is put back.
"""

import re
import textwrap
from difflib import SequenceMatcher, get_close_matches

from luxe_core import AssistantMessage, Message, Text, ToolCall, UserMessage, prompt_text

from .names import defined_names, first_defined_name, missing_names, names_in
from .needs import may_mean_to_drop_text
from .trail import Draft, Trail

_FENCE = "```"
_LIKENESS_OF_VERSIONS = 0.6  # of two versions of one block
_SHARE_OF_A_FRAGMENT = 0.75  # a draft that is shorter than this share of the file may be only a part of it


def request_for(draft: Draft, trail: Trail) -> list[Message]:
    """What follows the conversation when the model is asked for a file's text."""
    text = _text_of(draft, trail)
    values = {"file": draft.file, "text": text.rstrip("\n"), "task": trail.task, "fence": _FENCE}
    asking = prompt_text(__package__, "redraft" if text else "draft", **values)
    plan = draft.plan or f"{draft.file} has to change."
    if missing := missing_names(trail):
        plan = prompt_text(__package__, "missing", missing=", ".join(missing))
    return [AssistantMessage((Text(plan),)), UserMessage(asking)]


def stop_sequences(draft: Draft) -> list[str]:
    """After the code block it would ramble on. Prose has blocks of its own, so there the end cannot be told."""
    return [] if _is_prose(draft.file) else [f"\n{_FENCE}\n\n"]


def saving_call(reply: str, draft: Draft, trail: Trail) -> ToolCall:
    """The call that saves the file in a reply."""
    old, new = _text_of(draft, trail), _file_in(reply, draft.file)
    if not old:
        return ToolCall("", "write", {"path": draft.file, "content": f"{new}\n"})
    whole = _with_member_replaced(old, new) or _with_blocks_put_back(old, new, f"{trail.prompt}\n{draft.plan}")
    content = whole.rstrip("\n") + old[len(old.rstrip("\n")) :]
    if content == old or _is_only_talk(
        reply, old
    ):  # as an edit this fails, which tells the model that it has done nothing
        line = old.strip().partition("\n")[0]
        return ToolCall("", "edit", {"path": draft.file, "old_string": line, "new_string": line})
    return ToolCall("", "write", {"path": draft.file, "content": content})


def _text_of(draft: Draft, trail: Trail) -> str:
    return trail.text_of(draft.file).replace("\r\n", "\n")  # `write` keeps a file's line endings


def _is_only_talk(reply: str, old: str) -> bool:
    """Whether a reply with no code block holds no line like one of the file's, and no definition."""
    if _FENCE in reply or first_defined_name(reply):
        return False
    return not any(get_close_matches(line, old.split("\n")) for line in reply.split("\n") if line.strip())


def _is_prose(file: str) -> bool:
    return file.lower().endswith((".md", ".mdx", ".markdown"))


def _file_in(reply: str, file: str) -> str:
    """What is in a reply's code block, or all of the reply if it has none."""
    lines = reply.strip("\n").split("\n")
    fences = [index for index, line in enumerate(lines) if line.startswith(_FENCE)]
    is_bare_prose = _is_prose(file) and fences and lines[0].startswith("#")
    if fences and not is_bare_prose:
        closing = fences[-1:] if _is_prose(file) and len(fences) > 1 else fences[1:]
        lines = lines[fences[0] + 1 : closing[0] if closing else None]
    if lines and not _is_prose(file) and re.fullmatch(rf"(#|//) *{re.escape(file)}", lines[0]):  # only a label
        lines = lines[1:]
    return "\n".join(lines).strip("\n")


def _blocks(text: str) -> list[str]:
    """A text, cut before each line that follows a blank one and is not indented. Each part keeps its blank lines."""
    return re.split(r"(?<=\n\n)(?=\S)", text)


def _with_member_replaced(old: str, new: str) -> str | None:
    """The file, if the draft is just one of its indented definitions, such as a method."""
    new = textwrap.dedent(new)
    name = first_defined_name(new.partition("\n")[0])
    headings = [line for line in old.split("\n") if name and first_defined_name(line) == name]
    if len(headings) != 1 or len(_blocks(new)) > 1 or not (indent := headings[0].removesuffix(headings[0].lstrip())):
        return None
    member = rf"(?m)^{re.escape(headings[0])}(\n+{indent}[ \t)}}].*)*"
    return re.sub(member, lambda _: textwrap.indent(new, indent), old, count=1)


def _with_blocks_put_back(old: str, new: str, task: str) -> str:
    """The draft, with each block of the file that it has left out for no reason."""
    old_blocks, blocks = _blocks(old), _blocks(new)
    versions = [_version_of(block, blocks, old_blocks, task) for block in old_blocks]
    is_fragment = len(new) < _SHARE_OF_A_FRAGMENT * len(old)
    place = 0 if any(versions) or _is_import(new) else -len(blocks)  # blocks that are all new go at the end
    for block, version in zip(old_blocks, versions, strict=True):
        if version:
            place = blocks.index(version) + 1
        elif (is_fragment or defined_names(block) - defined_names(new)) and not _is_meant_to_go(block, task):
            blocks.insert(place, block)
            place += place >= 0
    gap = "\n\n\n" if "\n\n\n" in old or "def " in old else "\n\n"
    return "".join(block if block.endswith("\n\n") else block.rstrip("\n") + gap for block in blocks)


def _is_import(text: str) -> bool:
    return text.startswith(("import ", "from "))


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


def _is_meant_to_go(block: str, task: str) -> bool:
    name = first_defined_name(block)
    words = {name.lower()} if name else set(re.findall(r"\w{4,}", block.lower()))
    return may_mean_to_drop_text(task) and not words.isdisjoint(names_in(task.lower()))
