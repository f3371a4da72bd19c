"""Updates are as large as a link can carry in good time."""

import asyncio
import queue

import pytest

from agentx_aggregator.fleet.following import SLOW_SECONDS
from agentx_aggregator.fleet.pace import MIN_UPDATE_BYTES, Pace
from agentx_proto.protocol import MAX_UPDATE_BYTES
from agentx_proto.v1 import mesh_pb2 as pb
from tests.mesh.test_guards import answering, listed
from tests.support.fakes import meanwhile, report_as
from tests.support.machine import PATIENCE_SECONDS


def backfill(pace, kbit_per_second, latency_ms, updates):
    """The round trip of each update."""
    trips = []
    for _ in range(updates):
        trips.append(latency_ms + pace.max_bytes * 8 // kbit_per_second)
        pace.note(pace.max_bytes, trips[-1])
    return trips


@pytest.mark.parametrize("kbit_per_second", [32, 64, 256, 1000])
def test_a_narrow_link_is_never_asked_for_more_than_it_carries_in_time(kbit_per_second):
    pace = Pace(200)
    for _ in range(20):
        pace.note(size=100, round_trip_ms=200)
    assert max(backfill(pace, kbit_per_second, 200, updates=20)) < SLOW_SECONDS * 1000


@pytest.mark.parametrize("latency_ms", [1, 2500])
def test_a_wide_link_is_at_full_size_after_five_updates_until_it_narrows(latency_ms):
    pace = Pace(latency_ms)
    backfill(pace, 100_000, latency_ms, updates=5)
    assert pace.max_bytes == MAX_UPDATE_BYTES
    backfill(pace, 32, latency_ms, updates=5)
    assert pace.max_bytes == MIN_UPDATE_BYTES


def test_the_hub_starts_small_and_asks_a_quick_machine_for_more(mesh):
    asked = queue.Queue()

    async def answer(method, request):
        asked.put(size := pb.FollowRequest.FromString(request).max_bytes)
        if size == MAX_UPDATE_BYTES:
            await asyncio.Future()
        usage = [pb.Usage(id=str(n), model="m" * 1000) for n in range(size // 1000)]
        return await answering(lambda _: pb.Update(usage=usage, behind=True))(method, request)

    with meanwhile(report_as(listed(mesh, "quick"), mesh, answer)):
        sizes = list(iter(lambda: asked.get(timeout=PATIENCE_SECONDS), MAX_UPDATE_BYTES))
    assert sizes[:2] == [0, MIN_UPDATE_BYTES]
