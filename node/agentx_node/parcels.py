"""Text to and from other machines. It waits in the store until the hub has relayed it."""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from agentx_core.errors import AgentXError
from agentx_core.store.database import Db
from agentx_node.redaction import safe
from agentx_proto.v1 import mesh_pb2 as pb

MAX_CHARS = 20_000
MAX_AT_ONCE = 20


class Listed(NamedTuple):
    at: int
    machine: str
    state: str
    refusal: str
    text: str


def send(db: Db, machine: str, text: str, now: int) -> None:
    if not 0 < len(text) <= MAX_CHARS:
        raise AgentXError(f"A message must have from 1 to {MAX_CHARS:,} characters.")
    _add(db, secrets.token_hex(16), machine, text, "waiting", now)


def receive(db: Db, parcel: pb.Parcel, now: int) -> None:
    _add(db, parcel.id, parcel.machine, parcel.text, "received", now)


def outbox(db: Db) -> list[pb.Parcel]:
    """One for each addressee: order is kept, and one that is away holds up no other."""
    rows = db.execute(
        """SELECT id, machine, text, min(number) FROM parcels WHERE state = 'waiting'
           GROUP BY machine ORDER BY random() LIMIT ?""",
        (MAX_AT_ONCE,),
    )
    return [pb.Parcel(id=id, machine=machine, text=text) for id, machine, text, _ in rows]


def settle(db: Db, receipts: Iterable[pb.Outcome]) -> None:
    db.executemany(
        "UPDATE parcels SET state = ?, refusal = ? WHERE state = 'waiting' AND id = ?",
        [("refused" if each.refusal else "delivered", each.refusal, each.id) for each in receipts],
    )


def all_parcels(db: Db) -> list[Listed]:
    rows = db.execute(f"SELECT {', '.join(Listed._fields)} FROM parcels ORDER BY number")
    return [Listed(*row) for row in rows]


def _add(db: Db, id: str, machine: str, text: str, state: str, now: int) -> None:
    db.execute(
        "INSERT INTO parcels (id, machine, text, state, at) VALUES (?, ?, ?, ?, ?)",
        (id, machine, safe(text, MAX_CHARS), state, now),
    )
