"""Every query on opencode's database, which also holds its credentials."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from agentx_core.clock import DAY_MS, YEAR_2000_MS, system_clock
from agentx_node.collectors.base import Transcript
from agentx_node.collectors.opencode.files import WAL, stamp
from agentx_node.collectors.opencode.rows import Message, Part, Session
from agentx_node.collectors.tail import Records

Row = TypeVar("Row", Message, Part)

# SQLite itself refuses any query that touches another table.
_READABLE = frozenset({"session", "message", "part", "todo"})
# A commit shows a moment after its file's time has moved, and that time moves in steps.
_SETTLING_SECONDS = 0.025
_BUSY_SECONDS = 2
_MAX_NESTING = 16
_MESSAGES, _PARTS = Records(Message, frozenset()), Records(Part, frozenset())


@contextmanager
def open_database(path: str) -> Iterator["Database"]:
    """One unchanging view, which holds all that its `stamp` covers. Fails with an OSError."""
    file, real = stamp(path), Path(path).resolve()
    if 0 <= (age := time.time() - file.changed_ns / 1e9) < _SETTLING_SECONDS:
        time.sleep(_SETTLING_SECONDS - age)
    # With no log, `mode=ro` would create one in the client's folder.
    mode = "mode=ro" if os.path.exists(f"{real}{WAL}") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{real.as_uri()}?{mode}", _BUSY_SECONDS, uri=True)) as db:
            db.text_factory = lambda data: data.decode(errors="replace")
            db.execute("BEGIN")
            db.set_authorizer(_authorize)
            yield Database(db, file)
    except sqlite3.Error as error:
        raise OSError(f"SQLite says: {error}") from error


def _authorize(action: int, table: str | None, *_: object) -> int:
    is_barred = action == sqlite3.SQLITE_READ and table not in _READABLE
    return sqlite3.SQLITE_DENY if is_barred else sqlite3.SQLITE_OK


class Database:
    def __init__(self, db: sqlite3.Connection, file: Transcript) -> None:
        self._db, self.stamp = db, file
        self._latest = system_clock() + 2 * DAY_MS
        self.bytes_read = self.rows_skipped = 0

    def instant(self, value: object, otherwise: int) -> int:
        """A time that is missing or absurd gives the next best."""
        if isinstance(value, int) and YEAR_2000_MS <= value <= self._latest:
            return value
        return otherwise

    def first_session(self) -> str:
        return str(self._value("SELECT id FROM session ORDER BY rowid LIMIT 1"))

    def last_message_row(self) -> int:
        return self._value("SELECT max(rowid) FROM message") or 0

    def sessions_with_messages_after(self, row: int) -> list[str]:
        sql = "SELECT session_id FROM message NOT INDEXED WHERE rowid > ?"
        return list({id: None for (id,) in self._db.execute(sql, (row,))})

    def sessions_updated_since(self, since: int) -> list[str]:
        """Newest first. A prompt updates its session, but the steps that follow need not."""
        sql = "SELECT id FROM session WHERE time_updated >= ? ORDER BY time_updated DESC"
        return [id for (id,) in self._db.execute(sql, (since,))]

    def session(self, id: str) -> Session | None:
        row = self._db.execute(
            """SELECT parent_id, directory, title, permission, time_created, time_updated
               FROM session WHERE id = ?""",
            (id,),
        ).fetchone()
        if row is None:
            return None
        root, parent = id, row[0]
        for _ in range(_MAX_NESTING):
            if parent:
                root = parent
                parent = self._value("SELECT parent_id FROM session WHERE id = ?", root)
        cwd, title, permission = (str(text or "") for text in row[1:4])
        created_at = self.instant(row[4], 0)
        updated_at = self.instant(row[5], created_at or self.stamp.changed_ns // 1_000_000)
        return Session(str(id), str(root), cwd, title, permission, created_at, updated_at)

    def messages(self, session: Session, last: int = -1) -> list[Message]:
        """In order, with their parts. Those older than their session are a fork's copies."""
        rows = self._db.execute(
            """SELECT id, time_created, CAST(data AS BLOB) FROM message
               WHERE session_id = ? AND time_created >= ?
               ORDER BY time_created DESC, id DESC LIMIT ?""",
            (session.id, session.created_at, last),
        )
        messages = self._decode(_MESSAGES, rows, session.updated_at)[::-1]
        for message in messages:
            message.parts = self._parts("message_id", message.id, message.at)
        return messages

    def prompted_at(self, session: Session) -> int:
        sql = """SELECT time_created FROM message
                 WHERE session_id = ? AND instr(data, '"role":"user"')
                 ORDER BY time_created DESC LIMIT 1"""
        return self.instant(self._value(sql, session.id), 0)

    def part(self, id: str) -> Part | None:
        return next(iter(self._parts("id", id, 0)), None)

    def plan(self, session: Session) -> list[tuple[str, str]]:
        sql = "SELECT content, status FROM todo WHERE session_id = ? ORDER BY position"
        return [(str(text), str(status)) for text, status in self._db.execute(sql, (session.id,))]

    def _parts(self, column: str, id: str, at: int) -> list[Part]:
        sql = f"SELECT id, time_created, CAST(data AS BLOB) FROM part WHERE {column} = ?"
        return self._decode(_PARTS, self._db.execute(f"{sql} ORDER BY id", (id,)), at)

    def _decode(self, shape: Records[Row], rows: sqlite3.Cursor, otherwise: int) -> list[Row]:
        found = []
        for id, at, data in rows:
            self.bytes_read += len(data or b"")
            match shape.of(data or b""):
                case [record], 0:
                    record.id, record.at = str(id), self.instant(at, otherwise)
                    found.append(record)
                case _:
                    self.rows_skipped += 1
        return found

    def _value(self, sql: str, *arguments: object) -> Any:
        row = self._db.execute(sql, arguments).fetchone()
        return row and row[0]
