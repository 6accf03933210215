"""`luxe loop report`: what needs attention, a table of the phases, the branch, and then each phase in full."""

from collections.abc import Iterator
from pathlib import Path

from attrs import asdict, frozen

from luxe_core import App, GitError, Json, dollars, duration, git, one_line, plural
from luxe_core import markdown_code as code
from luxe_core import markdown_text as inline

from ..copies import Copies
from ..phrasing import titled
from ..places.repository import Repository
from ..records.lost_work import missing_work
from ..records.state import Progress, State
from ..rulings.record import Check
from .markdown import fenced, table
from .status import Status, current_status
from .wording import phases_named, sentence, spend_lines, total_cost

_MOST_FILES, _MOST_TESTS = 40, 10
_RESULTS = {
    "pass": "passed",
    "fail": "failed",
    "error": "could not run",
    "skip": "had nothing to check",
    "approve": "approved",
    "fix": "refused",
    "none": "gave no verdict",
}


@frozen
class Report:
    status: Status
    diffstat: str  # of the run's branch. It is empty if there is none, or nothing on it.
    uncommitted: list[str]  # the accepted phases that the branch lacks, as after a start without --commit
    worktrees: dict[str, Path]  # where each open phase has its work, if that is not in the checkout
    rewritten: set[str]  # the phases' commits that the branch no longer has, as after a squash

    def as_json(self) -> Json:
        state = self.status.state
        return {
            **self.status.as_json(),
            "title": state.title,
            "base": state.base or None,
            "diffstat": self.diffstat,
            "phases": [_phase_as_json(phase, self.rewritten) for phase in state.phases],
        }

    def as_markdown(self) -> str:
        heading = titled("# Loop report", inline(self.status.state.title))
        return "\n".join([heading, "", *self.overview(), *self.details(), *self.ending()])

    def overview(self) -> Iterator[str]:
        state = self.status.state
        yield f"{_totals(state)}\n"
        yield from self.attention()
        if state.phases:
            header = ("Phase", "Outcome", "Evidence", "Files", "Commit", "Time")
            rows = [_row(state, phase, self.rewritten) for phase in state.phases]
            yield from ("## Phases\n", *table(header, rows), "")
        yield from self.branch()

    def attention(self) -> Iterator[str]:
        state = self.status.state
        if attention := list(self._attention()):
            yield from ("## Needs attention\n", *attention, "")
        elif any(phase.status == "accepted" for phase in state.phases):
            yield "Nothing needs attention.\n"

    def branch(self) -> Iterator[str]:
        state = self.status.state
        if state.branch:
            origin = f", from {code(state.base_branch)}" if state.base_branch else ""
            yield f"## Branch\n\n{code(state.branch)}{origin}.\n"
            if self.diffstat:
                yield from (*fenced(self.diffstat), "")
            elif self.status.has_lost_its_branch:
                yield "It no longer exists.\n"
            else:
                yield "It has no changes from this plan yet.\n"

    def _attention(self) -> Iterator[str]:
        status, state = self.status, self.status.state
        is_cut_short = state.runs and state.open_phases and not status.running
        has_said_why = any(phase.status == "parked" for phase in state.phases) and "parked" in status.stopped
        if is_cut_short and not has_said_why:
            yield f"- **The plan is not finished:** {inline(sentence(status.stopped))}"
        if self.uncommitted:
            lacking = inline(phases_named(self.uncommitted))
            yield f"- **The branch lacks {lacking}.** That work is in your checkout, and is not committed."
        for phase in state.phases:
            yield from _attention_lines(state, phase)

    def details(self) -> Iterator[str]:
        for phase in self.status.state.phases:
            yield from self.details_of(phase)

    def details_of(self, phase: Progress) -> Iterator[str]:
        if phase.turns or phase.files or phase.record.checks:
            yield from _phase_lines(self.status.state, phase)

    def ending(self) -> Iterator[str]:
        status = self.status
        yield "## Still running\n" if status.running else f"## Why it stopped\n\n{inline(status.stopped)}\n"
        for name, folder in self.worktrees.items():
            yield f"The unfinished work of phase {inline(name)} is in {code(str(folder))}.\n"
        yield f"Next:\n\n```sh\n{status.next}\n```"


async def current_report(app: App) -> Report:
    return await report_on(app, await current_status(app))


async def report_on(app: App, status: Status) -> Report:
    state = status.state
    diffstat, uncommitted = await _diffstat(app, state), await _uncommitted(app, state)
    return Report(status, diffstat, uncommitted, _worktrees(app, state), await _rewritten(app, state))


