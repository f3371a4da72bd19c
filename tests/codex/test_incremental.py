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
from tests.support.stores import contents, index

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
        unwritten = {path: path.read_bytes() for path in sorted(Path(home).rglob("*.jsonl*"))}
        for path in unwritten:
            path.unlink()

        def append(path, count):
            with path.open("ab") as file:
                file.write(unwritten[path][:count])
            unwritten[path] = unwritten[path][count:]

        for _ in range(restarts):
            path = random.choice(list(unwritten))
            append(path, random.randint(0, len(unwritten[path]) // 2))
            index(home)
        for path in unwritten:
            append(path, len(unwritten[path]))
        index(home)
        assert contents(Path(home)) == read_at_once(source)


@each_home
def test_a_file_that_takes_a_read_for_each_line_gives_the_same_store(machine, monkeypatch, source):
    expected = read_at_once(source)
    monkeypatch.setattr(tail, "BLOCK_BYTES", 100)
    monkeypatch.setattr(tail, "MAX_READ_BYTES", 1)
    lay(machine, source)
    index(machine.home)
    assert contents(machine.home) == expected
