"""Guessing which files a task is about, from the words that they share."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

_BUDGET_CHARS = 6000  # about a minute of a slow machine's reading
_MOST_FILES = 8
_MOST_GUESSES = 3
_MOST_SEARCHED = 2000


def named_files(files: Sequence[str], text: str) -> list[str]:
    """The files that a text names, by their path or by a name that only one of them has."""
    mentions = {word.removeprefix("./").rstrip(".") for word in re.findall(r"[\w./-]+", text)}
    by_name = Counter(PurePath(file).name for file in files) if len(files) <= _MOST_SEARCHED else Counter()
    unique_names = {name for name in mentions if by_name[name] == 1}
    return [file for file in files if file in mentions or file.rpartition("/")[2] in unique_names][:_MOST_FILES]


def relevant_files(root: Path, files: Sequence[str], task: str, *, may_guess: bool) -> list[str]:
    """The files to read for a task, within a budget, with the likeliest last."""
    named = named_files(files, task)
    searched = [file for file in files if not _is_hidden(file)] if may_guess and len(files) <= _MOST_SEARCHED else []
    texts = {file: text for file in (*named, *searched) if (text := _short_text(root / file))}
    named = [file for file in named if file in texts]
    scores = _scores(texts, task, named)
    guesses = sorted((file for file in texts if file not in named), key=lambda file: -scores[file])
    all_fit = len(texts) <= _MOST_FILES and sum(map(len, texts.values())) <= _BUDGET_CHARS
    if not all_fit:
        guesses = [file for file in guesses if scores[file] > 0][:_MOST_GUESSES]

    chosen, room = [], _BUDGET_CHARS
    for file in (*named, *guesses):
        if len(texts[file]) <= room:
            chosen.append(file)
            room -= len(texts[file])
    return chosen[::-1]


def _is_hidden(file: str) -> bool:
    return file.startswith(".") or "/." in file


def _short_text(path: Path) -> str:
    """A file's text, or nothing if it is too long, or not text, or not a plain file."""
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= _BUDGET_CHARS:
            return path.read_text("utf-8")
    return ""


def _words(text: str) -> set[str]:
    """Whole names, and the words in them, in lower case."""
    return {word.lower() for pattern in (r"\w{3,}", r"[A-Z]?[a-z]{3,}|[A-Z]{3,}") for word in re.findall(pattern, text)}


def _scores(texts: dict[str, str], task: str, named: Sequence[str]) -> dict[str, float]:
    """Rare words of the task count most. So does a file's own name, in the task or in a file that the task names."""
    wanted = _words(task)
    shared = {file: wanted & _words(f"{file} {text}") for file, text in texts.items()}
    files_with = Counter(word for words in shared.values() for word in words)
    mentioned = wanted.union(*(_words(texts[file]) for file in named))
    scores = {}
    for file, words in shared.items():
        scores[file] = sum(math.log(len(texts) / files_with[word]) for word in words)
        if PurePath(file).stem.lower() in mentioned:
            scores[file] += 2 * math.log(len(texts))
    return scores
