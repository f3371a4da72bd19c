"""Who else holds a record, as machines with a synced folder do, so that it outlasts its sender."""

import json
from typing import Any

from agentx_core.store.database import Db
from agentx_core.store.records import TABLES


def note_holders(db: Db, table: str, records: Any, machine: str) -> None:
    """Before they are merged: both the sender and the machine that has them now hold them."""
    sql = f"""SELECT id, machine FROM {table}
              WHERE id IN (SELECT value FROM json_each(?)) AND +machine != ?"""
    shared = db.execute(sql, (json.dumps([record.id for record in records]), machine)).fetchall()
    db.executemany(
        "INSERT OR IGNORE INTO holders VALUES (?, ?, ?)",
        ((table, id, holder) for id, other in shared for holder in (other, machine)),
    )


def hand_over(db: Db, machine: str) -> int:
    """Give another holder each of the machine's records that has one. Returns how many."""
    db.execute("DELETE FROM holders WHERE machine = ?", (machine,))
    handed = 0
    for table in TABLES:
        heirs = f"SELECT holders.machine FROM holders WHERE kind = '{table}' AND id = {table}.id"
        sql = f"UPDATE {table} SET machine = ({heirs}) WHERE machine = ? AND EXISTS ({heirs})"
        handed += db.execute(sql, (machine,)).rowcount
    return handed
