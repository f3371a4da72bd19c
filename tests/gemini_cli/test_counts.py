"""Every paid request counts once, however Gemini CLI's files arrive and whatever they repeat."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.gemini_cli.support import RECORDINGS, Session, lay
from tests.support.machine import AGENTX, TESTS
from tests.support.stores import contents, index

each_recording = pytest.mark.parametrize("case", sorted(RECORDINGS.iterdir()), ids=lambda c: c.name)


@each_recording
def test_counts_are_exact_and_outlive_the_transcripts(case):
    check = [sys.executable, TESTS / "tools/check_counts.py", "--agentx", AGENTX, case]
    assert subprocess.run(check, capture_output=True, text=True).stdout == "1 of 1 cases exact\n"


@each_recording
@settings(max_examples=6)
@given(random=st.randoms(use_true_random=True))
def test_any_split_into_appends_and_restarts_gives_the_same_store(case, random):
    with tempfile.TemporaryDirectory() as scratch:
        whole, home = (shutil.copytree(case, Path(scratch, name)) for name in ("whole", "home"))
        index(whole)
        # A subagent starts only after its parent has called it.
        paths = sorted(home.rglob("*.jsonl"), key=lambda path: len(path.parts))
        written = {path: path.read_bytes() for path in paths}
        for path in paths:
            path.unlink()
        for path, unwritten in written.items():
            while unwritten:
                count = random.randint(1, 2500)
                # Half the cuts fall at the end of a line, just before or after its newline.
                if random.random() < 0.5:
                    count = unwritten.find(b"\n") + random.randint(0, 1)
                with path.open("ab") as file:
                    file.write(unwritten[:count])
                unwritten = unwritten[count:]
                index(home)
        assert contents(home) == contents(whole)


def test_an_old_session_and_its_resumed_copy_are_one(new_machine):
    recorded, old = (lay(new_machine(), "waiting-approval").home for _ in range(2))
    (path,) = old.rglob("*.jsonl")
    copy = path.read_text()
    head, *records = map(json.loads, copy.splitlines())
    messages = list({record["id"]: record for record in records if "id" in record}.values())
    path.unlink()
    for count in (3, len(messages)):
        whole = json.dumps(head | {"messages": messages[:count]}, indent=2)
        path.with_suffix(".json").write_text(whole[:-99])
        index(old)
        path.with_suffix(".json").write_text(whole)
        index(old)
    assert index(old) == index(recorded)
    path.write_text(copy)
    index(old)
    assert contents(old) == contents(recorded)


def test_a_replaced_list_of_messages_adds_only_what_is_new(machine):
    session = Session(machine.home / ".gemini")
    messages = [session.prompt("Hello"), session.reply()]
    index(machine.home)
    session.write({"$set": {"messages": [*messages, messages[1] | {"id": "new"}]}})
    assert index(machine.home).requests == 2
    assert len(contents(machine.home)["steps"]) == 3


def test_a_moved_home_and_the_sandbox_are_read_but_no_other_json(machine):
    machine.env["GEMINI_CLI_HOME"] = str(machine.home / "other")
    for root in (".gemini", ".cache/.gemini", "other/.gemini"):
        session = Session(machine.home / root).answered()
    checkpoint = {"messages": [session.reply() | {"id": "elsewhere"}]}
    (session.path.parents[1] / "checkpoint.json").write_text(json.dumps(checkpoint))
    assert machine.cost()["total"]["requests"] == 4


def test_without_its_marker_a_project_is_named_by_the_list_of_projects(machine):
    next(lay(machine, "waiting-approval").home.rglob(".project_root")).unlink()
    assert list(machine.cost("--by", "project")["projects"]) == ["api"]


def test_damage_and_odd_shapes_cost_only_themselves(machine):
    session = Session(machine.home / ".gemini").answered("A lone \ud83d surrogate")
    with session.path.open("ab") as file:
        file.write(b'\0\0\n[]\n{"id":"cut","timestamp":"2026","type":"gemini","content":"\xff')
    session.reply("Joined to a line that was cut off")
    session.reply(7, thoughts={}, toolCalls=[1, {"id": []}, {"id": "a", "name": "b", "args": 1}])
    session.reply(tokens={"input": -1})
    for edit in ({"$set": 1}, {"$set": {"messages": [1]}}, {"$patch": []}, {"$rewindTo": {}}):
        session.write(edit)
    spend = index(machine.home)
    assert (spend.requests, spend.tool_calls) == (3, 1)
