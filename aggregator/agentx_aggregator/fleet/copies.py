"""The hub's copy of each machine as a whole: starting it, thinning it and purging it."""

import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agentx_aggregator.fleet.history import forget_history
from agentx_aggregator.fleet.holders import hand_over
from agentx_core.store.database import Db, last_seq, set_fact
from agentx_core.store.records import TABLES
from agentx_core.store.spend import sum_up
from agentx_proto.share import Level, level_of, limit
from agentx_proto.v1 import mesh_pb2 as pb

_HOLDING = (*TABLES, "spend")


class Copy(NamedTuple):
    cursor: pb.Cursor
    status: pb.Status
    heard_at: int


def all_copies(db: Db) -> dict[str, Copy]:
    rows = db.execute("SELECT id, cursor, status, heard_at FROM machines ORDER BY id")
    return {
        id: Copy(pb.Cursor.FromString(cursor), pb.Status.FromString(status), heard_at)
        for id, cursor, status, heard_at in rows
    }


def agent_names(db: Db) -> dict[str, str]:
    return dict(db.execute("SELECT agent, agent_name FROM sessions WHERE agent_name != ''"))


def stored_cursor(db: Db, machine: str) -> pb.Cursor | None:
    row = db.execute("SELECT cursor FROM machines WHERE id = ?", (machine,)).fetchone()
    return pb.Cursor.FromString(row[0]) if row else None


def sharing_less(db: Db, level: Level) -> list[str]:
    rows = db.execute("SELECT id, cursor FROM machines")
    return [id for id, cursor in rows if pb.Cursor.FromString(cursor).level < level]


def follow_renames(db: Db, names: Mapping[str, str]) -> None:
    """A copy goes with its key, also when names are swapped. `names` is by fingerprint."""
    keys = dict(db.execute("SELECT id, fingerprint FROM machines WHERE fingerprint != ''"))
    holders = {key: id for id, key in keys.items()}
    moves = {
        holders[key]: name
        for key, name in names.items()
        if key in holders and keys.get(name) != key
    }
    if not moves:
        return
    taken = {*keys, *names.values()}
    # A machine that has left may still have a name that is wanted, and keeps its own history.
    for id in sorted((keys.keys() & moves.values()) - moves.keys()):
        spare = (f"{id[:50]}-former-{number}" for number in itertools.count(1))
        moves[id] = next(name for name in spare if name not in taken)
        taken.add(moves[id])
    # No machine's name has a slash.
    for old in moves:
        _rename(db, old, f"/{old}")
    for old, new in moves.items():
        _rename(db, f"/{old}", new)
    sum_up(db)
    forget_history(db)


def _rename(db: Db, old: str, new: str) -> None:
    db.execute("UPDATE machines SET id = ? WHERE id = ?", (new, old))
    for table in (*TABLES, "holders"):
        db.execute(f"UPDATE {table} SET machine = ? WHERE machine = ?", (new, old))


def enrol(db: Db, machine: str, fingerprint: str) -> None:
    db.execute(
        """INSERT INTO machines (id, fingerprint) VALUES (?, ?) ON CONFLICT (id)
           DO UPDATE SET fingerprint = excluded.fingerprint
           WHERE fingerprint != excluded.fingerprint""",
        (machine, fingerprint),
    )


def note_heard(db: Db, heard: Iterable[tuple[int, bytes, str]]) -> None:
    """Takes each machine's time, status and id."""
    db.executemany("UPDATE machines SET heard_at = ?, status = ? WHERE id = ?", heard)


def withhold(db: Db, machine: str, level: Level) -> None:
    """Clear all that is above `level`, as if the machine had never sent it."""
    for table, kind in TABLES.items():
        blanks = {
            field.name: "'[]'" if field.is_repeated else "''"
            for field in kind.DESCRIPTOR.fields
            if level_of(field) > level
        }
        if blanks:
            names, values = ", ".join(blanks), ", ".join(blanks.values())
            sql = f"UPDATE {table} SET ({names}) = ({values}) WHERE machine = ?"
            db.execute(f"{sql} AND ({names}) != ({values})", (machine,))
    sum_up(db)
    forget_history(db)
    cursor, status, _ = all_copies(db)[machine]
    cursor.level = level
    db.execute(
        "UPDATE machines SET cursor = ?, status = ? WHERE id = ?",
        (cursor.SerializeToString(), limit(status, level).SerializeToString(), machine),
    )


def purge(db: Db, machine: str) -> None:
    """Records that another machine also holds stay, but with none of this one's text."""
    if stored_cursor(db, machine) is not None:
        withhold(db, machine, pb.METADATA)
    handed = hand_over(db, machine)
    sum_up(db)
    db.execute("DELETE FROM machines WHERE id = ?", (machine,))
    deleted = [
        db.execute(f"DELETE FROM {t} WHERE machine = ?", (machine,)).rowcount for t in _HOLDING
    ]
    if not handed and not any(deleted):
        return
    set_fact(db, "summed_usage", last_seq(db, "usage"))
    forget_history(db)
    # Others may hold records that were kept under this machine's name, so all send theirs again.
    for id, copy in all_copies(db).items():
        start = pb.Cursor(epoch=copy.cursor.epoch, level=copy.cursor.level)
        db.execute("UPDATE machines SET cursor = ? WHERE id = ?", (start.SerializeToString(), id))
