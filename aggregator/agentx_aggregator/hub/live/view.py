"""Live: a card for each session, and what each did in the last minutes."""

from dataclasses import dataclass

from agentx_aggregator.fleet.fleet import Missing
from agentx_aggregator.fleet.records import Place, Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.live.lanes import Lane, lanes_of
from agentx_aggregator.hub.posts import Post, as_posts
from agentx_core.clock import MINUTE_MS
from agentx_core.words import SessionState
from agentx_proto.v1 import mesh_pb2 as pb

WINDOW_MINUTES = ("2", "10", "30", "120")
MAX_CARDS = 48
MAX_ENDED = 12
MAX_LANE_MACHINES = 8


@dataclass(frozen=True, slots=True)
class Timeline:
    minutes: int
    lanes: list[Lane]
    missing: list[Missing]
    machines_left_out: int


@dataclass(frozen=True, slots=True)
class LivePage:
    live_count: int
    sessions: list[Post]
    ended: list[Post]
    """Sessions that moved within the window and have since ended, or gone offline."""
    timeline: Timeline


async def live(visit: Visit) -> LivePage:
    drawn = await _timeline(visit)
    since = visit.now - drawn.minutes * MINUTE_MS

    def build(records: Records) -> LivePage:
        ended = [
            held
            for held in records.posts("all", None, Place(), MAX_CARDS)
            if held.record.state in (SessionState.ENDED, SessionState.OFFLINE)
            and held.record.moved_at >= since
        ]
        return LivePage(
            sum(sum(states.values()) for states in records.count_live().values()),
            as_posts(visit, records, records.live_sessions(MAX_CARDS)),
            as_posts(visit, records, ended[:MAX_ENDED]),
            drawn,
        )

    return await visit.read(build)


async def _timeline(visit: Visit) -> Timeline:
    minutes = int(visit.choice("minutes", WINDOW_MINUTES, "10"))
    window_ms = minutes * MINUTE_MS
    at_work = await visit.read(lambda records: records.machines_at_work(visit.now - window_ms))
    asked = pb.ListLanesRequest(window_ms=window_ms, cap=visit.level)
    answered, missing = await visit.hub.latest.ask(
        at_work[:MAX_LANE_MACHINES], "ListLanes", asked, pb.Lanes, visit.patience_seconds
    )
    answers = list(answered.values())

    def build(records: Records) -> Timeline:
        runs = records.runs(lane.run for answer in answers for lane in answer.lanes)
        sessions = records.sessions({held.record.session for held in runs.values()})
        lanes = lanes_of(answers, window_ms, runs, sessions, visit.fleet.name_of)
        return Timeline(minutes, lanes, missing, max(0, len(at_work) - MAX_LANE_MACHINES))

    return await visit.read(build)
