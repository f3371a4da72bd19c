"""The changes after a cursor, a message's worth at a time."""

import secrets

from agentx_core.store.database import Db, last_seq
from agentx_core.store.records import TABLES, record, select_list
from agentx_proto.v1 import mesh_pb2 as pb

# gRPC ends the whole stream on a message over 4 MiB.
MAX_UPDATE_BYTES = 1_000_000
MAX_RECORDS = 1000


def new_epoch(db: Db) -> pb.Cursor:
    """Where the feed stands as the node starts."""
    return pb.Cursor(epoch=secrets.token_hex(8), **{table: last_seq(db, table) for table in TABLES})


def remember_epoch(db: Db, epoch: pb.Cursor) -> None:
    db.execute("INSERT INTO epochs (cursor) VALUES (?)", (epoch.SerializeToString(),))


def can_resume(db: Db, after: pb.Cursor, current: pb.Cursor) -> bool:
    """False if the hub has seen changes that this store has not: it was wiped or restored."""
    following = current
    for (stored,) in db.execute("SELECT cursor FROM epochs ORDER BY number DESC"):
        epoch = pb.Cursor.FromString(stored)
        if epoch.epoch == after.epoch != current.epoch:
            return all(getattr(after, table) <= getattr(following, table) for table in TABLES)
        following = epoch
    return after.epoch == current.epoch


def changes_after(db: Db, after: pb.Cursor) -> pb.Update:
    """Sessions go first, so that a hub has posts to show long before it has every request."""
    update, room = pb.Update(cursor=after), MAX_UPDATE_BYTES
    for table, kind in TABLES.items():
        records = getattr(update, table)
        rows = db.execute(
            f"SELECT {select_list(table)}, seq FROM {table} WHERE seq > ? ORDER BY seq",
            (getattr(after, table),),
        )
        for number, row in enumerate(rows):
            if room <= 0 or number == MAX_RECORDS:
                update.behind = True
                return update
            records.append(changed := record(kind, row))
            room -= changed.ByteSize()
            setattr(update.cursor, table, row[-1])
    return update
