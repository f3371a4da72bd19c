"""System: what agents have reported to this machine through the event protocol."""

import json
from dataclasses import dataclass
from typing import Any

from agentx_aggregator.hub.context import Visit
from agentx_core.store.records import as_dict
from agentx_proto.protocol import EVENTS_PER_PAGE
from agentx_proto.v1 import mesh_pb2 as pb


@dataclass(frozen=True, slots=True)
class SystemPage:
    address: str
    logged_events: int
    queued_events: int
    events: list[dict[str, Any]]
    older: int | None
    entities: dict[str, list[dict[str, Any]]]


async def system(visit: Visit) -> SystemPage:
    asked = pb.ReadSystemRequest(before=visit.number("before") or 0)
    answer = await visit.ask_own_node("ReadSystem", asked, pb.System)
    shown = answer.events[:EVENTS_PER_PAGE]
    entities: dict[str, list[dict[str, Any]]] = {}
    for each in answer.entities:
        entities.setdefault(each.type, []).append(_entity(each))
    return SystemPage(
        answer.address,
        answer.logged_events,
        answer.queued_events,
        [json.loads(event.envelope_json) for event in shown],
        shown[-1].number if len(answer.events) > len(shown) else None,
        entities,
    )


def _entity(found: pb.Entity) -> dict[str, Any]:
    shown = as_dict(found)
    shown["fields"] = json.loads(shown.pop("fields_json"))
    return shown
