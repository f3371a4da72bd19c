"""The append-only log, and all that follows from an event being added to it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from agentx_core.store.database import Db
from agentx_node.events import entities, threads
from agentx_node.events.envelope import Envelope, usage_of
from agentx_node.index.reported import Request, save_requests
from agentx_proto.protocol import EVENTS_PER_PAGE
from agentx_proto.v1 import mesh_pb2 as pb

ENTITIES_OF_A_TYPE = 50
LISTED_TYPES = ("agent", "application", "routine", "memory", "skill", "project")
MAX_LISTED_CHARS = 4000


class Sender(NamedTuple):
    """What a credential may do."""

    agent: str | None = None
    """The one actor that it may speak for, or None for any."""
    is_owner: bool = False
    may_send: bool = True


class Result(msgspec.Struct, rename="camel", omit_defaults=True):
    status: int
    event_id: str = ""
    error: str = ""


def append(db: Db, events: Sequence[Envelope], sender: Sender, now: int) -> list[Result]:
    by_thread: dict[str, list[Envelope]] = {}
    results, requests, actors = [], [], {}
    for event in events:
        if sender.agent not in (None, event.actor.id):
            refusal = f"This token is for the actor {sender.agent}, not {event.actor.id}."
            results.append(Result(403, event.event_id, refusal))
            continue
        thread, correlation = threads.thread_of(db, event), threads.correlation_of(event)
        row = (event.event_id, *threads.order(event), event.actor.id, correlation, thread)
        sql = "INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)"
        if not db.execute(sql, (*row, msgspec.json.encode(event))).rowcount:
            results.append(_seen_before(db, event))
            continue
        results.append(_apply(db, event, sender))
        actors[event.actor.id] = event.actor
        by_thread.setdefault(thread, []).append(event)
        if usage := usage_of(event):
            session = threads.session_of(db, thread or f"agent/{event.actor.id}")
            counts = (usage.input, usage.output, usage.cache_read, usage.cache_write)
            origin = (f"event/{event.event_id}", session, event.actor.id, event.project_id or "")
            requests.append(Request(*origin, usage.model, event.at, *counts))

    for actor in actors.values():
        threads.hear_from(db, actor.id, now)
        if actor.type == "agent":
            threads.introduce(db, actor.id, actor.name or "")
    for thread, added in by_thread.items():
        if thread:
            threads.extend(db, thread, added, now)
    save_requests(db, requests)
    return results


def _seen_before(db: Db, event: Envelope) -> Result:
    (actor,) = db.execute("SELECT actor FROM events WHERE id = ?", (event.event_id,)).fetchone()
    if actor == event.actor.id:
        return Result(200, event.event_id)
    return Result(409, event.event_id, "Not logged: another actor has this `eventId`. Use a UUID.")


def _apply(db: Db, event: Envelope, sender: Sender) -> Result:
    for named in (event.actor, event.entity):
        if named:
            entities.note(db, named, event)
    try:
        if event.patch and event.entity:
            is_person = sender.is_owner and event.actor.type != "agent"
            entities.patch(db, event.entity, event, may_patch_anything=is_person)
    except entities.Stale as error:
        return Result(409, event.event_id, f"Logged, but not patched: {error}")
    except entities.NotAllowed as error:
        return Result(403, event.event_id, f"Logged, but not patched: {error}")
    return Result(202, event.event_id)


def read_system(db: Db, request: pb.ReadSystemRequest) -> pb.System:
    """The log is in the order of the events' own times, whichever arrived first."""
    (logged,) = db.execute("SELECT coalesce(max(number), 0) FROM events").fetchone()
    system = pb.System(logged_events=logged)
    older = "(at, rank) < (SELECT at, rank FROM events WHERE number = ?)"
    sql = f"""SELECT number, envelope FROM events WHERE {older if request.before else "? = 0"}
              ORDER BY at DESC, rank DESC LIMIT ?"""
    for number, envelope in db.execute(sql, (request.before, EVENTS_PER_PAGE + 1)):
        system.events.add(number=number, envelope_json=envelope)
    for kind in LISTED_TYPES:
        where = "type = ? ORDER BY changed_at DESC, id LIMIT ?"
        for entity in entities.read(db, where, (kind, ENTITIES_OF_A_TYPE)):
            if len(entity.fields_json) > MAX_LISTED_CHARS:
                entity.fields_json = "{}"
            system.entities.append(entity)
    return system
