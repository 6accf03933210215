"""Lines that a draft leaves out in passing. Copying a file, a small model skips comments, and sometimes more."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher, get_close_matches
from pathlib import PurePath

from .needs import may_mean_to_drop_text

_SLASHED = (".c", ".cpp", ".cs", ".go", ".h", ".java", ".js", ".jsx", ".kt", ".php", ".rs", ".swift", ".ts", ".tsx")
_COMMENT_MARKS = dict.fromkeys(_SLASHED, "//") | {".ini": "[;#]", ".cfg": "[;#]", ".sql": "--", ".lua": "--"}
_ABOUT_COMMENTS = r"(?i)comment|docstring|\b(todo|fixme|heading)"
_ONE_LINE_DOCSTRING = r'\s*""".*"""'
_FUNCTION = r"\b(def|function|func|fn)\b|\) *(=>|\{)"
_TELLING_WORD = r"[^\W_]{3,}"
_FILLERS = frozenset({"and", "are", "for", "from", "not", "that", "the", "this", "with"})


def with_comments_kept(file: str, old: str, new: str, task: str) -> str:
    """The new text, with the comments that it skipped put back."""
    if re.search(_ABOUT_COMMENTS, task):
        return new
    before, after = _lines(old), _lines(new)
    mark = _COMMENT_MARKS.get(PurePath(file).suffix, "#")
    comment = rf"\s*(?:{mark}).*|{_ONE_LINE_DOCSTRING}"
    may_drop = may_mean_to_drop_text(task)
    present = {line.strip() for line in after}

    def is_comment(line: str) -> bool:
        return re.fullmatch(comment, line) is not None

    def needs_no_saving(comment_line: str) -> bool:
        return comment_line.strip() in present or (may_drop and shares_a_word(comment_line, task))

    result: list[str] = []
    for kind, gone, added in _hunks(before, after):
        if kind == "equal" or any(map(is_comment, added)):  # a new comment there is the old one, reworded
            result += added
        else:
            old_lines = [line for line in gone if line.strip() and not (is_comment(line) and needs_no_saving(line))]
            result += _with_comments_of(old_lines, added, is_comment, mark)
    return "\n".join(result)


def _with_comments_of(gone: list[str], added: list[str], is_comment: Callable[[str], bool], mark: str) -> list[str]:
    """The new lines of one change, with each comment of its old lines above or beside the new version of its code."""
    lines, place = list(added), 0
    waiting: list[str] = []  # comments whose code has yet to come
    for line in gone:
        if is_comment(line):
            waiting.append(line)
            continue
        code, remark = _split_off_remark(line, mark)
        if versions := get_close_matches(code, lines[place:], n=1):
            place = lines.index(versions[0], place)
            if not _split_off_remark(lines[place], mark)[1]:
                lines[place] += remark
        elif not added:  # a comment goes with the code that it is about
            waiting = []
        lines[place:place] = waiting
        place += len(waiting) + len(versions)
        waiting = []
    return lines[:place] + waiting + lines[place:]


def _split_off_remark(line: str, mark: str) -> tuple[str, str]:
    """A line's code, and the comment at its end. A mark inside quotes starts none."""
    found = re.fullmatch(rf"""((?:"[^"]*"|'[^']*'|[^"'])*?\S?)(\s+(?:{mark}) .*)""", line)
    return (found[1], found[2]) if found else (line, "")


def skips_a_line(old: str, new: str, task: str) -> bool:
    """Whether, beside its change, a draft drops a line of which the task says nothing."""
    hunks = _hunks(_lines(old), _lines(new))
    changes = [(kind, gone, added) for kind, gone, added in hunks if kind != "equal" and "".join(gone + added).strip()]
    if [kind for kind, _, _ in changes] == ["delete"]:  # to take those lines out is the change
        return False
    has_functions = re.search(_FUNCTION, old)
    all_added = [line.strip() for _, _, added in changes for line in added if line.strip()]
    for _, gone, added in changes:
        gone, added = [line for line in gone if line.strip()], [line for line in added if line.strip()]
        is_rewritten_body = added and has_functions and all(line[0].isspace() for line in added)
        if len(added) >= len(gone) or is_rewritten_body:
            continue
        unnamed = [line.strip() for line in gone if not shares_a_word(line, task)]
        if any(not get_close_matches(line, all_added, cutoff=0.7) for line in unnamed):
            return True
    return False


def _lines(text: str) -> list[str]:
    return text.rstrip("\n").split("\n")


def _hunks(before: list[str], after: list[str]) -> list[tuple[str, list[str], list[str]]]:
    """Each stretch of a diff: its kind, its old lines and its new ones."""
    opcodes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [(kind, before[start:end], after[new_start:new_end]) for kind, start, end, new_start, new_end in opcodes]


def shares_a_word(line: str, task: str) -> bool:
    in_line, in_task = (set(re.findall(_TELLING_WORD, text.lower())) for text in (line, task))
    return bool(in_line & in_task - _FILLERS)
