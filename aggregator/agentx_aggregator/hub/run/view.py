"""One run on its own: its steps as they happen."""

from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.fleet import Missing
from agentx_aggregator.fleet.records import Held, Place, Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.feed.view import find_post
from agentx_aggregator.hub.posts import Origin, Post, RunRow, as_rows, origin_of
from agentx_core.store.spend import FOREVER
from agentx_proto.v1 import mesh_pb2 as pb

STEPS_PER_PAGE = 40
MAX_SUBAGENTS = 100


@dataclass(frozen=True, slots=True)
class Surroundings:
    row: RunRow
    post: Post
    subagents: list[RunRow]
    previous_run: str | None
    """For a subagent, the turn that started it."""
    next_run: str | None


@dataclass(frozen=True, slots=True)
class RunPage:
    about: Surroundings
    steps: list[pb.Step]
    earlier: int | None
    """The `from` that gives the steps before these."""
    later: int | None
    missing: Missing | None


@dataclass(frozen=True, slots=True)
class StepDetail:
    origin: Origin
    step: pb.Step | None
    missing: Missing | None


async def run(visit: Visit) -> RunPage:
    def find(records: Records) -> tuple[str, Surroundings]:
        held = _find_run(visit, records)
        return held.machine, _surroundings(visit, records, held)

    machine, about = await visit.read(find)
    total = about.row.run.steps
    if (first := visit.number("from")) is None:
        # The start moves a page at a time, so that steps do not slide away as new ones arrive.
        first, count = max(0, total // STEPS_PER_PAGE - 1) * STEPS_PER_PAGE + 1, 3 * STEPS_PER_PAGE
    else:
        first, count = max(1, first), STEPS_PER_PAGE
    asked = pb.ListStepsRequest(run=about.row.id, first=first, limit=count, cap=visit.level)
    answer = await visit.fleet.ask(machine, "ListSteps", asked, pb.Steps, visit.patience_seconds)
    if isinstance(answer, Missing):
        return RunPage(about, [], None, None, answer)
    earlier = max(1, first - STEPS_PER_PAGE) if first > 1 else None
    later = first + count if first + count <= total else None
    return RunPage(about, list(answer.steps), earlier, later, None)


async def step(visit: Visit) -> StepDetail:
    held = await visit.read(lambda records: _find_run(visit, records))
    position = int(visit.part("position"))
    asked = pb.ReadStepRequest(run=held.record.id, position=position, cap=visit.level)
    answer = await visit.fleet.ask(held.machine, "ReadStep", asked, pb.Step, visit.patience_seconds)
    if isinstance(answer, Missing):
        return StepDetail(origin_of(visit, held.machine), None, answer)
    if not answer.position:
        raise web.HTTPNotFound(text="This run has no such step.")
    return StepDetail(origin_of(visit, held.machine), answer, None)


def _find_run(visit: Visit, records: Records) -> Held[pb.Run]:
    for held in records.runs([visit.part("id")]).values():
        return held
    raise web.HTTPNotFound(text="This run is not on the Hub.")


def _surroundings(visit: Visit, records: Records, held: Held[pb.Run]) -> Surroundings:
    run = held.record
    previous = records.thread(run.session, Place(run.started_at, run.id), count=1)
    following = None if run.subagent else records.turn_after(run)
    until = following.started_at if following else FOREVER
    subagents = (
        [] if run.subagent else records.subagents(run.session, run.started_at, until, MAX_SUBAGENTS)
    )
    row, *subagent_rows = as_rows(visit, records, [held, *subagents])
    return Surroundings(
        row,
        find_post(visit, records, run.session),
        subagent_rows,
        previous[0].record.id if previous else None,
        following.id if following else None,
    )
