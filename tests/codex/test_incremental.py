"""However Codex's files arrive, and whenever AgentX stops, the store ends up the same."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentx_node.collectors import tail
from tests.codex.rollouts import HOMES, lay
from tests.support.stores import contents, index, index_in_pieces

each_home = pytest.mark.parametrize("source", HOMES, ids=lambda home: home.name)


@cache
def read_at_once(source):
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(source, home, dirs_exist_ok=True)
        index(home)
        return contents(Path(home))


@each_home
@settings(max_examples=8)
@given(random=st.randoms(use_true_random=True), restarts=st.integers(1, 25))
def test_any_split_into_appends_and_restarts_gives_the_same_store(source, random, restarts):
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(source, home, dirs_exist_ok=True)
        index_in_pieces(home, Path(home).rglob("*.jsonl*"), random, restarts)
        assert contents(Path(home)) == read_at_once(source)


@each_home
def test_a_file_that_takes_a_read_for_each_line_gives_the_same_store(machine, monkeypatch, source):
    expected = read_at_once(source)
    monkeypatch.setattr(tail, "BLOCK_BYTES", 100)
    monkeypatch.setattr(tail, "MAX_READ_BYTES", 1)
    lay(machine, source)
    index(machine.home)
    assert contents(machine.home) == expected
