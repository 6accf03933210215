"""How a whole fleet stands, as facts for programs: counts, costs, JSON and the exit code."""

from collections import Counter
from collections.abc import Iterable, Mapping

from attrs import frozen

from luxe_core import Json

from .addresses import short_names
from .records import Fleet, Row, Run, Status

BY_URGENCY: tuple[Status, ...] = ("failed", "attention", "working", "stopped", "waiting", "accepted", "verified")
ALL_DONE, ALL_FAILED, NEEDS_A_PERSON = 0, 1, 3  # the exit codes
_CUT_OFF = "It was cut off by a crash or a kill."


def exit_code(counts: Mapping[Status, int]) -> int:
    """The fleet has failed if every repository that came to an end did."""
    present = {status for status, count in counts.items() if count}
    if present <= {"verified", "accepted"}:
        return ALL_DONE
    return ALL_FAILED if present - {"waiting", "stopped"} == {"failed"} else NEEDS_A_PERSON


def total_cost(rows: Iterable[Row]) -> float | None:
    """None if a price is unknown."""
    costs = [None if row.has_unpriced_requests else row.cost for row in rows]
    return None if None in costs else round(sum(filter(None, costs)), 6)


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

    @property
    def is_finished(self) -> bool:
        return all(row.finished_plan == self.run.digest for row in self.rows.values())

    def in_order(self) -> list[tuple[str, Row]]:
        return sorted(self.rows.items(), key=lambda item: BY_URGENCY.index(item[1].status))

    def as_json(self) -> Json:
        counts = self.counts
        return {
            "branch": self.run.branch,
            "title": self.run.title,
            "running": self.running,
            "finished": self.is_finished,
            "needs_attention": bool(counts["attention"] or counts["failed"]),
            "counts": {status: counts[status] for status in BY_URGENCY},
            "cost": total_cost(self.rows.values()),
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
            "cost": total_cost([row]),
        }
