import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from agentx_aggregator.fleet.copies import enrol
from agentx_aggregator.fleet.merge import merge
from agentx_core.store.database import Store
from agentx_core.store.spend import total_spend
from agentx_proto.v1 import mesh_pb2 as pb

# A machine, a request, and how much of its output that machine has seen.
SIGHTINGS = st.tuples(st.sampled_from("abc"), st.integers(0, 6), st.integers(1, 9))


@settings(max_examples=60)
@given(st.lists(SIGHTINGS, max_size=25))
def test_a_request_counts_once_whoever_sends_it_and_however_often(sightings):
    seen = {}
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "hub.sqlite")) as store:
        for machine, request, output in sightings:
            output = seen[machine, request] = max(output, seen.get((machine, request), 0))
            usage = pb.Usage(id=str(request), at=request * 400_000, output=output, session="s")
            usage.cost_nanousd = output * 5
            with store.writing() as db:
                enrol(db, machine, machine)
                merge(db, machine, pb.Cursor(), pb.Update(usage=[usage, usage]), now=0)
        spend = total_spend(store.db)
    largest = {request: output for (_, request), output in sorted(seen.items(), key=lambda s: s[1])}
    assert (spend.requests, spend.output) == (len(largest), sum(largest.values()))
    assert spend.cost_nanousd == 5 * spend.output
