"""What the model is told to do next, and which tools it may not choose now."""

import re
from typing import NamedTuple

from luxe_core import one_line, prompt_text

from .names import files_left_behind, is_named_in_task, missing_names, removed_names
from .orders import (
    new_file_names,
    orders_change_to_tests,
    orders_file_operation,
    orders_new_definition,
    orders_new_program,
    orders_run_first,
)
from .suite import has_tests
from .trail import Trail

_EDITING_TOOLS = frozenset({"edit", "write", "append"})
_MAY_MEAN_A_NEW_FILE = r"(?i)\b(add|create|generate|new|(re|over)?write|save|make|file|module|script)s?\b"
_PATIENCE = 8  # after this many steps other than reads, the model may give up
_TASK_CHARS = 600
_SHORT_FILE_CHARS = 1000


class Advice(NamedTuple):
    """What holds for the next request alone."""

    note: str
    withheld: frozenset[str]  # the tools that are left out of the choices
    spares_tests: bool  # it may not change a test file, since it would bend a red test to fit its code
    must_explain: bool  # it says what is wrong before it acts, which is slow but helps it out of a rut


def advise(trail: Trail, ending: str) -> Advice:
    """`ending` is the tool that the model calls when it is done."""
    withheld = _fruitless_tools(trail)
    situation = _unfinished(trail)
    if not situation:
        situation = "changed" if trail.changes else "open"
    elif _may_insist(trail):
        withheld |= {ending, *trail.endings}
        if situation in ("reproduce", "unrun", "unmoved"):
            withheld |= _EDITING_TOOLS
        if situation in ("unadded", "missing"):  # it would turn an old definition into the new one
            withheld.add("edit")
    if not _may_need_write(trail):
        withheld.add("write")
    is_stuck = situation in ("crashing", "failing", "regressed") and trail.has_just_failed
    if is_stuck and _edits_did_not_help(trail):
        withheld.add("edit")
    if situation == "broken":
        withheld.add("append")  # no line at the end mends the syntax
    files, missing = one_line(", ".join(files_left_behind(trail))), ", ".join(missing_names(trail))
    advice = prompt_text(__package__, situation, ending=ending, files=files, missing=missing)
    note = f"The task: {_end_of(trail.prompt)}\n{advice}"
    spares_tests = _tests_never_passed(trail) and situation != "dangling" and not orders_change_to_tests(trail.prompt)
    return Advice(note, frozenset(withheld), spares_tests, must_explain=is_stuck or situation == "crashing")


def _end_of(prompt: str) -> str:
    """The last paragraphs of a long prompt, which is where its request usually is."""
    if len(prompt) <= _TASK_CHARS:
        return prompt
    end = prompt[-_TASK_CHARS:]
    return end.partition("\n\n")[2] or end


def _unfinished(trail: Trail) -> str | None:
    """The name of the prompt that says what is plainly left to do, if anything is."""
    changes, tested = trail.changes, trail.last("test")
    if trail.broken_file:
        return "broken"
    if files_left_behind(trail) and not _removed_by_mistake(trail):
        return "dangling"
    ran = trail.last("bash")
    if not trail.wants_change:
        return "unrun" if trail.wants_run and not (ran or tested) else None
    if tested and tested.result.is_error:
        if not _tests_never_passed(trail):
            return "regressed"
        return "missing" if missing_names(trail) else "failing"
    if trail.wants_crash_fixed and ran and ran.result.is_error:
        return "crashing"
    if trail.wants_crash_fixed and not (ran or tested or changes):
        return "reproduce"
    is_run_due = trail.has_acted or orders_run_first(trail.prompt)
    if trail.wants_run and is_run_due and not (ran or tested):
        return "unrun"
    if not changes and orders_new_program(trail.prompt, trail.files):
        return "unwritten"
    if trail.has_acted:
        return None
    if orders_file_operation(trail.prompt, trail.files):
        return "unmoved"
    return "unadded" if orders_new_definition(trail.prompt) else "unchanged"


def _tests_never_passed(trail: Trail) -> bool:
    runs = [result for call, result in trail.steps if call.name == "test"]
    return bool(runs) and all(run.is_error for run in runs)


def _removed_by_mistake(trail: Trail) -> bool:
    """Whether, on its way to mending the tests, it took away a definition of which the task says nothing."""
    removed = removed_names(trail.changes[-1], trail)
    was_asked = trail.is_renaming or any(is_named_in_task(name, trail) for name in removed)
    return _tests_never_passed(trail) and not was_asked


def _may_need_write(trail: Trail) -> bool:
    """A whole file that the model writes out often loses lines, so that is for new files, or when edits have failed."""
    if not trail.known or trail.has_just_failed or not trail.wants_change:
        return True
    return bool(new_file_names(trail.prompt, trail.files) or re.search(_MAY_MEAN_A_NEW_FILE, trail.prompt))


def _edits_did_not_help(trail: Trail) -> bool:
    """Whether its last try was an edit of a file so short that it might as well write the whole of it anew."""
    tries = [step.call for step in trail.steps if step.call.name in _EDITING_TOOLS]
    if not tries or tries[-1].name != "edit":
        return False
    return len(trail.text_of(trail.file_of(tries[-1]))) <= _SHORT_FILE_CHARS


def _may_insist(trail: Trail) -> bool:
    """A model that was refused a call, or has tried for long enough, must be free to say so."""
    attempts = [step for step in trail.steps if step.call.name != "read"]
    return len(attempts) < _PATIENCE and not any(step.result.refused for step in attempts)


def _fruitless_tools(trail: Trail) -> set[str]:
    """The tools that could tell it nothing new, or that it has begun to call in circles, until a file changes."""
    fruitless = set()
    earlier = []
    for call, result in trail.since_last_change:
        outcome = (call.name, call.arguments, result.text)
        if outcome in earlier or call.name == "test":
            fruitless.add(call.name)
        earlier.append(outcome)
    if trail.known.issuperset(trail.files) and not trail.seen_in_part:
        fruitless.add("grep")
    if not has_tests(trail.files):
        fruitless.add("test")
    return fruitless
