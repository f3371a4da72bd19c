"""Posts and runs as every page shows them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from agentx_aggregator.fleet.machine import OWN
from agentx_aggregator.fleet.records import Held, Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.wording import first_line
from agentx_core.figures import cost_usd
from agentx_core.words import SessionState
from agentx_proto.share import level_name
from agentx_proto.v1 import mesh_pb2 as pb

_STATUSES: dict[str, str] = {
    SessionState.QUEUED: "queued",
    SessionState.WORKING: "in_progress",
    SessionState.NEEDS_YOU: "waiting_owner",
    SessionState.OFFLINE: "offline",
}


@dataclass(frozen=True, slots=True)
class Origin:
    """The machine that a record came from, and how much of it this reader gets."""

    name: str
    is_own: bool
    share: str
    is_capped_for_viewers: bool
    heard_at: int


@dataclass(frozen=True, slots=True)
class Post:
    """A terminal session: its title or first prompt is the request, its last reply the result."""

    id: str
    status: str
    title: str
    result: str
    cost_usd: float | None
    machine: str
    origin: Origin
    session: pb.Session
    turn: pb.Run | None
    """The turn that is running."""
    subagents: list[pb.Run]
    """Those that are running."""

    @property
    def acting(self) -> pb.Run | None:
        """The run whose tool call is under way, or waits for permission."""
        return acting_run(
            self.session, [self.turn, *self.subagents] if self.turn else self.subagents
        )


@dataclass(frozen=True, slots=True)
class RunRow:
    id: str
    title: str
    agent: str
    project: str
    machine: str
    origin: Origin
    cost_usd: float | None
    run: pb.Run


def acting_run(session: pb.Session, running: Iterable[pb.Run]) -> pb.Run | None:
    calling = [run for run in running if run.action_tool]
    if session.state == SessionState.NEEDS_YOU:
        # The client does not say which call asks. It is the one that began nearest the prompt.
        return min(
            calling, key=lambda run: abs(run.action_since - session.state_since), default=None
        )
    return next(iter(calling), None)


def origin_of(visit: Visit, id: str) -> Origin:
    level, heard_at = visit.fleet.last_word_from(id)
    shown = level_name(min(level, visit.level))
    return Origin(
        visit.fleet.name_of(id), id == OWN and visit.is_owner, shown, visit.level < level, heard_at
    )


def as_posts(visit: Visit, records: Records, sessions: Collection[Held[pb.Session]]) -> list[Post]:
    running: dict[str, list[pb.Run]] = {}
    for held in records.running(held.record.id for held in sessions):
        running.setdefault(held.record.session, []).append(held.record)

    def post(session: pb.Session, origin: Origin) -> Post:
        runs = running.get(session.id, [])
        return Post(
            id=session.id,
            status=_STATUSES.get(session.state, "done"),
            title=title_of(session),
            result=session.result,
            cost_usd=cost_usd(session) if session.requests else None,
            machine=origin.name,
            origin=origin,
            session=session,
            turn=next((run for run in runs if not run.subagent), None),
            subagents=[run for run in runs if run.subagent],
        )

    return [post(held.record, origin_of(visit, held.machine)) for held in sessions]


def as_rows(visit: Visit, records: Records, runs: list[Held[pb.Run]]) -> list[RunRow]:
    sessions = records.sessions({held.record.session for held in runs})

    def row(run: pb.Run, origin: Origin) -> RunRow:
        session = sessions[run.session].record
        return RunRow(
            id=run.id,
            title=run.description
            or first_line(run.prompt)
            or ("Subagent" if run.subagent else title_of(session)),
            agent=session.agent,
            project=session.project,
            machine=origin.name,
            origin=origin,
            cost_usd=cost_usd(run) if run.requests else None,
            run=run,
        )

    return [row(held.record, origin_of(visit, held.machine)) for held in runs]


def title_of(session: pb.Session) -> str:
    untitled = f"Session in {session.project}" if session.project else "Untitled session"
    return session.title or first_line(session.request) or untitled