async def _rewritten(app: App, state: State) -> set[str]:
    commits, repository = [phase.commit for phase in state.phases if phase.commit], Repository(app.workspace)
    if not commits or not repository.exists:
        return set()
    tip = await repository.tip(state.branch)
    return await repository.lacking(commits, *([tip] if tip else ["--branches", "--remotes"]))


async def _uncommitted(app: App, state: State) -> list[str]:
    phases = [phase for phase in state.phases if phase.status == "accepted" and not phase.commit]
    repository = Repository(app.workspace)
    if not phases or not state.branch or state.own_branch or not (tip := await repository.tip(state.branch)):
        return []
    ids = await repository.content_ids(tip)
    missing = missing_work(state, lambda path: ids.get(path, ""))  # a person may have committed it since
    return [phase.name for phase in phases if phase.number in missing]


def _worktrees(app: App, state: State) -> dict[str, Path]:
    at_work = {phase.name: phase.attempt.worktree for phase in state.open_phases if phase.attempt and phase.files}
    folders = {phase: app.shared(Copies).folder(name) for phase, name in at_work.items() if name}
    return {phase: folder for phase, folder in folders.items() if folder.exists()}


async def _diffstat(app: App, state: State) -> str:
    if not state.branch:
        return ""
    try:
        base = state.base or (await git(app.workspace, "hash-object", "-t", "tree", "--stdin")).decode().strip()
        ends = (await _moved_base(app, state) or base, f"refs/heads/{state.branch}")
        stat = await git(app.workspace, "diff", "--stat=100", f"--stat-count={_MOST_FILES}", *ends, "--")
    except GitError:  # the branch has been deleted, or has no commit yet
        return ""
    return stat.decode(errors="replace").rstrip()


async def _moved_base(app: App, state: State) -> str:
    """Where the branch now leaves the one that it began on, if a person has rebased it or merged that in."""
    repository = Repository(app.workspace)
    if not state.base_branch or not (origin := await repository.tip(state.base_branch)):
        return ""
    tip = await repository.tip(state.branch)
    fork = await repository.ask("merge-base", origin, tip, ok=(0, 1)) if tip else ""
    return fork if fork not in ("", tip) and await repository.contains(fork, state.base) else ""


def _totals(state: State) -> str:
    phases = state.phases
    if not phases:
        return "There is no plan yet."
    totals = [f"{sum(phase.done for phase in phases)} of {plural(len(phases), 'phase')} done"]
    if any(phase.status == "accepted" for phase in phases):
        totals.append(f"{sum(phase.verified for phase in phases)} verified")
    totals.append(duration(state.seconds))
    if cost := total_cost(spend for phase in phases for spend in phase.spend.values()):
        totals.append(dollars(cost))
    return f"{', '.join(totals)}."


def _attention_lines(state: State, phase: Progress) -> Iterator[str]:
    name = f"Phase {inline(phase.name)}"
    if phase.status == "parked":
        held_up = [other.name for other in state.open_phases if phase.number in state.waits_for(other)]
        waiting = f" It holds up {inline(phases_named(held_up))}." if held_up else ""
        yield from _bullet(f"{name} is parked", phase.reason, waiting)
    for remark in phase.attention:
        if phase.status != "parked" or phase.reason not in remark:
            yield from _bullet(name, remark)


def _bullet(name: str, text: str, ending: str = "") -> Iterator[str]:
    """The lines after the first are often a diff or a command's output, so they keep their form."""
    first, _, rest = text.strip().partition("\n")
    yield f"- **{name}:** {inline(sentence(first))}{ending}"
    if rest:
        yield from fenced(rest, indent="  ")


def _outcome(state: State, phase: Progress) -> str:
    match phase.status:
        case "accepted":
            return "verified" if phase.verified else "accepted, unverified"
        case "skipped":
            return "skipped: the plan marks it as done" if phase.ticked else "accepted by hand, unverified"
        case "working":
            return "open"
        case "parked":
            return "parked"
    if parked := state.parked_before(phase):
        return f"waiting for {inline(phases_named(parked))}"
    return "open" if phase.turns else "not started"


