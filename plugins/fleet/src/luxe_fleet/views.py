"""What a person sees of a fleet: step lines, the table and the report."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import click

from luxe_core import App, dollars, markdown_text, one_line, plural, printable

from .addresses import short_names
from .budget import OUT_OF_MONEY, Budget
from .records import Fleet, Row, Status
from .standing import BY_URGENCY, Standing, total_cost

_NO_MODEL = "The fleet has stopped, since its model cannot be used. Mend that, and run it again."
_ROOM_AROUND_ROWS = 6  # lines, for the table's headings and totals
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
    parts = [f"{counts[status]:,} {words[status]}" for status in reversed(BY_URGENCY) if counts.get(status)]
    return f"{plural(sum(counts.values()), 'repository', 'repositories')}: {', '.join(parts)}"


def _money(cost: float | None) -> str:
    return "unknown" if cost is None else dollars(cost)


def _cost_of(row: Row) -> str:
    return _money(total_cost([row]))


def _phases(row: Row) -> str:
    return f"{row.phases_done}/{row.phase_count}" if row.phase_count else ""


def _remark(row: Row) -> str:
    return row.doing or next(iter(row.reasons), "")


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


def totals(standing: Standing) -> str:
    cost = total_cost(standing.rows.values())
    text = f"{summary(standing.counts)}. Cost: {_money(cost)}"
    if standing.run.max_cost is not None:
        text += f"; this run has spent {dollars(standing.spent)} of {dollars(standing.run.max_cost)}"
    return f"{text}. {_why_it_stopped(standing)}".rstrip()


def _why_it_stopped(standing: Standing) -> str:
    """Empty unless the fleet itself has left repositories undone."""
    if standing.running or not (standing.counts["waiting"] or standing.counts["stopped"]):
        return ""
    if any(row.has_no_model for row in standing.rows.values()):
        return _NO_MODEL
    return OUT_OF_MONEY if Budget(standing.run.max_cost, standing.spent).is_spent else ""


def table(standing: Standing, width: int, height: int | None = None) -> list[str]:
    """With a `height`, the repositories that are at work come first, and those that do not fit are counted."""
    shown = standing.in_order()
    if height:
        shown = sorted(shown, key=lambda item: item[1].status != "working")[: max(1, height - _ROOM_AROUND_ROWS)]
    cells = [("Repository", "Status", "Phases", "Cost", "")]
    cells += [
        (one_line(name, 40), _WORDS[row.status], _phases(row), _cost_of(row), _remark(row)) for name, row in shown
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    if hidden := len(standing.rows) - len(shown):
        lines.append(f"and {hidden:,} more")
    heading = f"Fleet on {standing.run.branch}, {'running' if standing.running else 'not running'}"
    cut_to_width = [line if len(line) <= width else f"{line[: width - 1]}…" for line in [heading, *lines]]
    return [*cut_to_width, totals(standing)]


def report(standing: Standing) -> Iterator[str]:
    yield f"# Fleet report: {markdown_text(standing.run.title)}".removesuffix(": ")
    yield f"\n{totals(standing)}{' It is still running.' if standing.running else ''}\n"
    yield from _grouped(standing, "Needs attention", lambda row: row.reasons)
    yield "## Repositories\n"
    yield "| Repository | Outcome | Phases | Branch | Cost |\n| --- | --- | --- | --- | --: |"
    for name, row in standing.in_order():
        cells = (markdown_text(name), _WORDS[row.status], _phases(row), _branch_of(standing, row), _cost_of(row))
        yield f"| {' | '.join(cells)} |"
    yield ""
    yield from _grouped(standing, "Notes", lambda row: row.notes)
    if not standing.running and not standing.is_finished:
        yield "The same `luxe fleet run` takes up what is unfinished."


def _grouped(standing: Standing, heading: str, texts_of: Callable[[Row], list[str]]) -> Iterator[str]:
    """What many repositories have in common is said once."""
    names_by_text: dict[str, list[str]] = {}
    for name, row in standing.in_order():
        for text in texts_of(row):
            names_by_text.setdefault(text, []).append(name)
    if names_by_text:
        yield f"## {heading}\n"
        yield from (
            f"- **{markdown_text(', '.join(names))}:** {markdown_text(text)}" for text, names in names_by_text.items()
        )
        yield ""


def _branch_of(standing: Standing, row: Row) -> str:
    if not row.commit:
        return f"no commits, in {markdown_text(row.clone)}" if row.clone else "no commits"
    where = f", in {markdown_text(row.clone)}" if row.clone else ""
    return (
        f"{markdown_text(standing.run.branch)} at {row.commit[:7]}, {'pushed' if row.pushed else 'not pushed'}{where}"
    )
