"""`/metrics`, for Prometheus."""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from aiohttp import web

from agentx_aggregator.fleet.machine import State
from agentx_aggregator.fleet.records import Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.machines.lines import machines_in_scope
from agentx_core.figures import NANO

Samples = Mapping[Any, float]
"""By the machine's id, then the other labels' values."""


async def metrics(request: web.Request) -> web.Response:
    visit = Visit(request)
    return web.Response(
        body=await visit.read(lambda records: _exposition(visit, records)),
        headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"},
    )


def _exposition(visit: Visit, records: Records) -> bytes:
    from prometheus_client.core import GaugeMetricFamily
    from prometheus_client.exposition import generate_latest

    # Spend is a gauge too, since repricing and purging lower it.
    families = []
    for name, (meaning, labels, samples) in _gauges(visit, records):
        families.append(GaugeMetricFamily(f"agentx_{name}", meaning, labels=["machine", *labels]))
        for (machine, *values), value in samples.items():
            families[-1].add_metric([visit.fleet.name_of(machine), *values], value)
    return generate_latest(SimpleNamespace(collect=lambda: families))


def _gauges(visit: Visit, records: Records) -> Iterator[tuple[str, tuple[str, list[str], Samples]]]:
    machines, spend = machines_in_scope(visit), records.spend_by("machine")
    up = {(m.id,): float(m.state is State.UP) for m in machines}
    yield "machine_up", ("1 if the machine answers.", [], up)
    heard = {(m.id,): m.heard_at / 1000 for m in machines if m.heard_at}
    yield "machine_last_heard_timestamp_seconds", ("When it last answered.", [], heard)
    trips = {(m.id,): m.round_trip_ms / 1000 for m in machines if m.state is State.UP}
    yield "machine_round_trip_seconds", ("How long its last answer took.", [], trips)
    skews = {(m.id,): m.clock_skew_ms / 1000 for m in machines if m.state is State.UP}
    yield "machine_clock_skew_seconds", ("How far its clock is ahead of the hub's.", [], skews)
    live = records.count_live()
    sessions = {(id, state): count for id in live for state, count in live[id].items()}
    yield "sessions", ("Live sessions.", ["state"], sessions)
    cost = {(id,): amount.cost_nanousd / NANO for id, amount in spend.items()}
    yield "cost_usd", ("All priced spend.", [], cost)
    unpriced = {(id,): amount.unpriced_requests for id, amount in spend.items()}
    yield "unpriced_requests", ("Requests that the cost leaves out.", [], unpriced)
    kinds = ("input", "output", "cache_read", "cache_write")
    tokens = {(id, kind): getattr(amount, kind) for id, amount in spend.items() for kind in kinds}
    yield "tokens", ("All tokens.", ["kind"], tokens)
