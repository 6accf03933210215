"""Prices and windows from the data that is installed with genai-prices. Nothing is fetched."""

from datetime import UTC, datetime
from typing import Any

from attrs import evolve, frozen

from luxe_core import Json, Model, Price, Usage, unstructure

# The fields of `Price`, and the library's name for each.
_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
}


@frozen
class TieredPrice(Price):
    """A price that rises for long prompts.

    Each tier is a number of tokens and a price. A request with a longer prompt is billed at that price throughout.
    """

    tiers: tuple[tuple[int, Price], ...] = ()

    def of(self, usage: Usage) -> float:
        prompt_tokens = usage.total - usage.output
        for start, price in reversed(self.tiers):
            if prompt_tokens > start:
                return price.of(usage)
        return super().of(usage)


def look_up(model: Model, service: str) -> Model:
    """The model with the library's window and today's price in place of its own, if the library knows it."""
    from genai_prices.data_snapshot import get_snapshot

    try:
        _provider, entry = get_snapshot().find_provider_model(model.id, None, service, None)
    except LookupError:
        return model
    return evolve(model, context_window=entry.context_window, cost=_dearest_price_today(entry))


def _dearest_price_today(entry: Any) -> Price | None:
    """Some services charge less at night. Luxe does not count on that."""
    now = datetime.now(UTC)
    hourly = [entry.get_prices(now.replace(hour=hour)) for hour in range(24)]
    distinct = {id(rates): rates for rates in hourly}.values()
    prices = [_to_price(rates) for rates in distinct if rates.input_mtok is not None and rates.output_mtok is not None]
    return max(prices, key=lambda price: price.input, default=None)


def _to_price(library_price: Any) -> Price:
    """In the library each rate has tiers of its own. In Luxe each tier has all the rates."""
    rates = {field: getattr(library_price, name) for field, name in _RATE_NAMES.items()}
    rates = {field: rate for field, rate in rates.items() if rate is not None}

    def rates_from(start: int) -> Json:
        return {field: _rate_from(rate, start) for field, rate in rates.items()}

    starts = sorted({tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())})
    tiers = tuple((start, Price(**rates_from(start))) for start in starts)
    return TieredPrice(**rates_from(-1), tiers=tiers)


def _rate_from(rate: Any, start: int) -> float:
    """What a rate is in the tier that begins at `start`. A rate is a plain number, or else a base with tiers."""
    if not hasattr(rate, "tiers"):
        return float(rate)
    reached = [tier.price for tier in rate.tiers if tier.start <= start]
    return float(reached[-1] if reached else rate.base)


def to_record(model: Model) -> Json:
    return {"context_window": model.context_window, "max_tokens": model.max_tokens, "cost": unstructure(model.cost)}


def from_record(model: Model, record: Json) -> Model:
    """The reverse of `to_record`. It is written out, since `structure` would take more time than the cache saves."""
    cost = None
    if rates := record["cost"]:
        tiers = tuple((start, Price(**tier_rates)) for start, tier_rates in rates.get("tiers", ()))
        cost = TieredPrice(**{**rates, "tiers": tiers})
    return evolve(model, context_window=record["context_window"], max_tokens=record["max_tokens"], cost=cost)
