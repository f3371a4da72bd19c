"""What events say about things: agents, applications, routines, memories, skills, projects."""

import json
from typing import Any

from agentx_core.store.database import Db
from agentx_node.events.envelope import Envelope, Named
from agentx_proto.v1 import mesh_pb2 as pb

MAX_FIELDS_BYTES = 256 * 1024

_PASSED = frozenset({"ok", "healthy", "success", "passed", "connected", "up", "completed"})
# What an event says of its entity even with no patch.
_STATES = {
    "application.connected": "connected",
    "application.disconnected": "disconnected",
    "memory.deleted": "deleted",
    "routine.started": "running",
    "routine.completed": "completed",
    "routine.error": "error",
}


class Stale(Exception):
    pass


class NotAllowed(Exception):
    pass


def note(db: Db, named: Named, event: Envelope) -> None:
    """By the events' own times, so that the order in which they arrive does not matter."""
    key, at = (named.type, named.id), event.at
    db.execute(
        """INSERT INTO entities (type, id, name, changed_at) VALUES (?, ?, ?, ?) ON CONFLICT
           DO UPDATE SET changed_at = max(changed_at, excluded.changed_at), name =
               iif(excluded.name != '' AND (name = '' OR excluded.changed_at >= changed_at),
                   excluded.name, name)""",
        (*key, named.name or "", at),
    )
    if named is not (event.entity or event.actor):
        return
    where = "WHERE type = ? AND id = ?"
    if state := _STATES.get(event.event_type):
        sql = f"UPDATE entities SET state = ?, state_at = ? {where} AND state_at <= ?"
        db.execute(sql, (state, at, *key, at))
    if (passed := _health_check(event)) is not None:
        sql = f"UPDATE entities SET is_healthy = ?, checked_at = ? {where} AND checked_at <= ?"
        db.execute(sql, (passed, at, *key, at))


def patch(db: Db, entity: Named, event: Envelope, may_patch_anything: bool) -> None:
    """An agent's fields are its own. Any other field belongs to the actor that first set it."""
    key, actor, changes = (entity.type, entity.id), event.actor.id, event.patch or {}
    sql = "SELECT version, fields, owners FROM entities WHERE type = ? AND id = ?"
    version, stored, owned = db.execute(sql, key).fetchone()
    if entity.type == "agent" and entity.id != actor and not may_patch_anything:
        raise NotAllowed(f"{actor} may not patch the agent {entity.id}.")
    if (event.version or 0) <= version:
        raise Stale(f"`version` {event.version} is not newer than the entity's {version}.")
    owners: dict[str, str] = json.loads(owned)
    if event.event_type == "task.claimed":
        owners = dict.fromkeys(owners, actor)
    foreign = [name for name in changes if owners.get(name, actor) != actor]
    if foreign and entity.type != "agent" and not may_patch_anything:
        raise NotAllowed(f"`patch.{foreign[0]}` belongs to {owners[foreign[0]]}, not to {actor}.")
    fields = json.dumps(json.loads(stored) | changes)
    if len(fields) > MAX_FIELDS_BYTES:
        raise NotAllowed(
            f"`patch` would make the entity larger than {MAX_FIELDS_BYTES // 1024} KiB."
        )
    db.execute(
        "UPDATE entities SET version = ?, fields = ?, owners = ? WHERE type = ? AND id = ?",
        (event.version, fields, json.dumps(dict.fromkeys(changes, actor) | owners), *key),
    )


def read(db: Db, where: str, values: tuple[Any, ...]) -> list[pb.Entity]:
    rows = db.execute(
        f"""SELECT type, id, name, max(version, 0) AS version, changed_at, fields, state, is_healthy
            FROM entities WHERE {where}""",
        values,
    )
    return [
        pb.Entity(**dict(zip(row.keys()[:5], row, strict=False)), fields_json=_shown(*row[5:]))
        for row in rows
    ]


def _shown(stored: str, state: str, is_healthy: int) -> str:
    """Saying "connected" does not make it so: that takes a health check that passed."""
    fields = json.loads(stored)
    if state and ("status" not in fields or state in ("disconnected", "deleted")):
        fields["status"] = state
    if not is_healthy:
        if str(fields.get("status")).strip().lower() == "connected":
            fields["status"] = "unverified"
        if fields.get("connected"):
            fields["connected"] = False
    return json.dumps(fields)


def _health_check(event: Envelope) -> bool | None:
    if event.event_type == "application.disconnected":
        return False
    match event.metadata:
        case {"healthCheck": {"ok": bool(passed)}}:
            return passed
    if event.event_type == "system.health":
        return (event.status or "").lower() in _PASSED
    return None
