"""The plan of the loop in the screenshots, and what the scripted model does in each of its phases."""

import re
import threading
from collections.abc import Callable

from story import reply, tool_call

from luxe_testkit import Reply, Request

PLAN = """\
# A better word count

Each feature is a module of its own, with a test beside it. Run the tests with `python -m pytest -q`.

## Phase 1: Split the words
`words(text)` in `words.py` folds case, and drops punctuation.

## Phase 2: Count the characters
After: 1
`characters(text)` in `characters.py` counts without the spaces.

## Phase 3: Rank the words
After: 1
`top(text, n)` in `ranking.py` breaks ties by the alphabet.

## Phase 4: Estimate reading time
After: 1
`minutes(text)` in `reading.py` rounds up.

## Phase 5: Skip common words
After: 1
`stopwords.py` lists the words that the ranking leaves out.

## Phase 6: Add the flags
`--top N` and `--time` print the above.
"""
_TEST_RUN = "python -m pytest -q test_{}.py"
_RANKING = """\
from collections import Counter

from words import words


def top(text, n):
    return Counter(words(text)).most_common(n)
"""


def _write(module: str, code: str, imported: str, claim: str, text: str = "") -> Reply:
    test = f"from {module} import {imported}\n\n\ndef test_{imported}():\n    assert {claim}\n"
    files = {f"{module}.py": code, f"test_{module}.py": test}
    return reply(*(tool_call("write", path=path, content=content) for path, content in files.items()), text=text)


def _test(module: str) -> Reply:
    return reply(tool_call("bash", command=_TEST_RUN.format(module)))


def _done(summary: str) -> Reply:
    return reply(tool_call("phase_done", summary=summary))


class Crew:
    """The scripted model. Phases 3 to 5 each wait at one step, until `go_on` is set."""

    def __init__(self) -> None:
        self.go_on, self.waiting = threading.Event(), 0
        words = 'import re\n\n\ndef words(text):\n    return re.findall(r"\\w+", text.lower())\n'
        characters = 'def characters(text):\n    return len("".join(text.split()))\n'
        reading = "from math import ceil\n\nfrom words import words\n\n\ndef minutes(text):\n"
        reading += "    return ceil(len(words(text)) / 240)\n"
        by_the_alphabet = tool_call(
            "edit",
            path="ranking.py",
            old_string="Counter(words(text)).most_common(n)",
            new_string="Counter(sorted(words(text))).most_common(n)",
        )
        question = "Which language's common words should be skipped? The plan names none."
        self._scripts: dict[str, list[Reply | Callable[[], Reply]]] = {
            "1": [_write("words", words, "words", 'words("To be!") == ["to", "be"]'), _done("Added words().")],
            "2": [_write("characters", characters, "characters", 'characters("a b") == 2'), _done("Counted them.")],
            "3": [
                _write("ranking", _RANKING, "top", 'top("b a", 1) == [("a", 1)]'),
                _test("ranking"),
                reply(by_the_alphabet, text="`Counter` keeps ties in the order of first use, so I sort first."),
                _test("ranking"),
                self._later(_done("top() ranks the words, with ties in the order of the alphabet.")),
            ],
            "4": [
                reply(tool_call("read", path="words.py"), reasoning="The count of words is there already."),
                _write("reading", reading, "minutes", 'minutes("word " * 241) == 2'),
                _test("reading"),
                self._later(_done("minutes() takes 240 words a minute.")),
            ],
            "5": [
                _write("stopwords", "COMMON = set()\n", "COMMON", '"the" in COMMON'),
                _done("The list of common words is in place."),
                self._later(reply(tool_call("phase_blocked", reason=question))),
                reply(tool_call("edit", path="stopwords.py", old_string="set()", new_string='{"a", "the", "to"}')),
                _done("Listed the common English words."),
            ],
            "6": [reply(tool_call("write", path="FLAGS.md", content="--top N\n--time\n")), _done("Described them.")],
        }

    def _later(self, answer: Reply) -> Callable[[], Reply]:
        def wait() -> Reply:
            self.waiting += 1
            self.go_on.wait()
            return answer

        return wait

    def __call__(self, request: Request) -> Reply:
        step = self._scripts[re.findall(r"Your task is phase (\w+)", request.text)[-1]].pop(0)
        return step() if callable(step) else step
