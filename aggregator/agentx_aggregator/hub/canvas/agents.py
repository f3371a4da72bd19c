"""The map's agents: one for each session and each subagent, with their recent runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from agentx_aggregator.fleet.records import Held
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.markdown import markdown
from agentx_aggregator.hub.posts import Origin, acting_run, origin_of, title_of
from agentx_core.figures import cost_usd
from agentx_core.words import RunStatus, SessionState, StepKind, agent_name
from agentx_proto.v1 import mesh_pb2 as pb

_SUBAGENT_STATES: dict[str, str] = {
    RunStatus.RUNNING: SessionState.WORKING,
    RunStatus.FAILED: RunStatus.FAILED,
    SessionState.OFFLINE: SessionState.OFFLINE,
}


@dataclass(frozen=True, slots=True)
class Stretch:
    """A run, as far as it lies in the window."""

    id: str
    started_at: int
    moved_at: int
    is_running: bool
    steps: list[pb.Step]
    replies_html: dict[str, str]
    """By the step's position."""


@dataclass(frozen=True, slots=True)
class Agent:
    id: str
    parent: str | None
    title: str
    kind: str
    """The client's name, or the subagent's type."""
    project: str
    model: str
    state: str
    """A session's state, or `failed` for a subagent."""
    state_since: int
    started_at: int
    moved_at: int
    cost_usd: float | None
    """Since it began. A session's includes its subagents'."""
    has_unpriced: bool
    context_tokens: int
    context_window: int
    origin: Origin
    skew_ms: int
    """How far the clock behind all of these times is ahead of the hub's."""
    runs: list[Stretch]


Drawn = tuple[pb.Run, list[pb.Step]]


def agents_of(visit: Visit, held: Held[pb.Session], drawn: Iterable[Drawn]) -> Iterator[Agent]:
    """The session, then its subagents."""
    session, origin = held.record, origin_of(visit, held.machine)
    machine = visit.fleet.machines.get(held.machine)
    skew_ms = machine.clock_skew_ms if machine else 0
    by_subagent: dict[str, list[Drawn]] = {}
    for run, steps in sorted(drawn, key=lambda each: each[0].started_at):
        by_subagent.setdefault(run.subagent, []).append((run, steps))
    latest_runs = [runs[-1][0] for runs in by_subagent.values()]
    waiting = acting_run(session, latest_runs) if session.state == SessionState.NEEDS_YOU else None

    yield Agent(
        id=session.id,
        parent=None,
        title=title_of(session),
        kind=session.agent_name or agent_name(session.agent),
        project=session.project,
        model=session.model,
        state=session.state,
        state_since=session.state_since,
        started_at=session.started_at or session.state_since,
        moved_at=session.moved_at,
        cost_usd=cost_usd(session) if session.requests else None,
        has_unpriced=session.unpriced_requests > 0,
        context_tokens=session.context_tokens,
        context_window=session.context_window,
        origin=origin,
        skew_ms=skew_ms,
        runs=_stretches(by_subagent.pop("", [])),
    )
    for subagent, runs in by_subagent.items():
        last, steps = runs[-1]
        costs = [cost for run, _ in runs if run.requests and (cost := cost_usd(run)) is not None]
        waits = last is waiting
        yield Agent(
            id=f"{session.id}/{subagent}",
            parent=session.id,
            title=last.description or "Subagent",
            kind=last.subagent_type or "Subagent",
            project=session.project,
            model=last.model,
            state=session.state if waits else _SUBAGENT_STATES.get(last.status, SessionState.ENDED),
            state_since=session.state_since if waits else last.moved_at,
            started_at=runs[0][0].started_at,
            moved_at=last.moved_at,
            cost_usd=sum(costs) if costs else None,
            has_unpriced=any(run.unpriced_requests for run, _ in runs),
            context_tokens=next((s.context_tokens for s in steps[::-1] if s.context_tokens), 0),
            context_window=session.context_window if last.model == session.model else 0,
            origin=origin,
            skew_ms=skew_ms,
            runs=_stretches(runs),
        )


def _stretches(drawn: Sequence[Drawn]) -> list[Stretch]:
    return [
        Stretch(
            id=run.id,
            started_at=run.started_at,
            moved_at=run.moved_at,
            is_running=run.status == RunStatus.RUNNING,
            steps=steps,
            replies_html={
                str(step.position): _as_html(step.text + "…" * step.clipped)
                for step in steps
                if step.kind == StepKind.REPLY and step.text
            },
        )
        for run, steps in drawn
    ]


# Each change sends the same replies again, and a scene has more than `markdown` remembers.
@lru_cache(maxsize=4096)
def _as_html(reply: str) -> str:
    return str(markdown(reply))
