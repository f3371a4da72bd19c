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
MAX_ENDED = 12


@dataclass(frozen=True, slots=True)
class LivePage:
    minutes: int
    sessions: list[Post]
    ended: list[Post]
    """Sessions that moved within the window and have since ended."""
    lanes: list[Lane]
    missing: list[Missing]


async def live(visit: Visit) -> LivePage:
    minutes = int(visit.choice("minutes", WINDOW_MINUTES, "10"))
    window_ms = minutes * MINUTE_MS
    since = visit.now - window_ms
    machines = await visit.read(lambda records: records.machines_at_work(since))
    asked = pb.ListLanesRequest(window_ms=window_ms)
    answers, missing = await visit.fleet.ask_each(machines, "ListLanes", asked, pb.Lanes)

    def build(records: Records) -> LivePage:
        runs = records.runs(lane.run for answer in answers for lane in answer.lanes)
        sessions = records.sessions({held.record.session for held in runs.values()})
        ended = [
            held
            for held in records.posts("done", None, Place(), MAX_ENDED)
            if held.record.state == SessionState.ENDED and held.record.moved_at >= since
        ]
        return LivePage(
            minutes,
            as_posts(visit, records, records.live_sessions()),
            as_posts(visit, records, ended),
            lanes_of(answers, window_ms, runs, sessions),
            missing,
        )

    return await visit.read(build)
