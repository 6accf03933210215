"""Guessing which files a task is about, and which part of a long one, from the words that they share."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath

from luxe_core import Json

from .names import defined_names

_BUDGET_CHARS = 5000  # about a minute of a slow machine's reading
_WHOLE_FILE_CHARS = 2500  # of a longer file, only an excerpt is read
_EXCERPT_LINES = 40
_LINES_BEFORE_MATCH = 8
_MOST_FILES = 8
_MOST_GUESSES = 3
_LEAST_SHARE_OF_BEST = 0.6  # a guess that scores less than this share of the best one's score is noise
_MOST_SEARCHED_FILES = 2000
_MOST_SEARCHED_BYTES = 100_000  # of one file


def relevant_reads(root: Path, files: Sequence[str], task: str, *, may_guess: bool) -> list[Json]:
    """The arguments of the reads to make for a task, within a budget, with the likeliest last."""
    named = _named_files(files, task)
    may_guess = may_guess and len(files) <= _MOST_SEARCHED_FILES
    searched = [file for file in files if not _is_hidden(file)] if may_guess else []
    texts = {file: text for file in dict.fromkeys([*named, *searched]) if (text := _text_of(root / file))}
    named = [file for file in named if file in texts]
    ranking = _Ranking(texts, task, named)
    guesses = [file for file in texts if file not in named and not _is_quoted(texts[file], task)]
    guesses.sort(key=ranking.score_of_file, reverse=True)
    all_fit = len(texts) <= _MOST_FILES and sum(map(len, texts.values())) <= _BUDGET_CHARS
    if not all_fit:
        least = _LEAST_SHARE_OF_BEST * max(map(ranking.score_of_file, texts), default=0)
        guesses = [file for file in guesses[:_MOST_GUESSES] if ranking.score_of_file(file) > least]

    reads, room = [], _BUDGET_CHARS
    for file in (*named, *guesses):
        read: Json = {"path": file}
        size = len(texts[file])
        if size > _WHOLE_FILE_CHARS and not all_fit:
            lines = texts[file].split("\n")
            first = max(0, ranking.best_line(lines) - _LINES_BEFORE_MATCH)
            read |= {"offset": first + 1, "limit": _EXCERPT_LINES}
            size = sum(map(len, lines[first : first + _EXCERPT_LINES]))
        if size <= room:
            reads.append(read)
            room -= size
    return reads[::-1]


def _named_files(files: Sequence[str], text: str) -> list[str]:
    """The files that a text names, by their path or by a name that only one of them has."""
    mentions = {word.removeprefix("./").rstrip(".") for word in re.findall(r"[\w./-]+", text)}
    names = {file: file.rpartition("/")[2] for file in files}
    files_named = Counter(names.values())
    unique_mentions = {name for name in mentions if files_named[name] == 1}
    return [file for file in files if file in mentions or names[file] in unique_mentions][:_MOST_FILES]


def _is_hidden(file: str) -> bool:
    return file.startswith(".") or "/." in file


def _is_quoted(text: str, task: str) -> bool:
    """Whether the task already holds most of a file, as it does of a plan."""
    if len(text) > 2 * len(task):
        return False
    quoted = sum(len(line) for line in text.splitlines() if line.strip() in task)
    return 2 * quoted > len(text)


def _text_of(path: Path) -> str:
    """A file's text, or nothing if it is too long, or not text, or not a plain file."""
    with suppress(OSError, UnicodeDecodeError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MOST_SEARCHED_BYTES:
            return path.read_text("utf-8")
    return ""


def _words(text: str) -> set[str]:
    """Whole names, and the words in them, in lower case."""
    names = set(re.findall(r"\w{3,}", text))
    parts = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", " ".join(names))
    return {word.lower() for word in (*names, *parts)}


class _Ranking:
    """Scores text by the task's words in it. A word counts for more the fewer files have it."""

    def __init__(self, texts: dict[str, str], task: str, named: Sequence[str]) -> None:
        wanted = _words(task)
        self._texts = texts
        self._shared = {file: wanted & _words(f"{file} {text}") for file, text in texts.items()}
        files_with = Counter(word for words in self._shared.values() for word in words)
        self._weights = {word: math.log((1 + len(texts)) / count) for word, count in files_with.items()}
        self._mentioned = wanted.union(*(_words(texts[file]) for file in named))
        self._scores: dict[str, float] = {}

    def score_of_file(self, file: str) -> float:
        """Prose shares many words by chance, so long files are marked down. One that is mentioned by name goes up."""
        if file not in self._scores:
            length_penalty = 1 + math.log(1 + len(self._texts[file]) / _WHOLE_FILE_CHARS) / 4
            score = sum(self._weights[word] for word in self._shared[file]) / length_penalty
            is_mentioned = PurePath(file).stem.lower() in self._mentioned
            self._scores[file] = score + math.log(1 + len(self._texts)) if is_mentioned else score
        return self._scores[file]

    def best_line(self, lines: Sequence[str]) -> int:
        """The index of the first line that matches best. A definition beats a mention."""

        def score(index: int) -> float:
            words = [*_words(lines[index]), *(name.lower() for name in defined_names(lines[index]))]
            return sum(self._weights.get(word, 0) for word in words)

        return max(range(len(lines)), key=score)
