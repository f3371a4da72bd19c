"""Takes a machine's update into the hub's store.

A record is kept once, under its id, so a folder synced to two machines counts once. It belongs
to the machine that sent it first, until another shows that it has got further, or as far and
shares more.
"""

import json

from agentx_aggregator.fleet.bounds import bounded_rows
from agentx_aggregator.fleet.copies import sharing_less, stored_cursor, withhold
from agentx_aggregator.fleet.history import forget_history, settled_before
from agentx_aggregator.fleet.holders import note_holders
from agentx_core.store.database import Db, upsert
from agentx_core.store.records import TABLES, columns
from agentx_core.store.spend import sum_up
from agentx_proto.v1 import mesh_pb2 as pb

# How far a record has got. `{0}` names the stored one or the one on offer.
_PROGRESS = {
    "sessions": "{0}.moved_at, {0}.state != 'ended'",
    "runs": "{0}.steps, {0}.moved_at, {0}.status = 'running'",
    "usage": "{0}.output, {0}.tool_calls",
}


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

    touched, outranked = [now], json.dumps(sharing_less(db, update.cursor.level))
    for table in TABLES:
        if records := getattr(update, table):
            note_holders(db, table, records, machine)
            rows = ((*row, machine, outranked) for row in bounded_rows(table, records))
            changed = db.executemany(_merging(table), rows).rowcount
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


def _merging(table: str) -> str:
    """Takes a record's columns, its sender, and a JSON list of the machines that lose a tie."""
    offered, stored = map(_PROGRESS[table].format, ("excluded", table))
    may_change = f"""machine = excluded.machine OR ({offered}) > ({stored})
        OR ({offered}) = ({stored}) AND machine IN (SELECT value FROM json_each(?))"""
    return upsert(table, (*columns(table), "machine"), may_change)
