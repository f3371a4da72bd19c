import sqlite3

import pytest

from agentx_core.store.database import Store, StoreError

FIRST = "CREATE TABLE notes (text TEXT);\nINSERT INTO notes VALUES ('kept; whole');\n"
SECOND = "ALTER TABLE notes ADD COLUMN author TEXT DEFAULT 'nobody';\n"


def test_a_later_migration_keeps_what_is_stored(tmp_path):
    with Store(tmp_path / "db", [FIRST]):
        pass
    with Store(tmp_path / "db", [FIRST, SECOND]) as store:
        assert [tuple(row) for row in store.db.execute("SELECT * FROM notes")] == [
            ("kept; whole", "nobody")
        ]


def test_a_migration_that_fails_changes_nothing(tmp_path):
    with Store(tmp_path / "db", [FIRST]):
        pass
    with pytest.raises(sqlite3.OperationalError):
        Store(tmp_path / "db", [FIRST, SECOND + "SELECT * FROM nowhere;\n"])
    with Store(tmp_path / "db", [FIRST]) as store:
        assert store.db.execute("SELECT * FROM notes").fetchone().keys() == ["text"]


def test_a_newer_store_is_refused_untouched(tmp_path):
    with Store(tmp_path / "db", [FIRST, SECOND]):
        pass
    before = (tmp_path / "db").read_bytes()
    with pytest.raises(StoreError, match="A newer AgentX"):
        Store(tmp_path / "db", [FIRST])
    assert (tmp_path / "db").read_bytes() == before
