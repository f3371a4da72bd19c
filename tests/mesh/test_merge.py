import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentx_aggregator.fleet.copies import enrol, stored_cursor
from agentx_aggregator.fleet.merge import merge
from agentx_core.store.database import Store
from agentx_core.store.records import TABLES
from agentx_core.store.spend import total_spend
from agentx_node.collectors.timeline import REPLY_CHARS
from agentx_proto.protocol import MAX_UPDATE_RECORDS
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


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "hub.sqlite") as store:
        yield store


def send(store, machine, level=pb.FULL, **records):
    with store.writing() as db:
        enrol(db, machine, machine)
        update = pb.Update(cursor=pb.Cursor(level=level), **records)
        merge(db, machine, stored_cursor(db, machine), update, now=0)


def test_many_absurd_requests_overflow_no_sum(store):
    huge, count = 2**62, 100 * MAX_UPDATE_RECORDS
    usage = (pb.Usage(id=str(n), input=huge, cost_nanousd=huge) for n in range(count))
    send(store, "odd", usage=usage)
    spend = total_spend(store.db)
    assert (spend.input, spend.cost_nanousd) == (count * 10**8, count * 1000 * 10**9)


def test_giant_text_is_clipped_and_a_long_reply_is_not(store):
    giant, reply = "x" * 100_000, "y" * REPLY_CHARS
    plan = [pb.PlanStep(text=giant)] * 300
    send(store, "odd", sessions=[pb.Session(id="s", model=giant, result=reply, plan=plan)])
    model, result, plan = store.db.execute("SELECT model, result, plan FROM sessions").fetchone()
    assert (model, result) == (giant[:1000], reply)
    assert [step["text"] for step in json.loads(plan)] == [giant[:1000]] * 200


@pytest.mark.parametrize("order", [("terse", "open", "twin"), ("open", "terse", "twin")])
def test_of_machines_that_hold_the_same_records_the_first_that_shares_most_has_them(store, order):
    for machine in order:
        level = pb.METADATA if machine == "terse" else pb.FULL
        records = {table: [kind(id="same")] for table, kind in TABLES.items()}
        send(store, machine, level, **records)
    for table in (*TABLES, "spend"):
        assert [row[0] for row in store.db.execute(f"SELECT machine FROM {table}")] == ["open"]
