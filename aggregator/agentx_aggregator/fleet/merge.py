"""Takes a machine's update into the hub's store.

A record is kept once, under its id, so a folder synced to two machines counts once. It belongs
to the machine that sent it first, until another shows that it has got further.
"""

from agentx_core.store.database import Db, upsert
from agentx_core.store.records import TABLES, columns, rows
from agentx_core.store.spend import sum_up
from agentx_proto.v1 import mesh_pb2 as pb

_GOT_FURTHER = {
    "sessions": "(excluded.moved_at, excluded.state != 'ended') > (moved_at, state != 'ended')",
    "runs": """(excluded.steps, excluded.moved_at, excluded.status = 'running')
               > (steps, moved_at, status = 'running')""",
    "usage": "(excluded.output, excluded.tool_calls) > (output, tool_calls)",
}


def cursor_of(db: Db, machine: str) -> pb.Cursor:
    row = db.execute("SELECT cursor FROM machines WHERE name = ?", (machine,)).fetchone()
    return pb.Cursor.FromString(row[0] if row else b"")


def merge(db: Db, machine: str, update: pb.Update) -> None:
    if update.from_start:
        # What it no longer knows stays as history, but cannot still be running.
        db.execute("UPDATE sessions SET state = 'ended' WHERE machine = ?", (machine,))
        db.execute(
            "UPDATE runs SET status = 'stopped' WHERE status = 'running' AND machine = ?",
            (machine,),
        )
    for table in TABLES:
        may_change = f"machine = excluded.machine OR {_GOT_FURTHER[table]}"
        db.executemany(
            upsert(table, ("machine", *columns(table)), may_change),
            ((machine, *values) for values in rows(table, getattr(update, table))),
        )
    if update.usage:
        sum_up(db)
    db.execute("REPLACE INTO machines VALUES (?, ?)", (machine, update.cursor.SerializeToString()))
