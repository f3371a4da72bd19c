"""Every paid request counts once, however opencode's rows come, change and go."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from agentx_node.collectors.opencode import changes, database
from tests.opencode.support import DATABASE, RECORDINGS, Session, empty_database, lay
from tests.support.machine import AGENTX, TESTS
from tests.support.stores import contents, index

each_recording = pytest.mark.parametrize("case", sorted(RECORDINGS.iterdir()), ids=lambda c: c.name)


@each_recording
def test_counts_are_exact_and_outlive_the_database(case):
    check = [sys.executable, TESTS / "tools/check_counts.py", "--agentx", AGENTX, case]
    assert subprocess.run(check, capture_output=True, text=True).stdout == "1 of 1 cases exact\n"


def replay(db, kind, event):
    """Makes the change that one row of the client's own event log describes."""
    record = event.get("info") or event["part"]
    at = record.get("time", {}).get("created") or event.get("time")
    data, session = json.dumps(record), event["sessionID"]
    if kind.startswith("session."):
        db.execute(
            """INSERT INTO session (id, project_id, parent_id, slug, directory, title, version,
                   permission, time_created, time_updated)
               SELECT id, '', parent_id, '', directory, title, '', permission, time_created, 0
               FROM final.session WHERE id = ? ON CONFLICT DO NOTHING""",
            (session,),
        )
        sql = "UPDATE session SET title = ?, time_updated = ? WHERE id = ?"
        db.execute(sql, (record["title"], record["time"]["updated"], session))
    else:
        table, owners = ("part", "message_id, ") if "part" in event else ("message", "")
        db.execute(
            f"""INSERT INTO {table} SELECT id, {owners} session_id, time_created, ?, ?
                FROM final.{table} WHERE id = ? ON CONFLICT DO UPDATE SET data = excluded.data""",
            (at, data, record["id"]),
        )


@each_recording
@settings(max_examples=3, phases=[Phase.generate])
@given(random=st.randoms(use_true_random=True), often=st.sampled_from([0.4, 0.1]))
def test_restarts_between_any_of_the_clients_writes_give_the_same_store(case, random, often):
    with tempfile.TemporaryDirectory() as scratch:
        whole, home = shutil.copytree(case, Path(scratch, "whole")), Path(scratch, "home")
        index(whole)
        with closing(empty_database(home / DATABASE)) as db:
            db.execute("ATTACH ? AS final", (str(whole / DATABASE),))
            db.execute("INSERT INTO todo SELECT * FROM final.todo")
            for kind, event in db.execute("SELECT type, data FROM final.event").fetchall():
                replay(db, kind, json.loads(event))
                if random.random() < often:
                    index(home)
            index(home)
        assert contents(home) == contents(whole)


def test_a_database_that_takes_many_reads_gives_the_same_store(new_machine, monkeypatch):
    at_once, in_parts = (lay(new_machine(), "subagent-fork-compact").home for _ in range(2))
    index(at_once)
    monkeypatch.setattr(changes, "MAX_READ_BYTES", 1)
    index(in_parts)
    assert contents(in_parts) == contents(at_once)


def test_reverts_and_deleted_sessions_keep_their_spend(machine, db):
    first, second = Session(db).answered(), Session(db).answered()
    reverted = second.reply()
    assert index(machine.home).requests == 3
    db.execute("DELETE FROM message WHERE id = ?", (reverted,))
    second.answered("Try again")
    assert index(machine.home).requests == 4
    db.execute("DELETE FROM session WHERE id = ?", (first.id,))
    db.execute("DELETE FROM message WHERE session_id = ?", (first.id,))
    assert index(machine.home).requests == 4


def test_an_imported_old_session_is_found(machine, db):
    Session(db).answered()
    index(machine.home)
    Session(db, ago_ms=10**9).answered()
    assert index(machine.home).requests == 2


def test_each_session_pays_for_its_own_project(machine, db):
    for cwd in ("/work/shop", "/work/blog", "/work/shop"):
        Session(db, cwd).answered()
    projects = machine.cost("--by", "project")["projects"]
    assert {name: row["requests"] for name, row in projects.items()} == {"shop": 2, "blog": 1}


def test_channels_and_moved_databases_are_read_and_copies_count_once(machine):
    machine.env |= {"XDG_DATA_HOME": str(machine.home / "data"), "OPENCODE_DB": "work?.sqlite"}
    for name in ("opencode.db", "opencode-beta.db", "work?.sqlite"):
        with closing(empty_database(machine.home / "data/opencode" / name)) as db:
            Session(db).answered()
    shutil.copytree(machine.home / "data", machine.home / ".local/share")
    assert machine.cost()["total"]["requests"] == 3


def test_a_fast_alias_is_unpriced_and_keeps_its_tokens(machine, db):
    Session(db).answered(model="gpt-6.1-terra-fast").answered(model="gpt-6.1-terra")
    models = machine.cost()["models"]
    assert (models["gpt-6.1-terra-fast"]["cost_usd"], models["gpt-6.1-terra-fast"]["output"]) == (
        None,
        10,
    )
    assert models["gpt-6.1-terra"]["cost_usd"] > 0


def test_damaged_rows_cost_only_themselves(machine, db):
    session = Session(db)
    session.prompt("A lone \ud83d surrogate")
    for data in ("{", "[]", b"\xff\0", '{"role": "assistant", "tokens": {"input": -1}}'):
        db.execute("UPDATE message SET data = ? WHERE id = ?", (data, session.request()))
    request = session.reply()
    session.part(request, type="tool", tool=7, state=[])
    session.part(request, type="text", text={}, time="soon")
    session.update("message", request, error=[1], time="late")
    db.execute("UPDATE message SET time_created = 'never' WHERE id = ?", (request,))
    assert index(machine.home).requests == 1
    assert "5 damaged lines" in machine.run("doctor").stdout


def test_a_file_that_is_no_database_is_named_and_the_others_count(machine, db):
    Session(db).answered()
    (machine.home / DATABASE).with_name("opencode-dev.db").write_text("Not a database. " * 99)
    done = machine.run("cost", "--json", "--range", "all")
    assert json.loads(done.stdout)["total"]["requests"] == 1
    assert "opencode-dev.db: SQLite says" in done.stderr


def test_reading_leaves_the_folder_as_it_was_and_an_unchanged_database_shut(machine, monkeypatch):
    folder = (lay(machine, "tools-resume-error").home / DATABASE).parent
    index(machine.home)
    assert os.listdir(folder) == ["opencode.db"]
    monkeypatch.setattr(database, "stamp", lambda path: pytest.fail("It was opened."))
    index(machine.home)


def test_an_update_reads_only_its_own_session(machine, db, monkeypatch):
    for number in range(30):
        Session(db, ago_ms=100_000 - number * 100).answered()
    live = Session(db)
    live.prompt("Work")
    request = live.request()
    index(machine.home)
    read, messages = set(), database.Database.messages
    monkeypatch.setattr(
        database.Database, "messages", lambda db, one: read.add(one.id) or messages(db, one)
    )
    live.complete(request)
    assert index(machine.home).requests == 31
    assert read == {live.id}


@pytest.mark.parametrize("table", ["account", "control_account", "credential", "session_share"])
def test_the_tables_with_secrets_cannot_be_read(machine, db, table):
    path = str(machine.home / DATABASE)
    with pytest.raises(OSError, match="prohibited"), database.open_database(path) as opened:
        opened._value(f"SELECT * FROM {table}")
