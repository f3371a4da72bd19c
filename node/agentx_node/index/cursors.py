"""Where each stage stands in each transcript."""

import os
from collections.abc import Iterator, Sequence

from agentx_core.store.database import Db
from agentx_node.collectors.base import Cursor, Transcript

_FIELDS = ", ".join(Cursor._fields)
# Above this many files, reading every cursor beats looking each one up.
_FEW = 50


def behind(
    db: Db, stage: str, transcripts: Sequence[Transcript]
) -> Iterator[tuple[Transcript, bool]]:
    """The transcripts that changed since the stage read them, and whether it ever did."""
    sql, paths = "SELECT path, size, changed_ns FROM cursors WHERE stage = ?", []
    if len(transcripts) <= _FEW:
        paths = [os.fsencode(transcript.path) for transcript in transcripts]
        sql += f" AND path IN ({', '.join('?' * len(paths))})"
    read = {os.fsdecode(path): (size, ns) for path, size, ns in db.execute(sql, (stage, *paths))}
    for transcript in transcripts:
        if (stamp := read.get(transcript.path)) != transcript[1:]:
            yield transcript, stamp is not None


def load(db: Db, stage: str, path: str) -> Cursor:
    sql = f"SELECT {_FIELDS} FROM cursors WHERE stage = ? AND path = ?"
    return Cursor(*db.execute(sql, (stage, os.fsencode(path))).fetchone())


def save(db: Db, stage: str, agent: str, path: str, cursor: Cursor) -> int:
    """Returns the id by which steps refer to their transcript."""
    (id,) = db.execute(_SAVE, (stage, os.fsencode(path), agent, *cursor)).fetchone()
    return int(id)


def skipped_lines(db: Db) -> dict[str, int]:
    rows = db.execute("SELECT path, max(skipped) FROM cursors WHERE skipped GROUP BY path")
    return {os.fsdecode(path): count for path, count in rows}


_SAVE = f"""
    INSERT INTO cursors (stage, path, agent, {_FIELDS})
    VALUES (?, ?, ?{", ?" * len(Cursor._fields)})
    ON CONFLICT (stage, path)
    DO UPDATE SET ({_FIELDS}) = ({", ".join(f"excluded.{name}" for name in Cursor._fields)})
    RETURNING id"""
