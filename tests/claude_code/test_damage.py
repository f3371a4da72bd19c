"""Whatever lies between them, every whole record is kept."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentx_cli.demo.transcript import Transcript
from agentx_node.collectors import tail
from tests.support.machine import RECORDINGS
from tests.support.stores import index

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)
(RECORDED,) = (RECORDINGS / "interactive").glob("projects/*/*.jsonl")
LINES = [line for line in RECORDED.read_bytes().split(b"\n") if 0 < len(line) < 3000]


def three_answers(home):
    session = Transcript(Path(home, ".claude"), 1_780_000_000_000)
    for _ in range(3):
        session.prompt("Go on")
        session.reply("Gone on.")
    return session.path, session.path.read_bytes().splitlines()


@settings(max_examples=60)
@given(st.data())
def test_whole_records_survive_what_a_crash_leaves(data):
    with tempfile.TemporaryDirectory() as home:
        path, lines = three_answers(home)
        cut_off = st.integers(1, len(lines[0]) - 1).map(lambda length: lines[0][:length])
        debris = st.just(b"") | st.just(b"\0" * 40) | cut_off | st.binary(max_size=20)
        ending = st.sampled_from([b"\n", b"\r\n", b"\n\n", b""])
        path.write_bytes(
            b"".join(data.draw(debris) + line + data.draw(ending) for line in lines) + b"\n"
        )
        assert index(home).requests == 3


@settings(max_examples=150)
@given(st.data())
def test_a_value_of_any_shape_anywhere_stops_nothing(data):
    holder = record = json.loads(data.draw(st.sampled_from(LINES)))
    while True:
        key = data.draw(st.sampled_from([*holder] if type(holder) is dict else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.booleans())):
            break
        holder = holder[key]
    holder[key] = data.draw(JSON)
    with tempfile.TemporaryDirectory() as home:
        path, lines = three_answers(home)
        path.write_bytes(b"\n".join([*lines[:3], json.dumps(record).encode(), *lines[3:], b""]))
        assert index(home).requests in (3, 4)


@pytest.mark.parametrize(
    "save",
    [
        lambda lines: b"\xef\xbb\xbf" + b"\r\n".join(lines),
        lambda lines: "\n".join(json.dumps(json.loads(line)) for line in lines).encode(),
        lambda lines: "\n".join(json.dumps(json.loads(x), sort_keys=True) for x in lines).encode(),
        lambda lines: b"\n".join([b"[" * 100_000, *lines]),
        lambda lines: b"\n".join(lines).replace(b"Gone", b"Gon\xe9"),
    ],
    ids=["windows", "spaces", "sorted keys", "deep nesting", "latin-1"],
)
def test_a_file_saved_another_way_counts_the_same(machine, save):
    path, lines = three_answers(machine.home)
    path.write_bytes(save(lines))
    assert index(machine.home).requests == 3


def test_a_50_mb_line_is_read_and_shown_in_part(machine):
    session = machine.session()
    session.prompt("Write it all out")
    call = session.call("Write", file_path="big.txt", content="y" * 50_000_000)
    session.result(call, "x" * 50_000_000)
    session.reply("Written.")
    hub = machine.serve()
    post = hub.post(session.id)
    assert (post["result"], post["session"]["requests"]) == ("Written.", 2)
    step = hub.get(f"/api/runs/{post['session']['result_run']}/steps/2")["step"]
    assert step["output"] == "x" * 199_999 + "…"


def test_a_line_past_the_limit_is_skipped_and_the_next_is_read(machine, monkeypatch):
    monkeypatch.setattr(tail, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(tail, "MAX_LINE_BYTES", 5000)
    machine.answered(reply="x" * 6000).reply("Short.")
    assert index(machine.home).requests == 1
    assert "1 damaged line" in machine.run("doctor").stdout
