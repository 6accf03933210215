"""The text of `/cost`: tokens and dollars by model, and how full the context is."""

from collections.abc import Sequence

from luxe_core import Session, Spent, dollars, one_line

_HEADING = ["model", "requests", "input", "cache read", "cache write", "output", "cost"]
_LONGEST_CELL = 200


def cost_report(session: Session) -> str:
    spending = _spending(list(session.ledger.values()))
    if not session.selection.name:
        return spending
    return f"{spending}\n{_context_line(session)}"


def table(rows: Sequence[Sequence[str]], number_columns: range) -> str:
    """Rows in aligned columns, with numbers to the right."""
    rows = [[one_line(cell, _LONGEST_CELL) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            cell.rjust(widths[column]) if column in number_columns else cell.ljust(widths[column])
            for column, cell in enumerate(row)
        ]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _spending(ledger: Sequence[Spent]) -> str:
    if not ledger:
        return "Nothing has been spent yet."
    rows = [_HEADING, *(_row(spent.model, spent, _cost_cell(spent.cost)) for spent in ledger)]
    if len(ledger) > 1:
        rows.append(_total_row(ledger))
    return table(rows, range(1, len(_HEADING)))


def _total_row(ledger: Sequence[Spent]) -> list[str]:
    total = sum(ledger[1:], start=ledger[0])
    known_cost = sum(spent.cost or 0 for spent in ledger)
    if total.cost is None and known_cost:
        return _row("total", total, f"{_cost_cell(known_cost)} + unknown")
    return _row("total", total, _cost_cell(total.cost))


def _row(name: str, spent: Spent, cost: str) -> list[str]:
    usage = spent.usage
    counts = (spent.calls, usage.input, usage.cache_read, usage.cache_write, usage.output)
    return [name, *(f"{count:,}" for count in counts), cost]


def _cost_cell(cost: float | None) -> str:
    return "unknown" if cost is None else dollars(cost)


def _context_line(session: Session) -> str:
    model, tokens = session.model, session.history.tokens
    line = f"Context: about {tokens:,} tokens, {tokens / model.window:.0%} of {model.window:,}"
    if not model.context_window:
        return f"{line}, assumed: set context_window in models.json if you know it."
    return f"{line}."
