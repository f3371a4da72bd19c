"""However the files arrive, and whenever AgentX stops, the store ends up the same."""

import shutil
import signal
import sqlite3
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentx_node.collectors import tail
from tests.support.machine import AGENTX, CASES, RECORDINGS, tokens_of
from tests.support.stores import contents, index, index_in_pieces

SOURCES = [
    *sorted(RECORDINGS.iterdir()),
    *(CASES / name / ".claude" for name in ("streamed-lines", "damaged-text", "no-request-id")),
]


@cache
def read_at_once(source):
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(source, Path(home, ".claude"))
        index(home)
        return contents(Path(home))


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name.replace(".", "") or "")
@settings(max_examples=12)
@given(random=st.randoms(use_true_random=True), restarts=st.integers(1, 25))
def test_any_split_into_appends_and_restarts_gives_the_same_store(source, random, restarts):
    with tempfile.TemporaryDirectory() as home:
        root = Path(shutil.copytree(source, Path(home, ".claude")))
        index_in_pieces(home, root.glob("projects/**/*.jsonl*"), random, restarts)
        assert contents(Path(home)) == read_at_once(source)


def test_a_file_that_takes_many_reads_gives_the_same_store(machine, monkeypatch):
    expected = read_at_once(RECORDINGS / "interactive")
    monkeypatch.setattr(tail, "BLOCK_BYTES", 700)
    monkeypatch.setattr(tail, "MAX_READ_BYTES", 3000)
    index(machine.lay("interactive").home)
    assert contents(machine.home) == expected


def test_a_replaced_file_is_read_again_and_nothing_counts_twice(machine):
    session, other = machine.answered(), machine.answered(reply="A longer answer. " * 50)
    index(machine.home)
    first, second = session.path.read_bytes(), other.path.read_bytes()
    session.reply("More.")
    session.path.write_bytes(session.path.read_bytes().removeprefix(first) + second + first)
    assert index(machine.home).requests == 3
    session.path.write_bytes(b"")
    assert index(machine.home).requests == 3


def test_kill_9_while_indexing_loses_and_doubles_nothing(machine, new_machine):
    truth = machine.generate(130)
    undisturbed = new_machine()
    undisturbed.claude.symlink_to(machine.claude)
    undisturbed.run("index")

    def files_read():
        uri = f"file:{machine.state}/node.sqlite?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as db:
            return db.execute("SELECT count(*) FROM cursors").fetchone()[0]
        return 0

    kills = 0
    for _ in range(6):
        before, process = files_read(), machine.spawn(AGENTX, "index")
        while process.poll() is None and files_read() == before:
            pass
        process.kill()
        kills += process.wait() == -signal.SIGKILL
    assert kills >= 2

    machine.run("index")
    assert tokens_of(machine.cost()["models"]) == tokens_of(truth["models"])
    assert contents(machine.home) == contents(undisturbed.home)


def test_cost_is_right_while_the_hub_runs(machine):
    truth = machine.generate(20)
    machine.launch("--no-open", "--port", 0)
    assert tokens_of(machine.cost()["models"]) == tokens_of(truth["models"])
    requests = machine.cost()["total"]["requests"]
    for more in range(1, 4):
        machine.answered()
        assert machine.cost()["total"]["requests"] == requests + more
