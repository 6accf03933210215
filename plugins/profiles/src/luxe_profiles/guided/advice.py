"""What the model is told to do next, and which tools it may not choose now."""

import os
import re
from typing import NamedTuple

from luxe_core import one_line, prompt_text

from .names import all_removed_names, files_left_behind, missing_names, names_in
from .needs import file_names_in, wants_tests_changed
from .suite import has_tests, is_test_file
from .trail import Trail

_PLACE = r'(?<![\w./-])([\w./-]+)(?::|", line )(\d+)'
_PATIENCE = 10  # after this many steps other than reads, the model may give up


class Advice(NamedTuple):
    """What holds for the next request alone."""

    note: str
    withheld: frozenset[str]  # the tools that are left out of the choices
    spares_tests: bool  # it may not change a test file, since it would bend a red test to fit its code
    finished_files: frozenset[str]  # those that it has written out whole, with no fault found since
    must_plan: bool  # it first says what must change, which helps it find a cause, but embroiders a plain order


def advise(trail: Trail, ending: str) -> Advice:
    """The advice for the next request. `ending` is the tool that the model calls when it is done."""
    left_to_do = _unfinished(trail)
    situation = left_to_do or _stage(trail)
    is_cause_unknown = trail.need == "fix" or trail.has_just_failed or left_to_do in ("failing", "crashing")
    must_plan = is_cause_unknown and left_to_do not in (None, "reproduce", "unrun", "missing", "dangling")
    written = frozenset(trail.file_of(call) for call, _ in trail.changes if call.name == "write")
    return Advice(
        note=_note(trail, situation, ending, must_plan),
        withheld=frozenset(_withheld_tools(trail, situation, ending, is_unfinished=left_to_do is not None)),
        spares_tests=_tests_never_passed(trail) and situation != "dangling" and not wants_tests_changed(trail.prompt),
        finished_files=frozenset() if left_to_do or trail.has_just_failed else written,
        must_plan=must_plan,
    )


def _note(trail: Trail, situation: str, ending: str, must_plan: bool) -> str:
    """What the model is told. `situation` is the name of a prompt."""
    files, missing = one_line(", ".join(files_left_behind(trail))), ", ".join(missing_names(trail))
    lines = [
        f"The task: {trail.task}",
        prompt_text(__package__, situation, ending=ending, files=files, missing=missing),
    ]
    if must_plan:
        lines += [*_place_of_error(trail), prompt_text(__package__, "plan")]
    return "\n".join(lines)


def _withheld_tools(trail: Trail, situation: str, ending: str, *, is_unfinished: bool) -> set[str]:
    withheld = _fruitless_tools(trail)
    editing = {"append", *trail.tools_of_kind("edit")}
    is_out_of_ways = "bash" in withheld and situation in ("reproduce", "unrun", "unmoved")  # only a command would do
    if is_unfinished and _may_insist(trail) and not is_out_of_ways:
        withheld |= {ending, *trail.endings}
        if situation in ("reproduce", "unrun"):
            withheld |= editing
        elif situation == "unmoved":
            withheld |= {"write", "append"}  # it would type the file out again
        elif situation == "unchanged" and "write" not in withheld and _wants_only_new_files(trail):
            withheld |= {"edit", "append"}  # it would pick a file that it has just read
    if situation == "mended" or (situation == "unmoved" and is_out_of_ways):  # any further change would be a stray one
        withheld |= editing | trail.tools_of_kind("execute")
    return withheld


def shortfall(trail: Trail) -> str:
    """What the user is told under the model's last words, which may claim work that it has not done."""
    tested = trail.last("test")
    if trail.wants_change and not trail.has_acted:
        return "Luxe saw no change to any file in this turn."
    if trail.broken_file:
        return f"Luxe found a syntax error in {one_line(trail.broken_file)}."
    if trail.wants_change and tested and tested.result.is_error and not tested.result.refused:
        return "The tests failed when they last ran."
    return ""


def _unfinished(trail: Trail) -> str | None:
    """The name of the prompt that says what is plainly left to do, if anything is."""
    tested, ran = trail.last("test"), trail.last("bash")
    if trail.broken_file:
        return "broken"
    if files_left_behind(trail) and not _removed_by_mistake(trail):
        return "dangling"
    if not trail.wants_change:
        return "unrun" if trail.need == "run" and not (ran or tested) else None
    if tested and tested.result.is_error:
        if not _tests_never_passed(trail):
            return "regressed"
        return "missing" if missing_names(trail) else "failing"
    if trail.wants_crash_fixed and ran and ran.result.is_error:
        return "crashing"
    if trail.wants_crash_fixed and not (ran or tested or trail.changes):
        return "reproduce"
    if trail.has_acted:
        return None
    return "unmoved" if trail.need in ("move", "delete") else "unchanged"


def _stage(trail: Trail) -> str:
    """The name of the prompt for when nothing is plainly left to do."""
    if not (trail.wants_change and trail.has_acted):
        return "open"
    failed = [call.arguments for call, result in trail.steps if trail.kind_of(call) == "execute" and result.is_error]
    now_passes = any(call.arguments in failed and not result.is_error for call, result in trail.since_last_change)
    return "mended" if now_passes and trail.need == "fix" else "changed"


def _place_of_error(trail: Trail) -> list[str]:
    """The line of code at which the last run failed, if its output says. The model cannot count lines."""
    runs = [result for call, result in trail.since_last_change if trail.kind_of(call) == "execute"]
    output = runs[-1].text if runs and runs[-1].is_error else ""
    for path, number in reversed(re.findall(_PLACE, output)):
        file = os.path.relpath(trail.root / path, trail.root)
        line = "".join(trail.text_of(file).split("\n")[int(number) - 1 : int(number)]).strip()
        if line and trail.has_seen(line) and not is_test_file(file):
            return [prompt_text(__package__, "place", file=file, line=line)]
    return []


def _wants_only_new_files(trail: Trail) -> bool:
    named = file_names_in(trail.prompt)
    return trail.need == "create" and bool(named) and named.isdisjoint(map(os.path.basename, trail.files))


def _tests_never_passed(trail: Trail) -> bool:
    runs = [result for call, result in trail.steps if call.name == "test"]
    return bool(runs) and all(run.is_error for run in runs)


def _removed_by_mistake(trail: Trail) -> bool:
    """Whether, on its way to mending the tests, it took away a definition of which the task says nothing."""
    return _tests_never_passed(trail) and all_removed_names(trail).isdisjoint(names_in(trail.prompt))


def _may_insist(trail: Trail) -> bool:
    """A model that was refused a call, or has tried for long enough, must be free to say so."""
    attempts = [step for step in trail.steps if trail.kind_of(step.call) != "read"]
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
    if "read" in fruitless:  # which is what becomes of a write to a file that it may only edit
        fruitless.add("write")
    if trail.known.issuperset(trail.files) and not trail.seen_in_part:
        fruitless |= trail.tools_of_kind("search")
    if not has_tests(trail.files):
        fruitless.add("test")
    return fruitless
