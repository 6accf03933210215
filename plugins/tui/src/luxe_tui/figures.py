"""A session's figures, as the dock and the status line give them."""

from luxe_core import Session, Spent, Usage, dollars


def short(number: int) -> str:
    """To three digits, as in 950, 14.2k and 1.05M."""
    for size, unit in ((1_000_000, "M"), (1000, "k")):
        if number >= size * 0.9995:  # which rounds up to a whole one
            return f"{number / size:.3g}{unit}"
    return str(number)


def total_spent(session: Session) -> Spent:
    return sum(session.ledger.values(), Spent("", Usage(), cost=0.0, calls=0))


def cost_of(spent: Spent) -> str:
    return "unknown" if spent.cost is None else dollars(spent.cost)


def context_share(session: Session) -> float:
    """How much of the model's window is used, from 0 to 1."""
    return min(1, session.history.tokens / session.model.window) if session.selection.name else 0
