"""Times, spend and phases, as every view words them."""

from collections.abc import Iterable, Mapping

from luxe_core import dollars, plural

from ..records.state import Spend


def total_cost(spends: Iterable[Spend]) -> float | None:
    """None if a model has no known price."""
    costs = [spend.cost for spend in spends]
    return None if None in costs else sum(filter(None, costs))


def spend_lines(spend: Mapping[str, Spend]) -> list[str]:
    lines = []
    for model, spent in sorted(spend.items()):
        cost = "" if spent.cost is None else f", {dollars(spent.cost)}"
        lines.append(f"{model}: {plural(spent.calls, 'call')}, {spent.tokens} tokens{cost}")
    return lines


def spend_block(spend: Mapping[str, Spend]) -> list[str]:
    return ["  Spend this run:", *(f"    {line}" for line in spend_lines(spend))] if spend else []


def sentence(text: str) -> str:
    """The text with a full stop, unless it has an ending of its own."""
    return text if text.endswith((".", "?", "!", ":", "…")) else f"{text}."


def phases_named(labels: Iterable[str]) -> str:
    """Like `phase 2` and `phases 2, 3`."""
    names = list(labels)
    return f"{'phase' if len(names) == 1 else 'phases'} {', '.join(names)}"
