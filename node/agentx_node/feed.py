"""The changes after a cursor, a message's worth at a time."""

import secrets
from typing import Any

from agentx_core.store.database import Db, last_seq
from agentx_core.store.records import TABLES, record, select_list
from agentx_proto.protocol import MAX_UPDATE_BYTES, MAX_UPDATE_RECORDS
from agentx_proto.share import Level
from agentx_proto.v1 import mesh_pb2 as pb


def new_epoch(db: Db) -> pb.Cursor:
    """Where the feed stands as the node starts."""
    ends: dict[str, Any] = {table: last_seq(db, table) for table in TABLES}
    return pb.Cursor(epoch=secrets.token_hex(8), **ends)


def remember_epoch(db: Db, epoch: pb.Cursor) -> None:
    db.execute("INSERT INTO epochs (cursor) VALUES (?)", (epoch.SerializeToString(),))


def can_resume(db: Db, after: pb.Cursor, current: pb.Cursor) -> bool:
    """False if the hub has seen changes that this store has not: it was wiped or restored."""
    if after.epoch == current.epoch:
        return True
    following = current
    for (stored,) in db.execute("SELECT cursor FROM epochs ORDER BY number DESC"):
        epoch = pb.Cursor.FromString(stored)
        if epoch.epoch == after.epoch:
            return all(getattr(after, table) <= getattr(following, table) for table in TABLES)
        following = epoch
    return False


def update_after(db: Db, request: pb.FollowRequest, current: pb.Cursor, level: Level) -> pb.Update:
    """Sessions go first, so that a hub has posts to show long before it has every request."""
    resumes = request.after.level == level and can_resume(db, request.after, current)
    update = pb.Update(cursor=request.after if resumes else None, from_start=not resumes)
    update.cursor.epoch, update.cursor.level = current.epoch, level
    bytes_left, records_left = min(request.max_bytes, MAX_UPDATE_BYTES), MAX_UPDATE_RECORDS
    for table, kind in TABLES.items():
        records = getattr(update, table)
        rows = db.execute(
            f"SELECT {select_list(table)}, seq FROM {table} WHERE seq > ? ORDER BY seq",
            (getattr(update.cursor, table),),
        )
        for row in rows:
            if bytes_left <= 0 or not records_left:
                update.behind = True
                return update
            records.append(changed := record(kind, row))
            bytes_left, records_left = bytes_left - changed.ByteSize(), records_left - 1
            setattr(update.cursor, table, row[-1])
    return update
