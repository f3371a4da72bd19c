"""Every question that pages ask of the machines' last answers. The hub's SQL is all here."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from google.protobuf.message import Message

from agentx_core.calendar import Calendar
from agentx_core.store import spend
from agentx_core.store.database import Db
from agentx_core.store.records import record, select_list
from agentx_core.store.spend import FOREVER, Spend
from agentx_proto.v1 import mesh_pb2 as pb

R = TypeVar("R", bound=Message)

POST_TABS = {
    "all": "TRUE",
    "open": "state != 'ended' AND state != 'idle'",
    "working": "state != 'ended' AND state = 'working'",
    "waiting": "state != 'ended' AND state = 'needs_you'",
    "done": "state IN ('idle', 'ended')",
    "failed": "failed_runs > 0",
}
RUN_SPLITS = {
    "agent": "sessions.agent",
    "project": "sessions.project",
    "machine": "runs.machine",
    "status": "runs.status",
    "day": "day(runs.started_at / 900000 * 900000)",
}
_TURNS = "runs.subagent = '' AND NOT runs.inherited"
_RUNS_AND_SESSIONS = "runs JOIN sessions ON sessions.id = runs.session"


@dataclass(frozen=True, slots=True)
class Held(Generic[R]):
    record: R
    machine: str


class Place(NamedTuple):
    """A position in a list that runs from new to old."""

    at: int = FOREVER
    id: str = ""


@dataclass(frozen=True, slots=True)
class RunFilter:
    """None matches anything."""

    since: int = 0
    status: str | None = None
    agent: str | None = None
    project: str | None = None
    source: str | None = None


@dataclass(frozen=True, slots=True)
class RunTotals:
    runs: int = 0
    failed_runs: int = 0
    unpriced_runs: int = 0
    work_ms: int = 0
    requests: int = 0
    unpriced_requests: int = 0
    cost_nanousd: int = 0


_RUN_TOTALS = ", ".join(
    f"coalesce(sum({term}), 0)"
    for term in (
        *("1", "runs.status = 'failed'", "runs.unpriced_requests > 0"),
        *("runs.moved_at - runs.started_at", "runs.requests", "runs.unpriced_requests"),
        "runs.cost_nanousd",
    )
)


class Records:
    """All answers of one instance are from the same moment."""

    def __init__(self, db: Db, calendar: Calendar) -> None:
        self._db, self.calendar = db, calendar

    # Sessions

    def posts(
        self, tab: str, agent: str | None, before: Place, limit: int
    ) -> list[Held[pb.Session]]:
        return self._sessions(
            f"""runs > 0 AND {POST_TABS[tab]} AND agent = coalesce(?, agent)
                AND (moved_at, id) < (?, ?) ORDER BY moved_at DESC, id DESC LIMIT ?""",
            (agent, *before, limit),
        )

    def count_posts(self, tab: str, agent: str | None = None, since: int = 0) -> int:
        sql = f"""SELECT count(*) FROM sessions WHERE runs > 0 AND {POST_TABS[tab]}
                  AND agent = coalesce(?, agent) AND moved_at >= ?"""
        return int(self._db.execute(sql, (agent, since)).fetchone()[0])

    def posts_by_agent(self, since: int) -> dict[str, int]:
        sql = """SELECT agent, count(*) FROM sessions WHERE runs > 0 AND moved_at >= ?
                 GROUP BY agent ORDER BY 2 DESC"""
        return dict(self._db.execute(sql, (since,)))

    def has_agent(self, agent: str) -> bool:
        sql = "SELECT 1 FROM sessions WHERE agent = ? LIMIT 1"
        return self._db.execute(sql, (agent,)).fetchone() is not None

    def sessions(self, ids: Iterable[str]) -> dict[str, Held[pb.Session]]:
        found = self._sessions("id IN (SELECT value FROM json_each(?))", (json.dumps([*ids]),))
        return {held.record.id: held for held in found}

    def live_sessions(self) -> list[Held[pb.Session]]:
        """Those that need someone first, then those at work."""
        return self._sessions(
            "state != 'ended' ORDER BY state = 'idle', state = 'working', started_at DESC, id", ()
        )

    # Runs

    def runs(self, ids: Iterable[str]) -> dict[str, Held[pb.Run]]:
        found = self._runs("runs.id IN (SELECT value FROM json_each(?))", (json.dumps([*ids]),))
        return {held.record.id: held for held in found}

    def running(self) -> list[Held[pb.Run]]:
        return self._runs("runs.status = 'running' ORDER BY runs.started_at", ())

    def thread(self, session: str, before: Place, limit: int) -> list[Held[pb.Run]]:
        return self._runs(
            """session = ? AND subagent = '' AND (runs.started_at, runs.id) < (?, ?)
               ORDER BY runs.started_at DESC, runs.id DESC LIMIT ?""",
            (session, *before, limit),
        )

    def turn_after(self, run: pb.Run) -> pb.Run | None:
        found = self._runs(
            """session = ? AND subagent = '' AND (runs.started_at, runs.id) > (?, ?)
               ORDER BY runs.started_at, runs.id LIMIT 1""",
            (run.session, run.started_at, run.id),
        )
        return found[0].record if found else None

    def subagents(self, session: str, since: int, until: int, limit: int) -> list[Held[pb.Run]]:
        return self._runs(
            """session = ? AND subagent != '' AND runs.started_at >= ? AND runs.started_at < ?
               ORDER BY runs.started_at LIMIT ?""",
            (session, since, until, limit),
        )

    def turns(self, matching: RunFilter, before: Place, limit: int) -> list[Held[pb.Run]]:
        where, values = _matching(matching)
        return self._runs(
            f"""{where} AND (runs.started_at, runs.id) < (?, ?)
                ORDER BY runs.started_at DESC, runs.id DESC LIMIT ?""",
            (*values, *before, limit),
        )

    def run_totals(self, matching: RunFilter) -> RunTotals:
        where, values = _matching(matching)
        sql = f"SELECT {_RUN_TOTALS} FROM {_RUNS_AND_SESSIONS} WHERE {where}"
        return RunTotals(*self._db.execute(sql, values).fetchone())

    def run_totals_by(self, split: str, matching: RunFilter) -> dict[str, RunTotals]:
        spend.name_days(self._db, self.calendar)
        where, values = _matching(matching)
        sql = f"""SELECT {RUN_SPLITS[split]}, {_RUN_TOTALS} FROM {_RUNS_AND_SESSIONS}
                  WHERE {where} GROUP BY 1 ORDER BY 1"""
        return {row[0]: RunTotals(*row[1:]) for row in self._db.execute(sql, values)}

    def machines_at_work(self, since: int) -> list[str]:
        sql = """SELECT machine FROM runs WHERE moved_at >= ?
                 UNION SELECT machine FROM runs WHERE status = 'running'"""
        return [machine for (machine,) in self._db.execute(sql, (since,))]

    # Spend

    def spend(self, since: int = 0, until: int = FOREVER) -> Spend:
        return spend.total_spend(self._db, since, until)

    def spend_by(self, split: str, since: int = 0, until: int = FOREVER) -> dict[str, Spend]:
        return spend.spend_by(self._db, self.calendar, split, since, until)

    def daily_spend_by(self, split: str, since: int) -> dict[tuple[str, ...], Spend]:
        return spend.spend_by_each(self._db, self.calendar, ("day", split), since)

    def _sessions(self, where: str, values: tuple[Any, ...]) -> list[Held[pb.Session]]:
        sql = f"SELECT {select_list('sessions')}, machine FROM sessions WHERE {where}"
        return [Held(record(pb.Session, row), row[-1]) for row in self._db.execute(sql, values)]

    def _runs(self, where: str, values: tuple[Any, ...]) -> list[Held[pb.Run]]:
        sql = f"SELECT {select_list('runs')}, runs.machine FROM {_RUNS_AND_SESSIONS} WHERE {where}"
        return [Held(record(pb.Run, row), row[-1]) for row in self._db.execute(sql, values)]


def _matching(wanted: RunFilter) -> tuple[str, tuple[Any, ...]]:
    tests = {
        "runs.started_at >= ?": wanted.since,
        "runs.status = ?": wanted.status,
        "runs.source = ?": wanted.source,
        "sessions.agent = ?": wanted.agent,
        "sessions.project = ?": wanted.project,
    }
    asked = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join([_TURNS, *asked]), tuple(asked.values())
