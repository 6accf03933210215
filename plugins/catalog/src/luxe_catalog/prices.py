"""Prices and windows from the data that is installed with genai-prices. Nothing is fetched."""

from datetime import UTC, datetime
from typing import Any

from attrs import evolve

from luxe_core import Json, Model, Price, unstructure

# The fields of `Price`, and the library's name for each.
_RATE_NAMES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "long_cache_write": "cache_write_1h_mtok",
}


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
    rates = {field: getattr(library_price, name, None) for field, name in _RATE_NAMES.items()}
    rates = {field: rate for field, rate in rates.items() if rate is not None}

    def rates_from(start: int) -> Json:
        return {field: _rate_from(rate, start) for field, rate in rates.items()}

    starts = sorted({tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())})
    tiers = tuple(Price(**rates_from(start), above=start) for start in starts)
    return Price(**rates_from(-1), tiers=tiers)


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
    cost = _price_from(record["cost"]) if record["cost"] else None
    return evolve(model, context_window=record["context_window"], max_tokens=record["max_tokens"], cost=cost)


def _price_from(rates: Json) -> Price:
    return Price(**{**rates, "tiers": tuple(map(_price_from, rates["tiers"]))})
