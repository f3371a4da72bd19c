"""Compiles genai-prices into the small table that AgentX loads, since importing it is slow."""

import datetime as dt
import json
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ModelPrice, StartDateConstraint, TieredPrices

spellings = runpy.run_path(str(Path(__file__).parents[1] / "core/agentx_core/prices/names.py"))[
    "spellings"
]

# Makers only, in order of precedence: resellers list the same ids at their own prices.
MAKERS = "anthropic openai google deepseek moonshotai zai minimax x-ai mistral".split()

# What Claude Code charges for `speed: "fast"`, which genai-prices does not record.
FAST_FACTORS = {
    "claude-fable-5-2": 2,
    "claude-opus-5-6": 2,
    "claude-opus-5-5": 2,
    "claude-opus-5": 2,
    "claude-opus-4-8": 2,
    "claude-opus-4-7": 6,
    "claude-opus-4-6": 6,
}


def write(path: Path) -> None:
    by_id = {provider.id: provider for provider in providers}
    models: list[Any] = []
    names: dict[str, int] = {}
    for maker in MAKERS:
        first = len(models)
        models += (
            model
            for model in by_id[maker].models
            if all(price.input_mtok is not None for _, price in periods(model.prices))
        )
        # Each of a maker's own ids is claimed before any of its aliases.
        for names_of in (lambda model: [model.id], lambda model: aliases(model.match)):
            for index, model in enumerate(models[first:], first):
                for name in names_of(model):
                    names.setdefault(spellings(name)[0], index)
    table = [
        {
            "fast": FAST_FACTORS.get(model.id, 1),
            "rates": [
                [since_ms, above, *rates(price, above)]
                for since_ms, price in periods(model.prices)
                for above in thresholds(price)
            ],
        }
        for model in models
    ]
    path.write_text(json.dumps({"names": names, "models": table}, separators=(",", ":")))


def aliases(clause: Any) -> Iterator[str]:
    """Prefix rules become whole names, so that a newer model never borrows a price."""
    for part in getattr(clause, "or_", ()):
        yield from aliases(part)
    if name := getattr(clause, "equals", None) or getattr(clause, "starts_with", None):
        yield name


def periods(prices: Any) -> Iterator[tuple[int, ModelPrice]]:
    if isinstance(prices, ModelPrice):
        yield 0, prices
        return
    for entry in prices:
        if entry.constraint is None:
            yield 0, entry.prices
        elif isinstance(entry.constraint, StartDateConstraint):
            start = dt.datetime.combine(entry.constraint.start_date, dt.time(), dt.UTC)
            yield int(start.timestamp() * 1000), entry.prices


def thresholds(price: ModelPrice) -> list[int]:
    """The prompt sizes above which other rates apply; -1 stands for the base rates."""
    tiered = [rate for rate in vars(price).values() if isinstance(rate, TieredPrices)]
    return sorted({-1, *(tier.start for rate in tiered for tier in rate.tiers)})


def rates(price: ModelPrice, above: int) -> list[float]:
    """USD per million: input, output, cache read, 5-minute write and 1-hour write."""

    def rate(name: str, otherwise: float) -> float:
        found = vars(price).get(name)
        if isinstance(found, TieredPrices):
            found = [found.base, *(t.price for t in found.tiers if t.start <= above)][-1]
        return otherwise if found is None else float(found)

    fresh = rate("input_mtok", 0)
    write = rate("cache_write_mtok", fresh)
    read = rate("cache_read_mtok", fresh)
    return [fresh, rate("output_mtok", 0), read, write, rate("cache_write_1h_mtok", write)]
