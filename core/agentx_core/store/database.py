"""One SQLite file of records: opening it, migrating it and writing to it."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

from agentx_core.errors import AgentXError
from agentx_core.store.migrations import MIGRATIONS

Db = sqlite3.Connection

BUSY_TIMEOUT_SECONDS = 60
RESERVE_BYTES = 512 * 1024
_TUNING = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -24000; PRAGMA temp_store = MEMORY"


class StoreError(AgentXError):
    pass


class StoreFull(StoreError):
    pass


class Store:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.path = path
        reserve = path.with_name("reserve")
        try:
            self._open(migrations)
        except StoreFull:
            reserve.unlink(missing_ok=True)
            self._open(migrations)
        else:
            _set_aside(reserve)

    def _open(self, migrations: Sequence[str]) -> None:
        with self._explained(), ExitStack() as on_failure:
            self.db = sqlite3.connect(
                self.path, BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            on_failure.callback(self.db.close)
            self.db.row_factory = sqlite3.Row
            self._migrate(migrations)
            self.db.executescript(_TUNING)
            on_failure.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @contextmanager
    def reading(self) -> Iterator[Db]:
        """Every query inside sees the same moment."""
        with self._explained(), self.db:
            self.db.execute("BEGIN")
            yield self.db

    @contextmanager
    def writing(self) -> Iterator[Db]:
        with self._explained(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield self.db

    @contextmanager
    def erasing(self) -> Iterator[Db]:
        """As `writing`, and what it removes is gone from the files too."""
        self.db.execute("PRAGMA secure_delete = ON")
        with self.writing() as db:
            yield db
        with self._explained():
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self, migrations: Sequence[str]) -> None:
        if self._pending(migrations):
            self.db.execute("PRAGMA journal_mode = WAL")
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                # Asked again under the lock, since another process may have got here first.
                for script in self._pending(migrations):
                    for statement in _statements(script):
                        self.db.execute(statement)
                self.db.execute(f"PRAGMA user_version = {len(migrations)}")

    def _pending(self, migrations: Sequence[str]) -> Sequence[str]:
        (applied,) = self.db.execute("PRAGMA user_version").fetchone()
        if applied > len(migrations):
            raise StoreError(f"A newer AgentX wrote {self.path}. Upgrade AgentX to open it.")
        return migrations[applied:]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if remedy is None:
                raise
            kind = StoreFull if _FREE_SPACE in remedy else StoreError
            raise kind(f"Cannot use {self.path}: {error}. {remedy}") from error


_FREE_SPACE = "Free some space on that disk. Nothing is lost: reading goes on where it stopped."
_RESTORE = "Restore it from a backup, or move it away to start again from the agents' files."
_PERMIT = "Check that this user may write to it and to its folder."
_REMEDIES = {
    sqlite3.SQLITE_FULL: _FREE_SPACE,
    sqlite3.SQLITE_IOERR: f"The disk may be full. {_FREE_SPACE}",
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
    sqlite3.SQLITE_READONLY: _PERMIT,
    sqlite3.SQLITE_CANTOPEN: _PERMIT,
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program and try again.",
}


def fact(db: Db, name: str) -> Any:
    row = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def set_fact(db: Db, name: str, value: str | int) -> None:
    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))


def last_seq(db: Db, table: str) -> int:
    return int(db.execute(f"SELECT coalesce(max(seq), 0) FROM {table}").fetchone()[0])


def next_seq(table: str) -> str:
    """SQL for the `seq` that a changed record takes, so that the feed sends it again."""
    return f"(SELECT max(seq) + 1 FROM {table})"


def put(db: Db, table: str, columns: Mapping[str, Any], when: str = "TRUE") -> None:
    """Create the record, or change these columns if they differ and the SQL `when` holds."""
    db.execute(upsert(table, tuple(columns), when), tuple(columns.values()))


@cache
def upsert(table: str, columns: tuple[str, ...], when: str) -> str:
    """SQL that takes the columns, `id` among them. In `when`, `excluded` is the offered record."""
    changing = [column for column in columns if column != "id"]
    stored, offered = ", ".join(changing), ", ".join(f"excluded.{name}" for name in changing)
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (id) DO UPDATE SET seq = {next_seq(table)}, ({stored}) = ({offered}) "
        f"WHERE ({when}) AND ({stored}) IS NOT ({offered})"
    )


def _set_aside(reserve: Path) -> None:
    """Even reading needs a little room on the disk, so some is kept for when it is full."""
    if not reserve.exists():
        import shutil

        with suppress(OSError):
            if shutil.disk_usage(reserve.parent).free > 4 * RESERVE_BYTES:
                reserve.write_bytes(os.urandom(RESERVE_BYTES))


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and so let go of the lock."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
