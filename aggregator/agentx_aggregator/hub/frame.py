"""What surrounds every page: the nav's counts, the build line and Happening now."""

from dataclasses import dataclass

from agentx_aggregator.fleet.machine import OWN, Machine, State
from agentx_aggregator.fleet.records import Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.posts import Post, as_posts
from agentx_core.clock import DAY_MS
from agentx_core.store.spend import Spend
from agentx_proto.v1 import mesh_pb2 as pb


@dataclass(frozen=True, slots=True)
class MachineLine:
    name: str
    state: State
    reason: str
    share: str
    build: pb.Build
    indexing: pb.Indexing | None
    is_catching_up: bool
    problems: list[str]
    folders: list[str]


@dataclass(frozen=True, slots=True)
class MachinesPage:
    machines: list[MachineLine]


@dataclass(frozen=True, slots=True)
class Frame:
    open_posts: int
    waiting_posts: int
    live: list[Post]
    month: Spend
    posts_this_week: dict[str, int]
    own: MachineLine
    machines: list[MachineLine]
    is_demo: bool
    version: int


def frame_of(visit: Visit, records: Records, version: int) -> Frame:
    return Frame(
        open_posts=records.count_posts("open"),
        waiting_posts=records.count_posts("waiting"),
        live=as_posts(visit, records, records.live_sessions()),
        month=records.spend(since=visit.calendar.utc_month_start),
        posts_this_week=records.posts_by_agent(since=visit.now - 7 * DAY_MS),
        own=_line(visit.fleet.machines[OWN]),
        machines=[_line(machine) for machine in list(visit.fleet.machines.values())],
        is_demo=visit.hub.is_demo,
        version=version,
    )


async def machines(visit: Visit) -> MachinesPage:
    return MachinesPage([_line(machine) for machine in visit.fleet.machines.values()])


def _line(machine: Machine) -> MachineLine:
    status = machine.status
    return MachineLine(
        name=machine.name,
        state=machine.state,
        reason=machine.reason,
        share=pb.Share.Name(machine.level).lower(),
        build=status.build,
        indexing=status.indexing if status.HasField("indexing") else None,
        is_catching_up=status.HasField("indexing") or machine.is_behind,
        problems=list(status.problems),
        folders=list(status.folders),
    )
