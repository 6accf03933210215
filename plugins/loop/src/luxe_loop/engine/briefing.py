"""What a phase's fresh session is told. The task comes last, since a small model obeys the last thing that it read."""

from collections.abc import Sequence

from luxe_core import one_line, prompt_text

from ..phrasing import paragraphs
from ..places.attention import name_files
from ..records.state import Progress
from .context import Run
from .journal import JOURNAL

_PHASES_DESCRIBED = 12
_SUMMARY_CHARS, _JOURNAL_CHARS = 240, 2500


def prompt(name: str, /, **values: object) -> str:
    return prompt_text(__package__, name, **values)


def _listed(name: str, items: Sequence[str]) -> str:
    return prompt(name, items="\n".join(f"- {item}" for item in items)) if items else ""


def instructions() -> str:
    """The same for every phase and every run, so that a provider's cache holds."""
    return prompt("instructions", journal=JOURNAL)


def assignment(run: Run, progress: Progress, checks: str, commit_subjects: Sequence[str]) -> str:
    """All that a session needs at its start, and again after compaction. `checks` is the checker's own part."""
    notes = run.journal.newest(_JOURNAL_CHARS)
    reviewer = ["a reviewer, who reads the diff and not this conversation"] if run.checks.reviews_all else []
    text = paragraphs(
        f"Loop run {run.state.runs}, at phase {progress.name}. {progress.title}".rstrip(),  # also the session's title
        prompt("background", text=run.plan.background) if run.plan.background else "",
        prompt("plan_file", file=run.state.plan_file) if _has_a_folder(run.state.plan_file) else "",
        _listed("earlier_phases", _earlier_phases(run)),
        prompt("journal", journal=JOURNAL, text=notes) if notes else "",
        _listed("checks", [*run.checks.gate_lines, *reviewer]),
        prompt("commit") if run.place.commits else "",
        _listed("commit_style", commit_subjects),
        prompt("side_by_side") if run.may_run_beside_others(progress) else "",
        _earlier_attempt(progress),
        checks,
        _listed("messages", run.state.messages_for(progress)),
        prompt("task", phase=progress.name, text=run.plan.phase(progress.number).text),
    )
    return run.app.mask(text)


def _has_a_folder(plan_file: str) -> bool:
    return "/" in plan_file and not plan_file.startswith("/")  # the agent cannot read one outside the project


def _earlier_phases(run: Run) -> list[str]:
    done = sorted((phase for phase in run.state.phases if phase.done), key=lambda phase: phase.accepted_at)
    older, newest = done[:-_PHASES_DESCRIBED], done[-_PHASES_DESCRIBED:]
    lines = [one_line("; ".join(f"{one.name}: {one.title}" for one in older), 1000)] if older else []
    for phase in newest:
        files = f" (files: {name_files(phase.files)})" if phase.files else ""
        account = " — ".join(filter(None, [phase.title, one_line(phase.summary, _SUMMARY_CHARS)]))
        lines.append(f"{phase.name}: {account}{files}")
    return lines


def _earlier_attempt(progress: Progress) -> str:
    conflicts = progress.attempt.conflicts if progress.attempt else []
    return paragraphs(
        prompt("last_attempt", reason=progress.reason) if progress.reason else "",
        prompt("work_in_place", files=name_files(progress.files)) if progress.files else "",
        conflict(conflicts) if conflicts else "",
    )


def conflict(files: Sequence[str]) -> str:
    return prompt("conflict", files="\n".join(f"- {path}" for path in files))
