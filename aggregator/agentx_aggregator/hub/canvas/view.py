"""Canvas: a map of the agents at work. The page holds the filters, and draws the scene itself."""

from collections import defaultdict
from dataclasses import dataclass

from agentx_aggregator.fleet.fleet import Missing
from agentx_aggregator.fleet.records import Held, Place, Records
from agentx_aggregator.hub.canvas.agents import Agent, Drawn, agents_of
from agentx_aggregator.hub.context import Visit
from agentx_core.clock import MINUTE_MS
from agentx_proto.v1 import mesh_pb2 as pb

WINDOW_MINUTES = ("10", "30", "120")
MAX_SESSIONS = 150
MAX_MACHINES = 8
# A project's sessions are looked for among this many.
MAX_CANDIDATES = 500
# The page asks again soon, and a slow machine's answer serves that request.
SCENE_PATIENCE_SECONDS = 0.3


@dataclass(frozen=True, slots=True)
class CanvasPage:
    minutes: int
    project: str | None
    projects: list[str]
    keeps_ended: bool


@dataclass(frozen=True, slots=True)
class Scene:
    now: int
    since: int
    agents: list[Agent]
    missing: list[Missing]
    sessions_left_out: int


async def canvas(visit: Visit) -> CanvasPage:
    minutes, project = _minutes(visit), visit.text("project")
    recent = await visit.read(lambda records: _recent(records, visit.now - minutes * MINUTE_MS))
    projects = {held.record.project for held in recent} | {project}
    keeps_ended = visit.choice("ended", ("0", "1"), "0") == "1"
    return CanvasPage(minutes, project, sorted(filter(None, projects)), keeps_ended)


async def scene(visit: Visit) -> Scene:
    window_ms, project = _minutes(visit) * MINUTE_MS, visit.text("project")
    since = visit.now - window_ms
    recent, at_work = await visit.read(
        lambda records: (_recent(records, since), records.machines_at_work(since))
    )
    wanted = [held for held in recent if project in (None, held.record.project)]
    in_view = {held.machine for held in wanted}
    machines = [machine for machine in at_work if machine in in_view]
    shown = [held for held in wanted if held.machine not in machines[MAX_MACHINES:]][:MAX_SESSIONS]

    asked = pb.ReadSceneRequest(window_ms=window_ms, project=project or "", cap=visit.level)
    answers, missing = await visit.hub.latest.ask(
        machines[:MAX_MACHINES], "ReadScene", asked, pb.Lanes, SCENE_PATIENCE_SECONDS
    )
    lanes = {(id, lane.run): lane for id, answer in answers.items() for lane in answer.lanes}

    def build(records: Records) -> Scene:
        drawn: dict[str, list[Drawn]] = defaultdict(list)
        for id, held in records.runs(run for _, run in lanes).items():
            # A machine speaks only for its own runs.
            if lane := lanes.get((held.machine, id)):
                drawn[held.record.session].append((held.record, list(lane.steps)))
        agents = [each for held in shown for each in agents_of(visit, held, drawn[held.record.id])]
        return Scene(visit.now, since, agents, missing, len(wanted) - len(shown))

    return await visit.read(build)


def _minutes(visit: Visit) -> int:
    return int(visit.choice("minutes", WINDOW_MINUTES, "30"))


def _recent(records: Records, since: int) -> list[Held[pb.Session]]:
    """Live sessions, then the others that moved in the window."""
    posts = records.posts("all", None, Place(), MAX_CANDIDATES)
    moved = [held for held in posts if held.record.moved_at >= since]
    found = {held.record.id: held for held in records.live_sessions(MAX_CANDIDATES) + moved}
    return list(found.values())
