"""Takes a machine's update into the hub's store.

A record is kept once, under its id, so a folder synced to two machines counts once. It belongs
to the machine that sent it first, until another shows that it has got further.
"""

from collections.abc import Iterator
from typing import Any

from agentx_aggregator.fleet.copies import stored_cursor, withhold
from agentx_aggregator.fleet.history import forget_history, settled_before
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
# One machine's absurd numbers must not break everyone's calendar or overflow everyone's sums.
_LATEST_MS = 4_102_444_800_000
_LARGEST = 10**14


def merge(db: Db, machine: str, after: pb.Cursor, update: pb.Update, now: int) -> pb.Cursor | None:
    """Returns the cursor to go on from, or None for a machine that has been removed."""
    if (stored := stored_cursor(db, machine)) != after:
        return stored
    if update.cursor.level < after.level:
        withhold(db, machine, update.cursor.level)
    if update.from_start and after.epoch:
        # What it no longer knows stays as history, but cannot still be running.
        db.execute("UPDATE sessions SET state = 'ended' WHERE machine = ?", (machine,))
        sql = "UPDATE runs SET status = 'stopped' WHERE status = 'running' AND machine = ?"
        db.execute(sql, (machine,))
        forget_history(db)

    touched = [now]
    for table in TABLES:
        if records := getattr(update, table):
            may_change = f"machine = excluded.machine OR {_GOT_FURTHER[table]}"
            sql = upsert(table, (*columns(table), "machine"), may_change)
            changed = db.executemany(sql, _bounded_rows(table, records, machine)).rowcount
            if changed and table == "runs":
                touched += (run.started_at for run in update.runs)
    if update.usage:
        touched += sum_up(db).values()
    if min(touched) < settled_before(now):
        forget_history(db)
    db.execute(
        "UPDATE machines SET cursor = ?, status = ?, heard_at = ? WHERE id = ?",
        (update.cursor.SerializeToString(), update.status.SerializeToString(), now, machine),
    )
    return update.cursor


def _bounded_rows(table: str, records: Any, machine: str) -> Iterator[list[Any]]:
    fields: Any = TABLES[table].DESCRIPTOR.fields
    bounds = [
        (index, 0, _LATEST_MS)
        if name == "at" or name.endswith(("_at", "_since"))
        else (index, -_LARGEST if name == "saved_nanousd" else 0, _LARGEST)
        for index, (name, field) in enumerate(zip(columns(table), fields, strict=True))
        if field.type == field.TYPE_INT64
    ]
    for row in rows(table, records):
        for index, least, most in bounds:
            if (value := row[index]) is not None and not least <= value <= most:
                row[index] = min(max(value, least), most)
        row.append(machine)
        yield row
