"""The project in the screenshots, and what the scripted model says and does there."""

from typing import Any

from luxe_testkit import Reply, ToolCall

FILES = {
    "wordcount.py": '''\
def count(text: str) -> tuple[int, int]:
    """Lines and words."""
    lines = len(text.split("\\n"))
    return lines, len(text.split())
''',
    "test_wordcount.py": """\
from wordcount import count


def test_one_line():
    assert count("to be") == (1, 2)
""",
}
_STEPS = ("Find the line count", "Fix the count", "Test the empty file")
_PLAN = """\
# The most common words

## Phase 0: Rank the words
`top(text, n)` folds case and breaks ties by the alphabet.

## Phase 1: Add the flag
`--top N` prints one word and its count on each line.
"""


def reply(*calls: ToolCall, text: str = "", reasoning: str = "") -> Reply:
    return Reply(text, calls, reasoning, input_tokens=14_200, output_tokens=180, cache_read_tokens=12_900)


def tool_call(name: str, /, **arguments: Any) -> ToolCall:
    return ToolCall(name, arguments)


def _todo(done: int) -> ToolCall:
    states = ["done"] * done + ["doing", "pending", "pending"]
    return tool_call(
        "todo", items=[{"text": text, "status": state} for text, state in zip(_STEPS, states, strict=False)]
    )


def _question(text: str, **options: str) -> dict[str, Any]:
    listed = [{"label": label.replace("_", " "), "reason": reason} for label, reason in options.items()]
    return {"question": text, "options": listed, "recommended": listed[0]["label"]}


FIX = reply(tool_call("edit", path="wordcount.py", old_string='text.split("\\n")', new_string="text.splitlines()"))
BUILD = (
    reply(
        tool_call("subagent", task="Find every place that counts lines."),
        _todo(0),
        reasoning="Splitting an empty string gives one empty item, which would explain it.",
    ),
    reply(text="Only count() does, at wordcount.py:3."),
    reply(tool_call("read", path="wordcount.py")),
    FIX,
    reply(
        tool_call(
            "edit",
            path="test_wordcount.py",
            old_string="(1, 2)\n",
            new_string='(1, 2)\n\n\ndef test_empty():\n    assert count("") == (0, 0)\n',
        )
    ),
    reply(tool_call("bash", command="python -m pytest -q"), _todo(3)),
    reply(
        text='Fixed. `"".split("\\n")` has one item, so an empty file counted as **one line**.\n\n'
        "- A final newline no longer adds a line either.\n- Both tests pass."
    ),
)
PLAN = (
    reply(tool_call("read", path="wordcount.py")),
    reply(
        tool_call(
            "question",
            questions=[
                _question("Do capitals matter?", Fold_case="The and the are one word", Keep_case="Names stay apart"),
                _question(
                    "How should ties be ordered?",
                    By_the_alphabet="The same output on every run",
                    By_first_use="What Counter does by itself",
                    Show_them_all="May print more than N words",
                ),
            ],
        )
    ),
    reply(tool_call("write", path="PLAN.md", content=_PLAN)),
    reply(text="The plan is in `PLAN.md`, in two phases."),
)
