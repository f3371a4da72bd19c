"""Posts and runs as every page shows them."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentx_aggregator.fleet.records import Held, Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.wording import first_line
from agentx_core.figures import cost_usd
from agentx_core.words import SessionState
from agentx_proto.v1 import mesh_pb2 as pb

_STATUSES: dict[str, str] = {
    SessionState.WORKING: "in_progress",
    SessionState.NEEDS_YOU: "waiting_owner",
}


@dataclass(frozen=True, slots=True)
class Post:
    """A terminal session: its title or first prompt is the request, its last reply the result."""

    id: str
    status: str
    title: str
    result: str
    cost_usd: float | None
    machine: str
    session: pb.Session
    turn: pb.Run | None
    """The turn that is running."""
    subagents: list[pb.Run]
    """Those that are running."""

    @property
    def acting(self) -> pb.Run | None:
        """The run whose tool call is under way, or waits for permission."""
        runs = [self.turn, *self.subagents] if self.turn else self.subagents
        return next((run for run in runs if run.action_tool), None)


@dataclass(frozen=True, slots=True)
class RunRow:
    id: str
    title: str
    agent: str
    project: str
    machine: str
    cost_usd: float | None
    run: pb.Run


def as_posts(visit: Visit, records: Records, sessions: Iterable[Held[pb.Session]]) -> list[Post]:
    running: dict[str, list[pb.Run]] = {}
    for held in records.running():
        running.setdefault(held.record.session, []).append(held.record)

    def post(session: pb.Session, machine: str) -> Post:
        runs = running.get(session.id, [])
        return Post(
            id=session.id,
            status=_STATUSES.get(session.state, "done"),
            title=title_of(session),
            result=session.result,
            cost_usd=cost_usd(session) if session.requests else None,
            machine=visit.fleet.name_of(machine),
            session=session,
            turn=next((run for run in runs if not run.subagent), None),
            subagents=[run for run in runs if run.subagent],
        )

    return [post(held.record, held.machine) for held in sessions]


def as_rows(visit: Visit, records: Records, runs: list[Held[pb.Run]]) -> list[RunRow]:
    sessions = records.sessions({held.record.session for held in runs})

    def row(run: pb.Run, machine: str) -> RunRow:
        session = sessions[run.session].record
        return RunRow(
            id=run.id,
            title=run.description or first_line(run.prompt) or title_of(session),
            agent=session.agent,
            project=session.project,
            machine=visit.fleet.name_of(machine),
            cost_usd=cost_usd(run) if run.requests else None,
            run=run,
        )

    return [row(held.record, held.machine) for held in runs]


def title_of(session: pb.Session) -> str:
    untitled = f"Session in {session.project}" if session.project else "Untitled session"
    return session.title or first_line(session.request) or untitled
