"""What a person sees of a fleet: step lines, the table and the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import click
from attrs import frozen

from luxe_core import App, Json, dollars, markdown_text, one_line, plural, printable

from .addresses import short_names
from .budget import OUT_OF_MONEY, Budget
from .records import Fleet, Row, Run, Status

_CUT_OFF = "It was cut off by a crash or a kill."
_NO_MODEL = "The fleet has stopped, since its model cannot be used. Mend that, and run it again."
# In the order in which a person wants them.
_WORDS: dict[Status, str] = {
    "failed": "failed",
    "attention": "needs attention",
    "working": "working",
    "stopped": "stopped",
    "waiting": "waiting",
    "accepted": "accepted, unverified",
    "verified": "verified",
}


def show(app: App, text: str) -> None:
    click.echo(printable(app.mask(text)))


def summary(counts: Mapping[Status, int]) -> str:
    """As in "20 repositories: 17 verified, 2 need attention, 1 failed"."""
    words: dict[Status, str] = {**_WORDS, "accepted": "accepted but unverified"}
    if counts.get("attention") != 1:
        words["attention"] = "need attention"
    parts = [f"{counts[status]:,} {word}" for status, word in reversed(words.items()) if counts.get(status)]
    return f"{plural(sum(counts.values()), 'repository', 'repositories')}: {', '.join(parts)}"


def exit_code(counts: Mapping[Status, int]) -> int:
    total = sum(counts.values())
    if counts.get("verified", 0) + counts.get("accepted", 0) == total:
        return 0
    failed, undone = counts.get("failed", 0), counts.get("waiting", 0) + counts.get("stopped", 0)
    return 1 if failed and failed + undone == total else 3


def _cost(rows: Iterable[Row]) -> float | None:
    """None if a price is unknown."""
    costs = [None if row.has_unpriced_requests else row.cost for row in rows]
    return None if None in costs else round(sum(filter(None, costs)), 6)


def _money(cost: float | None) -> str:
    return "unknown" if cost is None else dollars(cost)


def _phases(row: Row) -> str:
    return f"{row.phases_done}/{row.phase_count}" if row.phase_count else ""


def _remark(row: Row) -> str:
    return row.doing or "".join(row.reasons[:1])


class Steps:
    """Stores each row that it is called with, and prints a line if that is news."""

    def __init__(self, app: App, fleet: Fleet, addresses: Sequence[str], *, quiet: bool = False) -> None:
        self._app, self._fleet, self._quiet = app, fleet, quiet
        self._names = short_names(addresses)
        self._width = min(40, max(map(len, self._names.values())))
        self._doing: dict[str, str] = {}  # of those that are being worked on

    def __call__(self, row: Row) -> None:
        self._fleet.save_row(row)
        if row.status != "working":
            self._doing.pop(row.address, None)
            self._print(row, ": ".join(filter(None, [_WORDS[row.status], _remark(row)])))
        elif row.doing.startswith("phase") and self._doing.get(row.address) != row.doing:
            self._doing[row.address] = row.doing
            self._print(row, row.doing)

    def _print(self, row: Row, text: str) -> None:
        self.say(f"  {self._names[row.address]:<{self._width}}  {text}")

    def say(self, text: str) -> None:
        if not self._quiet:
            try:
                show(self._app, text)
            except OSError:  # the terminal may be gone, and the run goes on
                self._quiet = True


@frozen
class Standing:
    """A fleet as it is now."""

    run: Run
    rows: dict[str, Row]  # by the repository's short name
    running: bool

    @classmethod
    def of(cls, fleet: Fleet, *, running: bool | None = None) -> "Standing":
        run = fleet.run()
        assert run
        if running is None:  # asked first, so that a run which ends meanwhile is not taken for one that was killed
            running = run.workflow.is_open if run.workflow else fleet.is_locked()
        rows = {name: fleet.row(address) for address, name in short_names(run.addresses).items()}
        for row in rows.values():
            if row.status == "working" and not running:
                row.status, row.doing, row.reasons = "stopped", "", [_CUT_OFF]
        return cls(run, rows, running)

    @property
    def counts(self) -> Counter[Status]:
        return Counter(row.status for row in self.rows.values())

    @property
    def spent(self) -> float:
        return round(sum(row.spent for row in self.rows.values()), 6)

    def totals(self) -> str:
        cost = _cost(self.rows.values())
        text = f"{summary(self.counts)}. Cost: {_money(cost)}"
        if self.run.max_cost is not None:
            text += f"; this run has spent {dollars(self.spent)} of {dollars(self.run.max_cost)}"
        return f"{text}. {self._why_it_stopped()}".rstrip()

    def _why_it_stopped(self) -> str:
        """Empty unless the fleet itself has left repositories undone."""
        if self.running or not (self.counts["waiting"] or self.counts["stopped"]):
            return ""
        if any(row.has_no_model for row in self.rows.values()):
            return _NO_MODEL
        return OUT_OF_MONEY if Budget(self.run.max_cost, self.spent).is_spent else ""

    def _in_order(self) -> list[tuple[str, Row]]:
        return sorted(self.rows.items(), key=lambda item: list(_WORDS).index(item[1].status))

    def as_json(self) -> Json:
        counts = self.counts
        return {
            "branch": self.run.branch,
            "title": self.run.title,
            "running": self.running,
            "finished": all(row.finished_plan == self.run.digest for row in self.rows.values()),
            "needs_attention": bool(counts["attention"] or counts["failed"]),
            "counts": {status: counts[status] for status in _WORDS},
            "cost": _cost(self.rows.values()),
            "spent": self.spent,
            "max_cost": self.run.max_cost,
            "workflow": self.run.workflow.id if self.run.workflow else None,
            "repositories": [self._row_as_json(name, row) for name, row in self.rows.items()],
        }

    def _row_as_json(self, name: str, row: Row) -> Json:
        return {
            "name": name,
            "repository": row.address,
            "status": row.status,
            "finished": row.finished_plan == self.run.digest,
            "verified": row.status == "verified",
            "doing": row.doing or None,
            "attention": row.reasons,
            "notes": row.notes,
            "phases_done": row.phases_done,
            "phase_count": row.phase_count,
            "branch": self.run.branch if row.commit else None,
            "commit": row.commit or None,
            "pushed": row.pushed,
            "clone": row.clone or None,
            "cost": _cost([row]),
        }

    def table(self, width: int, height: int | None = None) -> list[str]:
        """With a `height`, the repositories that are at work come first, and those that do not fit are counted."""
        shown = self._in_order()
        if height:
            shown = sorted(shown, key=lambda item: item[1].status != "working")[: max(1, height - 6)]
        cells = [("Repository", "Status", "Phases", "Cost", "")]
        cells += [
            (one_line(name, 40), _WORDS[row.status], _phases(row), _money(_cost([row])), _remark(row))
            for name, row in shown
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
        if hidden := len(self.rows) - len(shown):
            lines.append(f"and {hidden:,} more")
        heading = f"Fleet on {self.run.branch}, {'running' if self.running else 'not running'}"
        return [line if len(line) <= width else f"{line[: width - 1]}…" for line in [heading, *lines]] + [self.totals()]

    def report(self) -> Iterator[str]:
        yield f"# Fleet report: {markdown_text(self.run.title)}".removesuffix(": ")
        yield f"\n{self.totals()}{' It is still running.' if self.running else ''}\n"
        yield from self._grouped("Needs attention", lambda row: row.reasons)
        yield "## Repositories\n"
        yield "| Repository | Outcome | Phases | Branch | Cost |\n| --- | --- | --- | --- | --: |"
        for name, row in self._in_order():
            cells = (markdown_text(name), _WORDS[row.status], _phases(row), self._branch_of(row), _money(_cost([row])))
            yield f"| {' | '.join(cells)} |"
        yield ""
        yield from self._grouped("Notes", lambda row: row.notes)
        if not self.running and any(row.finished_plan != self.run.digest for row in self.rows.values()):
            yield "The same `luxe fleet run` takes up what is unfinished."

    def _grouped(self, heading: str, texts_of: Callable[[Row], list[str]]) -> Iterator[str]:
        """What many repositories have in common is said once."""
        names_by_text: dict[str, list[str]] = {}
        for name, row in self._in_order():
            for text in texts_of(row):
                names_by_text.setdefault(text, []).append(name)
        if names_by_text:
            yield f"## {heading}\n"
            yield from (
                f"- **{markdown_text(', '.join(names))}:** {markdown_text(text)}"
                for text, names in names_by_text.items()
            )
            yield ""

    def _branch_of(self, row: Row) -> str:
        if not row.commit:
            return f"no commits, in {markdown_text(row.clone)}" if row.clone else "no commits"
        where = f", in {markdown_text(row.clone)}" if row.clone else ""
        return (
            f"{markdown_text(self.run.branch)} at {row.commit[:7]}, {'pushed' if row.pushed else 'not pushed'}{where}"
        )
