"""Calls that delete, empty or overwrite files. Told to remove a line, a small model may do away with its whole file."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from luxe_core import LuxeError, ToolCall, Verdict, read_text

from .needs import may_mean_to_drop_text, ordered_deletions, ordered_emptyings, ordered_overwrites
from .omissions import shares_a_word
from .trail import Trail

_REMOVAL = r"(?<![\w.-])(?:rm|unlink|shred)\s([^;&|)\n]*)|\s-delete\b"
_COMMAND_START = r"""(?:^|[;|({]|&&|\b(?:do|then|else)\s|-c\ ['"])\ *"""
_NOTHING = r"""(?::|true|(?:echo|printf)(?:\ -[ne]+)*(?:\ ''|\ "")?|cat\ <?\ ?/dev/null)"""
# What follows each of these, up to the command's end, names the files.
_EMPTYING = rf"""(?mx)
    (?: {_COMMAND_START} (?:{_NOTHING}\ *)? >\|?(?![>&])
      | {_COMMAND_START} {_NOTHING} \ *\|\ *tee\ (?!-a)
      | \btruncate\s
      | \bcp\ (?:-\w+\ )*/dev/null\s
      | \bdd\ if=/dev/null\ of=
      | \bsed\ -i\ (?:''\ )?['"]?(?:1,\\?\$)?d['"]?\s
    ) ([^;&|)\n]*)
"""
_OVERWRITING = r"""(?mx)
    (?: (?<![>=-])>\|?\ * | \btee\ + | \b(?:cp|mv)\ [^;&|\n]*\ (?=\S+\ *(?:$|[;&|])) ) ([^\s;&|()<>]+)
"""
_WORD_FOR_FILES = r"(?i)files?|folders?|director(y|ies)"


def question_about_loss(call: ToolCall, trail: Trail) -> tuple[str | Path, Verdict] | None:
    """If a call deletes, empties or overwrites files: its command or its file, and the question for the user."""
    if trail.kind_of(call) == "execute":
        command = str(call.arguments.get("command"))
        if re.search(_REMOVAL, command):
            was_ordered = _deletion_was_ordered(command, trail) and _takes_no_more(_REMOVAL, command, trail)
            return command, _question("delete whole files", was_ordered, trail)
        if (names := _names(_EMPTYING, command)) and ("xargs" in command or _may_hold_text(names, command, trail)):
            was_ordered = _emptying_was_ordered(command, trail) and _takes_no_more(_EMPTYING, command, trail)
            return command, _question("empty whole files", was_ordered, trail)
        if names := _overwritten(command, trail):
            ordered = {os.path.basename(name) for name in ordered_overwrites(trail.prompt)}
            was_ordered = all(os.path.basename(name) in ordered for name in names)
            return command, _question("overwrite whole files with a command", was_ordered, trail)
    elif trail.kind_of(call) == "edit" and (lost := _whole_text_lost(call, trail)):
        file = trail.file_of(call)
        was_ordered = _emptying_was_ordered(file, trail) or _names_all_of(lost, trail.prompt.replace(file, ""))
        return (trail.root / file).resolve(), _question("empty a whole file", was_ordered, trail)
    return None


def _question(deed: str, was_ordered: bool, trail: Trail) -> Verdict:
    """With nobody there, only what was ordered runs."""
    question = f"a small model wants to {deed}"
    if was_ordered or trail.endings:  # a plan may call for anything
        return Verdict("ask", question)
    return Verdict("ask", f"{question}, which the message does not plainly order", needs_yes=True)


def _names(deed: str, command: str) -> list[str]:
    """The words of a command that a pattern takes for the files of its deed."""
    return [word.strip("'\"") for words in re.findall(deed, command) for word in words.split()]


def _overwritten(command: str, trail: Trail) -> list[str]:
    """Without the files that this turn's commands have already written, such as a log."""
    earlier = [str(call.arguments.get("command")) for call, result in trail.steps if not result.refused]
    its_own = _names(_OVERWRITING, "\n".join(earlier))
    names = [name for name in _names(_OVERWRITING, command) if name not in its_own]
    return [name for name in names if _may_hold_text([name], command, trail)]


def _takes_no_more(deed: str, command: str, trail: Trail) -> bool:
    """An order about one file does not cover another, of which the message says nothing."""
    ordered = ordered_deletions(trail.prompt) + ordered_emptyings(trail.prompt)
    existing = [name for name in _names(deed, command) if os.path.lexists(trail.root / name)]
    return all(Path(name).name in trail.prompt or _is_among(name, ordered) for name in existing)


def _may_hold_text(names: list[str], command: str, trail: Trail) -> bool:
    """`: > new.txt` only makes a file. A name that the shell has yet to work out may be any."""
    if re.search(r"[$`]|\{\}", " ".join(names)):
        return True
    paths = [trail.root / name for name in names]
    anywhere = "*" if re.search(r"\bcd\b", command) else ""
    patterns = [anywhere + name.removeprefix("./") for name in names]
    paths += [trail.root / file for pattern in patterns for file in trail.files if fnmatchcase(file, pattern)]
    return any(os.path.isfile(path) and os.path.getsize(path) for path in paths)


def _whole_text_lost(call: ToolCall, trail: Trail) -> str:
    """All of a file's text, if a write or an edit would leave none of it."""
    given = call.arguments
    new_text = given.get("content", given.get("new_string"))
    if isinstance(new_text, str) and not new_text.strip():
        with suppress(LuxeError, OSError):
            text = read_text(trail.root / trail.file_of(call))
            if "content" in given or text.split() == str(given.get("old_string")).split():
                return text.strip()
    return ""


def _names_all_of(text: str, prompt: str) -> bool:
    """As "remove the print" does, of a file that holds nothing else."""
    headings = [line for line in text.splitlines() if re.match(r"\S.*\w", line)]
    return may_mean_to_drop_text(prompt) and bool(headings) and all(shares_a_word(line, prompt) for line in headings)


def _deletion_was_ordered(target: str, trail: Trail) -> bool:
    """The model's own reading is not enough: it takes "a.py has something odd, remove it" for an order to delete."""
    if trail.stated_need and trail.need not in ("delete", "move"):
        return False
    return _is_among(target, ordered_deletions(trail.prompt))


def _emptying_was_ordered(target: str, trail: Trail) -> bool:
    return _deletion_was_ordered(target, trail) or _is_among(target, ordered_emptyings(trail.prompt))


def _is_among(target: str, ordered: list[str]) -> bool:
    return any(re.fullmatch(_WORD_FOR_FILES, what) or what.removesuffix("/") in target for what in ordered)
