"""A machine as pages and the API show it."""

from collections.abc import Mapping
from dataclasses import dataclass

from agentx_aggregator.fleet.machine import OWN, Machine, State
from agentx_aggregator.hub.context import Visit
from agentx_core.clock import HOUR_MS
from agentx_core.words import SessionState
from agentx_proto.share import level_name
from agentx_proto.v1 import mesh_pb2 as pb

# A skew is an estimate, good to half a round trip.
NOTABLE_SKEW_MS = 5000


@dataclass(frozen=True, slots=True)
class MachineLine:
    name: str
    state: State
    share: str
    reason: str
    since: int
    heard_at: int
    is_own: bool
    active: int
    idle: int
    link: str
    grants: list[str]
    round_trip_ms: int
    clock_skew_ms: int
    is_clock_off: bool
    is_cloned: bool
    system: str
    quotas: list[pb.Quota]
    build: pb.Build
    indexing: pb.Indexing | None
    is_catching_up: bool
    problem_count: int
    problems: list[str]
    folders: list[str]


def machines_in_scope(visit: Visit) -> list[Machine]:
    """The hub's own first, then by name."""
    machines = visit.fleet.machines
    return [machines[id] for id in sorted(machines) if visit.machine in (None, id)]


def active_of(states: Mapping[str, int]) -> int:
    return states.get(SessionState.WORKING, 0) + states.get(SessionState.NEEDS_YOU, 0)


def line_of(visit: Visit, machine: Machine, live: Mapping[str, Mapping[str, int]]) -> MachineLine:
    status, states = machine.status, live.get(machine.id, {})
    # These can name addresses and paths.
    sees_all = visit.level == pb.FULL
    return MachineLine(
        name=machine.name,
        state=machine.state,
        share=level_name(machine.level),
        reason=machine.reason if sees_all else "",
        since=machine.since,
        heard_at=machine.heard_at,
        is_own=machine.id == OWN,
        active=active_of(states),
        idle=states.get(SessionState.IDLE, 0),
        link=machine.link.description if sees_all else "",
        grants=list(status.grants),
        round_trip_ms=machine.round_trip_ms,
        clock_skew_ms=machine.clock_skew_ms,
        is_clock_off=abs(machine.clock_skew_ms) > NOTABLE_SKEW_MS + machine.round_trip_ms,
        is_cloned=machine.cloned_at > visit.now - HOUR_MS,
        system=status.system,
        quotas=status.quotas[:8],
        build=status.build,
        indexing=status.indexing if status.HasField("indexing") else None,
        is_catching_up=status.HasField("indexing") or machine.is_behind,
        problem_count=status.problem_count,
        problems=list(status.problems) if sees_all else [],
        folders=list(status.folders) if sees_all else [],
    )
