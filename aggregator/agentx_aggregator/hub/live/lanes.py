"""Swimlanes: one for each session and each subagent, with steps placed in a window of time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from agentx_aggregator.fleet.records import Held
from agentx_aggregator.hub.posts import acting_run, title_of
from agentx_aggregator.hub.wording import duration
from agentx_core.words import RunStatus, SessionState, StepKind
from agentx_proto.v1 import mesh_pb2 as pb

MIN_WIDTH_PERCENT = 0.45
MAX_LANES = 40


@dataclass(frozen=True, slots=True)
class Mark:
    kind: str
    category: str
    failed: bool
    is_open: bool
    left_percent: float
    width_percent: float
    label: str
    run: str
    position: int


@dataclass(slots=True)
class Lane:
    session: str
    subagent: str
    title: str
    detail: str
    machine: str
    run: str
    """The latest run in it."""
    marks: list[Mark] = field(default_factory=list)


def lanes_of(
    answers: Iterable[pb.Lanes],
    window_ms: int,
    runs: Mapping[str, Held[pb.Run]],
    sessions: Mapping[str, Held[pb.Session]],
    name_of: Callable[[str], str],
) -> list[Lane]:
    drawn = [
        (runs[lane.run].record, lane.steps, answer.now)
        for answer in answers
        for lane in answer.lanes
        if lane.run in runs and lane.steps
    ]
    lanes: dict[tuple[str, str], Lane] = {}
    for run, steps, now in sorted(drawn, key=lambda each: each[0].started_at):
        session, machine = sessions[run.session].record, name_of(sessions[run.session].machine)
        siblings = (other for other, *_ in drawn if other.session == session.id)
        waits = session.state == SessionState.NEEDS_YOU and acting_run(session, siblings) is run
        # A subagent hangs under its session, even where the session itself did nothing.
        own = Lane(session.id, "", title_of(session), session.project, machine, run.id)
        lane = lanes.setdefault((session.id, ""), own)
        if run.subagent:
            title = run.description or "Subagent"
            under = Lane(session.id, run.subagent, title, run.subagent_type, "", run.id)
            lane = lanes.setdefault((session.id, run.subagent), under)
        lane.run = run.id
        lane.marks += (_mark(step, run, waits, now, window_ms) for step in steps)
    # The order stays put while sessions work, so that a lane does not move under the pointer.
    return sorted(
        lanes.values(), key=lambda lane: (-sessions[lane.session].record.started_at, lane.session)
    )[:MAX_LANES]


def _mark(step: pb.Step, run: pb.Run, waits: bool, now: int, window_ms: int) -> Mark:
    def percent(at: int) -> float:
        return min(max(100 - (now - at) * 100 / window_ms, 0), 100)

    is_open = not step.ended_at and run.status == RunStatus.RUNNING
    ended_at = step.ended_at or (now if is_open else step.at)
    left = min(percent(step.at), 100 - MIN_WIDTH_PERCENT)
    width = max(percent(ended_at) - left, MIN_WIDTH_PERCENT)
    if step.kind == StepKind.TOOL:
        parts = (
            step.tool,
            step.subject or step.summary,
            duration(ended_at - step.at),
            "failed" * step.failed,
        )
        label = " · ".join(part for part in parts if part)
    else:
        label = step.kind.capitalize()
    category = "waiting" if is_open and waits else step.category
    place = (round(left, 2), round(width, 2))
    return Mark(step.kind, category, step.failed, is_open, *place, label, run.id, step.position)
