"""What surrounds every page: the nav's counts, the build line, notices and Happening now."""

from dataclasses import dataclass

from agentx_aggregator.fleet.machine import OWN, Machine, State
from agentx_aggregator.fleet.records import Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.machines.lines import MachineLine, active_of, line_of, machines_in_scope
from agentx_aggregator.hub.posts import Post, as_posts
from agentx_core.clock import DAY_MS
from agentx_core.store.spend import Spend
from agentx_proto.v1 import mesh_pb2 as pb

MAX_LINES = 6
MAX_POSTS = 5


@dataclass(frozen=True, slots=True)
class Frame:
    open_posts: int
    waiting_posts: int
    live_count: int
    active_count: int
    month: Spend
    posts_this_week: dict[str, int]
    happening: list[tuple[MachineLine, list[Post]]]
    machine_count: int
    answering: int
    machine_names: list[str]
    """All that the filter offers, those that have left included."""
    own: MachineLine | None
    reporting: pb.Reporting | None
    problems: list[str]
    build: pb.Build
    is_owner: bool
    is_demo: bool
    version: int


def frame_of(visit: Visit, records: Records, version: int) -> Frame:
    hub, fleet = visit.hub, visit.fleet
    machines, live = machines_in_scope(visit), records.count_live()
    active = [held for held in records.live_sessions(MAX_POSTS) if held.record.state != "idle"]
    posts, busy = as_posts(visit, records, active), {held.machine for held in active}
    # A large fleet has no room for all: those with a post to show, then those in trouble.
    chosen = sorted(machines, key=lambda m: (m.id not in busy, m.id != OWN, m.state is State.UP))
    shown = set(chosen[:MAX_LINES])
    own = fleet.machines.get(OWN)
    return Frame(
        open_posts=records.count_posts("open"),
        waiting_posts=records.count_posts("waiting"),
        live_count=sum(sum(states.values()) for states in live.values()),
        active_count=sum(map(active_of, live.values())),
        month=records.spend(since=visit.calendar.utc_month_start),
        posts_this_week=records.posts_by_agent(since=visit.now - 7 * DAY_MS),
        happening=[
            (
                line_of(visit, machine, live),
                [post for post in posts if post.machine == machine.name],
            )
            for machine in machines
            if machine in shown
        ],
        machine_count=len(machines),
        answering=sum(machine.state is State.UP for machine in machines),
        machine_names=sorted(map(fleet.name_of, {*fleet.machines, *fleet.former})),
        own=line_of(visit, own, live) if own else None,
        reporting=own.status.reporting if own and visit.is_owner else None,
        problems=_problems(visit, own) if visit.is_owner else [],
        build=pb.Build(
            version=hub.build.version,
            commit=hub.build.commit,
            started_at=hub.started_at,
            restart_pending=hub.build.is_outdated(),
        ),
        is_owner=visit.is_owner,
        is_demo=hub.is_demo,
        version=version,
    )


def _problems(visit: Visit, own: Machine | None) -> list[str]:
    problems = [
        *visit.hub.start_problems,
        *visit.fleet.problems,
        *visit.hub.people.tokens.problems(),
    ]
    if own:
        reporting = own.status.reporting
        problems += [*own.status.problems, own.reason, "" if reporting.hub else reporting.problem]
    return [problem for problem in problems if problem]