def evidence(phase: Progress, *, brief: bool = False) -> str:
    """In a few words, why an accepted phase can be believed, or how little is known."""
    if phase.status != "accepted":
        return ""
    record = phase.record
    results = {check.result for check in record.checks if check.claim and check.claim == record.claims}
    reasons = []
    if record.proof:
        tests = plural(len(record.proof), "test")
        reasons.append(f"{tests} red → green" if brief else f"{tests} would fail without the work")
    if "approve" in results:
        reasons.append("reviewer approved" if brief else "the reviewer approved")
    if reasons:
        return "; ".join(reasons)
    if phase.verified:  # carried over from version 1 of the state, which asked for no more
        return "gates only, earlier Luxe" if brief else "the gates passed, which was all that an earlier Luxe asked"
    if "pass" in results:
        return "gates only, no test" if brief else "the gates passed, but no test shows the work"
    return "the agent's word" if brief else "taken on the agent's word"


def _row(state: State, phase: Progress, rewritten: set[str]) -> list[str]:
    commit = "rewritten" if phase.commit in rewritten else phase.commit[:7]
    return [
        inline(titled(phase.name, one_line(phase.title, 60))),
        _outcome(state, phase),
        evidence(phase),
        str(len(phase.files) or ""),
        commit if phase.done else "",
        duration(phase.seconds) if phase.turns else "",
    ]


def _phase_lines(state: State, phase: Progress) -> Iterator[str]:
    yield f"## {inline(phase.heading)} — {_outcome(state, phase)}\n"
    if phase.summary:
        yield f"The agent's summary: {inline(phase.summary)}\n"
    record = phase.record
    shown_with_checks = {note for check in record.checks for note in check.notes}
    files = [f"- {code(path)} ({change})" for path, change in phase.files.items()]
    effort = [f"{plural(phase.turns, 'turn')} in {duration(phase.seconds)}", *spend_lines(phase.spend)]
    sections = {
        "Files changed": _first(files, _MOST_FILES),
        "Left out of the commit": _first([f"- {code(path)}" for path in phase.left_out], _MOST_FILES),
        "Tests that fail without the work": _first([f"- {code(test)}" for test in record.proof], _MOST_TESTS),
        "Notes": [f"- {inline(note)}" for note in record.notes if note not in shown_with_checks],
        "Checks, findings and test changes": [line for check in record.checks for line in _check_lines(check)],
        "Answered by default": [f"- {inline(line)}" for line in phase.defaults],
        "Time and cost": [f"- {inline(line)}" for line in effort] if phase.turns else [],
    }
    for title, lines in sections.items():
        if lines:
            yield from (f"### {title}\n", *lines, "")


def _first(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[:most], f"- and {len(items) - most:,} more"]


def check_result(check: Check) -> str:
    if check.as_before:
        return f"{check.name} failed only in what was red before"
    return f"{check.name} {_RESULTS.get(check.result, check.result)}"


def _check_lines(check: Check) -> Iterator[str]:
    occasion = f"Claim {check.claim}" if check.claim else "Baseline"
    if not check.claim and check.result == "skip":
        return
    yield f"- {occasion}{', once merged' if check.merged else ''}: {inline(check_result(check))}"
    if check.as_before:  # the baseline has the failures, so their counts are enough
        yield from (f"  - {inline(finding.splitlines()[0])}" for finding in check.findings if finding)
    elif check.findings:
        yield from fenced("\n".join(check.findings), indent="  ")
    for note in check.notes:
        yield from fenced(note, indent="  ") if "\n" in note else [f"  - {inline(note)}"]


def _phase_as_json(phase: Progress, rewritten: set[str]) -> Json:
    is_unexplained = phase.status == "parked" and not any(phase.reason in remark for remark in phase.attention)
    why_it_is_parked = [f"It is parked: {phase.reason}"] if is_unexplained else []
    return {
        "number": phase.number,
        "label": phase.name,
        "title": phase.title,
        "after": phase.after,
        "status": phase.status,
        "verified": phase.verified,
        "attention": [*why_it_is_parked, *phase.attention],
        "reason": phase.reason or None,
        "summary": phase.summary,
        "files": phase.files,
        "left_out": phase.left_out,
        "proof": phase.record.proof,
        "left_red": phase.record.left_red,
        "notes": phase.record.notes,
        "checks": [asdict(check) for check in phase.record.checks],
        "open_findings": phase.record.findings,
        "answered_by_default": phase.defaults,
        "commit": phase.commit if phase.commit and phase.commit not in rewritten else None,
        "sessions": phase.sessions,
        "turns": phase.turns,
        "seconds": round(phase.seconds, 1),
        "cost": total_cost(phase.spend.values()),
        "spend": {model: asdict(spend) for model, spend in phase.spend.items()},
    }
