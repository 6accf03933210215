"""One phase's checker: it takes the baseline, and rules on each claim."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from attrs import evolve

from luxe_core import ConfigError, Session, clip, one_line, prompt_text, some_of
from luxe_core.checks import Changes, Gate, GateResult, GateRun, Phase, Review, ReviewRequest, Reviews, WorkingCopies
from luxe_core.runners import Selection

from .. import GateSettings
from ..checkpoints import DatedSnapshot
from ..fixtures import is_snapshot
from ..phrasing import paragraphs
from .baselines import Baseline, load_baseline
from .choosing import Checks
from .gates import Gates
from .reading import (
    Reading,
    failed_checks,
    fails_as_before,
    named_in,
    passing_on_no_tests,
    undone_by_merge,
    without_parameters,
)
from .record import MOST_FINDINGS, NAMED_TESTS, Check, Record, Ruling, Step, Surroundings, about_red_tests, trimmed
from .shadowing import shadowed_tests
from .trials import Trials

_MOST_REFUSALS = 3
_BACKGROUND_CHARACTERS = 6000
_NO_CHANGE = "The phase changed no file."


class GateError(Exception):
    """A gate could not run, so the claim can be neither accepted nor refused."""


class Checker:
    """Judges one phase, in its session's workspace, and keeps what it learns in the phase's record."""

    def __init__(
        self, checks: Checks, session: Session, phase: Phase, record: Record, surroundings: Surroundings
    ) -> None:
        self._checks, self._session, self._phase = checks, session, phase
        self._record, self._surroundings = record, surroundings
        self._gates = Gates(checks, session, surroundings)
        self._report = surroundings.report
        self._name = f"phase {phase.label or phase.number}"
        self._baseline = Baseline()
        self._changes = Changes(self._gates.snapshots, "", "", ())  # of the latest claim
        self._results: dict[str, GateResult] = {}  # of the latest claim
        self._merged_results: dict[str, GateResult] = {}
        self.passing_tests: set[str] = set()  # in the latest run of the gates
        self.red_tests: set[str] = set()  # in that run

    # Before the work

    async def take_baseline(self, start: str | None = None) -> list[str]:
        """Run the gates on the files as they are, or see that the stored baseline is one of the snapshot `start`.

        Returns the problems that would end a run early.
        """
        gates, path = self._gates, self._surroundings.baseline_file
        # After a merge the files are new, but the environment is still one that the agent has had its hands on.
        surveys = {name: result for name, result in self._baseline.results.items() if not result.evidence}
        stored = load_baseline(path) if start else Baseline(results=surveys)
        now = (await gates.look()).tree
        tree = start or now
        is_of_start = bool(stored.tree) and not (await gates.changes(stored.tree, tree)).files
        has_same_commands = stored.commands in ("", self._checks.commands_digest)
        in_place = not (await gates.changes(tree, now)).files
        results: dict[str, GateResult] = {}
        async with gates.in_a_row():
            for gate in (gate for gate in self._checks.gates if gate.baseline):
                same_check = is_of_start and stored.described.get(gate.name) == self._checks.described[gate.name]
                if gate.name in stored.results and ((same_check and has_same_commands) or gate.reads_evidence):
                    results[gate.name] = stored.results[gate.name]
                    continue
                run = GateRun(self._session, self._phase, await gates.changes(tree, tree), dict(results))
                is_news = (gate.name, tree) not in self._checks.recent
                results[gate.name] = await self._baseline_of(gate, run, in_place=in_place)
                self._note_baseline(gate, results[gate.name], is_news=is_news)
        left = await gates.changes(now, (await gates.latest_snapshot()).tree)
        litter = sorted({*stored.litter, *(file.path for file in left.files)})
        self._baseline = Baseline(
            start or left.after, results, dict(self._checks.described), litter, self._checks.commands_digest
        )
        self._baseline.save(path)
        self._note_failed_checks(results)
        return [
            f"{run.title} timed out before any work, so no phase could pass. If it is only slow, raise "
            "gate.timeout_secs, or narrow it. If it hangs, as in a watch mode, make it end by itself."
            for result in results.values()
            for run in result.evidence
            if run.timed_out
        ]

    async def latest_snapshot(self) -> DatedSnapshot:
        """The files as the baseline has just left them."""
        return await self._gates.latest_snapshot()

    @property
    def litter(self) -> Sequence[str]:
        """The files that the gates wrote before any work, and so are likely to write each time."""
        return self._baseline.litter

    async def _baseline_of(self, gate: Gate, run: GateRun, *, in_place: bool) -> GateResult:
        assert gate.baseline
        if not gate.reads_evidence and (gate.name, run.changes.after) not in self._checks.recent:
            self._report(Step(f"taking the baseline of the {gate.name} gate"))
        if in_place or gate.baseline is not gate.check:
            return await self._gates.run(gate, gate.baseline, run)
        if not (copies := self._session.app.service(WorkingCopies)):
            raise ConfigError(f"The {gate.name} gate needs a new baseline, and no plugin can make a working copy.")
        async with copies.replay(run.changes.after) as copy:
            return await self._gates.replay(gate, run, copy, Selection())

    def _note_baseline(self, gate: Gate, result: GateResult, *, is_news: bool) -> None:
        record, name = self._record, gate.name
        status = "skip" if gate.reads_evidence and result.status == "pass" else result.status  # nothing to judge yet
        record.checks = [check for check in record.checks if check.claim or check.name != name]
        record.add_check(Check(0, name, status, trimmed(result.findings), trimmed(result.notes)))
        if any(check.claim and check.name == name for check in record.checks):
            record.findings = list(record.objections)  # the gate's own were of a check that has changed since
        if is_news and result.status in ("fail", "error"):
            trouble = "already fails" if result.status == "fail" else "could not run"
            self._report(Step(f"baseline: the {name} gate {trouble}, before any work", result.findings))

    def _note_failed_checks(self, results: dict[str, GateResult]) -> None:
        self._record.failed_checks = list(dict.fromkeys([*self._record.failed_checks, *failed_checks(results)]))

    def briefing(self) -> str:
        """What the agent should know of the checks as it takes up the phase."""
        reading, known = self._read_baseline(), self._session.settings(GateSettings).known_failures
        red = [text for result in self._baseline.results.values() for text in trimmed(result.findings)]
        excused = ""
        if reading.still_red and not reading.unexcused_red(known, ()):
            red = reading.failures
            excused = prompt_text(__package__, "known_red", tests=some_of(known, NAMED_TESTS))
        return paragraphs(
            _section(prompt_text(__package__, "already_red"), red),
            excused,
            _section("Findings that are still open:", self._record.findings),
        )

    def warnings(self) -> Iterator[str]:
        """What a person should expect of a night that begins on this baseline."""
        reading, known = self._read_baseline(), self._session.settings(GateSettings).known_failures
        if red := reading.unexcused_red(known, self._surroundings.carried_red):
            yield (
                f"Red already: {some_of(red, NAMED_TESTS)}. The agent must fix each or say why not, and one that "
                "stays red needs your attention in the morning. To let one be, list it in gate.known_failures."
            )
        for result in self._baseline.results.values():
            for title in passing_on_no_tests(result):
                yield f"{title} passes, but runs no tests. Until it finds some, every phase has a doubt."
            for run in result.evidence:
                if run.status == "fail" and not run.timed_out and not run.fails_as_before(run):
                    yield f"{run.title} fails already. No phase is accepted until it passes, so the first must mend it."

    def _read_baseline(self) -> Reading:
        reading = Reading()
        for name, result in self._baseline.results.items():
            reading.add(name, result, {run.title: run for run in result.evidence})
        return reading

    # A claim

    async def rule(self, start: str, tree: str, account: str, by_a_person: Collection[str] = ()) -> Ruling:
        """Judge the work from the snapshot `start` to `tree`. `account` is what the agent says of it.

        The files `by_a_person` are checked with the rest, but do not show that the agent has done anything.
        """
        record = self._record
        record.claims += 1
        record.verified, record.attention = False, []
        try:
            reading = await self._run_gates(await self._gates.changes(start, tree))
            if not reading.failures and (edited := await self._with_edits_made_meanwhile(self._changes)):
                reading = await self._run_gates(edited)  # once more is enough for a gate that formats the code
        except GateError as error:
            return Ruling("error", str(error))
        known = self._session.settings(GateSettings).known_failures
        red = reading.unexcused_red(known, self._surroundings.carried_red)
        record.told_red = sorted({*record.told_red, *named_in(account, reading.still_red)})  # it has had its say
        idle = self._changed_nothing(by_a_person)
        if ruling := self._send_back(reading, red, idle=idle):
            return ruling
        if idle and self._checks.reviews_all:
            return Ruling("parked", f"the reviewer has nothing to read: {self._name} changed no file")
        doubts = [*reading.doubts, _NO_CHANGE] if idle else reading.doubts
        return await self._settle(reading, doubts, red, account)

    def _changed_nothing(self, by_a_person: Collection[str]) -> bool:
        """With no check set up, the agent's word is taken even for that."""
        has_checks = bool(self._checks.gates) or self._checks.reviews_all
        return has_checks and {file.path for file in self._changes.files} <= {*self._baseline.litter, *by_a_person}

    async def _settle(self, reading: Reading, doubts: list[str], red: list[str], account: str) -> Ruling:
        """The agent has had its say. Ask the reviewer if there is cause, then accept, refuse or park."""
        reviews, open_points = self._checks.reviews, [*reading.disputable, *doubts, *about_red_tests(red)]
        review = Review("none")
        asks_about_red = self._must_ask_about(red, reading)
        if reviews and (self._checks.reviews_all or reading.disputable or doubts or asks_about_red):
            review = await self._review(reviews, reading, open_points, account)
        if review.verdict == "fix":
            return self._refuse(review)
        if review.verdict == "approve":
            return self._accept(reading, doubts, red, approved=True)
        said = "; ".join(review.findings)
        is_needed = self._checks.reviews_all or bool(reading.disputable)
        if review.unavailable == "no_access":  # every other phase would meet it too
            return Ruling("error", f"{self._name} could not be reviewed: {said}", awaits_review=True)
        if review.unavailable and is_needed:
            return Ruling("parked", f"the reviewer's provider failed: {said}", awaits_review=True)
        if self._checks.reviews_all:
            return Ruling("parked", f"the reviewer gave no verdict: {said}")
        if reading.disputable:
            self._record.findings, self._record.attention = reading.disputable, trimmed(reading.disputable)
            why = "the reviewer gave no verdict on it" if reviews else "there is no reviewer to rule on it"
            return Ruling("parked", f"a finding still stands, and {why}: {one_line(reading.disputable[0], 400)}")
        return self._accept(reading, doubts, red, approved=False)

    def _must_ask_about(self, red: list[str], reading: Reading) -> bool:
        """Phases that run side by side meet the same red tests. The first asks, as it would if they ran in turn.

        So does one whose text or changes concern such a test. Either way the test stays in the report.
        """
        number, text = self._phase.number, self._phase.text
        askers = {self._checks.red_asked_by.setdefault(test, number) for test in without_parameters(red)}
        tests = [test for test in reading.still_red if test.id in red]
        changed = {file.path for file in self._changes.files}
        has_its_file = any(test.file in changed or PurePosixPath(test.file).name in text for test in tests if test.file)
        return number in askers or has_its_file or bool(named_in(text, tests))

    def trials(self) -> Trials:
        """For running the latest claim's commands on other files."""
        run = GateRun(self._session, self._phase, self._changes, self._results, self._baseline.results)
        copies, rerun = self._session.app.service(WorkingCopies), self._gates.rerunner(run, self._results)
        claimed = [each for result in self._results.values() for each in result.evidence]
        return Trials(copies, rerun, self._changes.after, claimed)

    async def check_merged(self, tree: str) -> Ruling:
        """Run the gates that gather evidence on the phase's work merged with other phases'."""
        changes = evolve(self._changes, before=self._changes.before or tree, after=tree)
        try:
            reading = await self._run_gates(changes, evidence_only=True)
        except GateError as error:
            return Ruling("error", str(error))
        failures = reading.failures or undone_by_merge(self._results, self._merged_results, self._record.proof)
        if not failures:
            return Ruling("accepted", tree=tree)
        self._record.findings = failures
        self._report(Step(f"{self._name} fails once merged — back to the agent", tuple(failures)))
        return Ruling("back", _section(prompt_text(__package__, "fails_merged"), failures))

    async def _run_gates(self, changes: Changes, *, evidence_only: bool = False) -> Reading:
        record, reading, results = self._record, Reading(), dict[str, GateResult]()
        async with self._gates.in_a_row():
            for gate in self._checks.gates:
                if gate.reads_evidence and (reading.failures or evidence_only):
                    break
                run = GateRun(self._session, self._phase, changes, dict(results), self._baseline.results)
                if gate.reads_evidence:
                    run = evolve(
                        run, rerun=self._gates.rerunner(run, results), failed_checks=tuple(record.failed_checks)
                    )
                results[gate.name] = result = await self._gates.run(gate, gate.check, run)
                notes = trimmed([*result.doubts, *result.notes])
                check = Check(record.claims, gate.name, result.status, trimmed(result.findings), notes, evidence_only)
                record.add_check(check)
                if result.status == "error":
                    record.findings = trimmed(result.findings)
                    raise GateError(f"the {gate.name} gate could not run: {'; '.join(record.findings)}")
                reading.add(gate.name, result, run.baseline_evidence)
                check.as_before = fails_as_before(result, run.baseline_evidence)
        self._note_failed_checks(results)
        outcomes = [test for result in results.values() for each in result.evidence for test in each.outcomes]
        if not reading.failures and not reading.disputable:
            reading.failures += trimmed(await shadowed_tests(changes, outcomes))
        self.red_tests = {test.id for test in outcomes if test.status == "failed"}  # two commands may run one test
        self.passing_tests = {test.id for test in outcomes if test.status == "passed"} - self.red_tests
        if evidence_only:
            self._merged_results = results
        else:
            self._changes, self._results = changes, results
        return reading

    async def _with_edits_made_meanwhile(self, changes: Changes) -> Changes | None:
        """A gate, or a job that the agent left running, may edit files as the gates run.

        New files are only litter, but for those that a snapshot test has written on its first run.
        """
        since = await self._gates.changes(changes.after, await changes.snapshots.take())
        touched = (file.path for file in since.files if file.status != "added" or is_snapshot(file.path))
        edited = [path for path in touched if path not in self._baseline.litter]
        if not edited:
            return None
        after = await changes.snapshots.graft(changes.after, since.after, edited)
        return await self._gates.changes(changes.before, after)

    def _send_back(self, reading: Reading, red: list[str], *, idle: bool) -> Ruling | None:
        """A failure always goes back to the agent. Anything else does once, so that it can mend it or answer."""
        record, findings = self._record, [*reading.failures, *reading.disputable]
        is_new = bool(reading.failures) or not set(reading.disputable) <= set(record.disputable)
        record.disputable = list(dict.fromkeys([*record.disputable, *reading.disputable]))
        advice = [prompt_text(__package__, "disputable")] if reading.disputable else []
        if reading.red_among_failures:
            tests = some_of(reading.red_among_failures, NAMED_TESTS)
            advice.append(prompt_text(__package__, "red_among_failures", tests=tests))
        if not without_parameters(red) <= without_parameters(record.told_red):
            is_new, record.told_red = True, sorted({*record.told_red, *red})
            findings += reading.red_details
            advice.append(prompt_text(__package__, "still_red"))
        if idle and not record.told_no_change:
            is_new, record.told_no_change = True, True
            findings.append(_NO_CHANGE)
            advice.append(prompt_text(__package__, "no_change"))
        if not is_new:
            return None
        gates = " and ".join(reading.failed_gates)
        noun = "gates" if len(reading.failed_gates) > 1 else "gate"
        what = "changed no file" if idle else "hides a test"
        if gates:
            what = f"failed the {gates} {noun}"
        self._report(Step(f"{self._name} {what} — back to the agent", tuple(findings)))
        return self._back(findings, advice)

    def _back(self, findings: list[str], advice: Sequence[str]) -> Ruling:
        self._record.findings = findings
        lead = prompt_text(__package__, "not_accepted", phase=self._phase.label or self._phase.number)
        return Ruling("back", paragraphs(_section(lead, findings), *advice))

    async def _review(self, reviews: Reviews, reading: Reading, doubts: list[str], account: str) -> Review:
        record, changes, task = self._record, self._changes, self._phase.text
        if reading.disputable:
            lead = "a finding is disputed — "
        elif doubts:
            lead = "there is a doubt — "
        else:
            lead = "the acceptance commands passed — " if self._checks.gates else ""
        self._report(Step(f"{lead}asking the reviewer", tuple(trimmed(doubts))))
        if background := clip(self._surroundings.background(), _BACKGROUND_CHARACTERS):
            task += f"\n\nBackground, from the plan. Only the phase above is due:\n{background}"
        paths = [file.path for file in changes.files]
        request = ReviewRequest(
            self._session,
            task,
            await changes.snapshots.diff(changes.before, changes.after, paths) if paths else "",
            output=paragraphs(*(result.output for result in self._results.values())),
            disputed=tuple(trimmed(doubts)),
            earlier=tuple(record.objections),
            account=account,
            instructions=await self._instructions(reviews.instruction_files),
            red=tuple(text for result in self._baseline.results.values() for text in trimmed(result.findings)),
            notes=tuple(trimmed(reading.notes)),
        )
        review = await reviews.review(request)
        said = trimmed(review.findings)
        findings, notes = ([], said) if review.verdict == "approve" else (said, [])
        record.add_check(Check(record.claims, "reviewer", review.verdict, findings, notes))
        return review

    async def _instructions(self, names: Sequence[str]) -> str:
        """The project's rules from before the run, since the agent could have written itself an excuse."""
        if read := self._surroundings.read_at_run_start:
            files = await read(names)
        else:
            files = await self._gates.snapshots.read(self._changes.before, names)
        return next((files[name].decode("utf-8-sig", "replace") for name in names if name in files), "")

    def _refuse(self, review: Review) -> Ruling:
        record = self._record
        objections = trimmed(review.findings) or ["The reviewer refused the phase and gave no reason."]
        record.objections = list(dict.fromkeys(record.objections + objections))[-MOST_FINDINGS:]
        record.refusals += 1
        self._report(Step(f"the reviewer refused {self._name}", tuple(objections)))
        if record.refusals < _MOST_REFUSALS:
            return self._back(objections, [prompt_text(__package__, "refused")])
        record.refusals, record.findings = 0, objections
        return Ruling("parked", f"the reviewer refused {self._name} three times")

    def _accept(self, reading: Reading, doubts: list[str], red: list[str], *, approved: bool) -> Ruling:
        record, left_red = self._record, about_red_tests(red)
        record.raised_red = red
        cleared = [f"The reviewer approved: {doubt}" for doubt in [*reading.disputable, *doubts]] if approved else []
        record.attention = trimmed(left_red if approved else [*doubts, *left_red])
        record.left_red = list(dict.fromkeys(test.id for test in reading.still_red))
        if record.left_red and not left_red:
            cleared.append(f"Known to be red already, and still red: {some_of(record.left_red, NAMED_TESTS)}")
        record.notes, record.proof = trimmed([*cleared, *reading.notes]), trimmed(reading.proof)
        record.verified = not record.attention and record.shows_the_work
        record.findings = []
        return Ruling("accepted", tree=self._changes.after)


def _section(lead: str, items: Sequence[str]) -> str:
    return "\n".join([lead, *(f"- {item}" for item in items)]) if items else ""
