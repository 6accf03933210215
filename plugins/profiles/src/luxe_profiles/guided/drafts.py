"""Short files, which the model writes out whole in a round of their own.

Inside a JSON string a small model garbles quotes, and it cannot make several edits that belong together. In a code
block it does both well.
"""

import re
from difflib import get_close_matches

from luxe_core import AssistantMessage, Message, Text, ToolCall, UserMessage, prompt_text

from .fragments import completed
from .names import first_defined_name, missing_names
from .omissions import skips_a_line, with_comments_kept
from .trail import Draft, Trail

_FENCE = "```"


def request_for(draft: Draft, trail: Trail) -> list[Message]:
    """What follows the conversation when the model is asked for a file's text."""
    text = trail.text_of(draft.file)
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
    old, new = trail.text_of(draft.file), _file_in(reply, draft.file)
    if not old:
        return ToolCall("", "write", {"path": draft.file, "content": f"{new}\n"})
    task = f"{trail.prompt}\n{draft.plan}"
    whole = None if _is_only_talk(reply, old) else completed(old, new, task)
    if whole is not None:
        whole = with_comments_kept(draft.file, old, whole, task)
    if whole is None or skips_a_line(old, whole, task) or whole.rstrip("\n") == old.rstrip("\n"):
        line = old.strip().partition("\n")[0]  # an edit that changes nothing fails, so the model tries another way
        return ToolCall("", "edit", {"path": draft.file, "old_string": line, "new_string": line})
    final_newlines = old[len(old.rstrip("\n")) :]
    content = whole.rstrip("\n") + final_newlines  # `write` keeps the file's own line endings
    return ToolCall("", "write", {"path": draft.file, "content": content})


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
    elif lines[-2:-1] == [""] and re.fullmatch(rf"[A-Z][a-z]* .*{re.escape(file)}.*\.", lines[-1]):  # only a remark
        lines = lines[:-2]
    label = rf"(#|//) *{re.escape(file)}|{re.escape(file)}:"
    if lines and not _is_prose(file) and re.fullmatch(label, lines[0]):
        lines = lines[1:]
    return "\n".join(lines).strip("\n")
