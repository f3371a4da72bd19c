"""Every question that pages ask of the machines' last answers."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from google.protobuf.message import Message

from agentx_aggregator.fleet.history import History, Key, S
from agentx_core.calendar import Calendar
from agentx_core.store.database import Db
from agentx_core.store.records import record, select_list
from agentx_core.store.spend import (
    FOREVER,
    QUARTER_MS,
    SPLITS,
    Spend,
    Sums,
    name_days,
    other_cost_nanousd,
    spend_sql,
)
from agentx_core.words import RunStatus, SessionState
from agentx_proto.share import Level, limit
from agentx_proto.v1 import mesh_pb2 as pb

R = TypeVar("R", bound=Message)

# What a machine was doing when it went away is not what it is doing.
_IS_HERE = "{}.machine IN (SELECT value FROM json_each(:present))"
_LIVE = f"state != 'ended' AND {_IS_HERE.format('sessions')}"
_RUNNING = f"runs.status = 'running' AND {_IS_HERE.format('runs')}"
_AMONG = "IN (SELECT value FROM json_each(:among))"
_RUNS_AND_SESSIONS = "runs JOIN sessions ON sessions.id = runs.session"

POST_TABS = {
    "all": "TRUE",
    "open": f"{_LIVE} AND state != 'idle'",
    "working": f"{_LIVE} AND state = 'working'",
    "waiting": f"{_LIVE} AND state = 'needs_you'",
    "done": "state IN ('idle', 'ended')",
    "failed": "failed_runs > 0",
}
RUN_SPLITS = {
    "agent": "sessions.agent",
    "project": "sessions.project",
    "machine": "runs.machine",
    "day": f"day(runs.started_at / {QUARTER_MS} * {QUARTER_MS})",
}


@dataclass(frozen=True, slots=True)
class Scope:
    """What one reader sees."""

    calendar: Calendar
    level: Level
    machine: str | None
    """The one machine that lists and sums are narrowed to."""
    present: Collection[str]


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
class RunTotals(Sums):
    runs: int = 0
    failed_runs: int = 0
    unpriced_runs: int = 0
    work_ms: int = 0
    requests: int = 0
    unpriced_requests: int = 0
    cost_nanousd: int = 0


_RUN_TOTALS = """count(*), sum(runs.status = 'failed'), sum(runs.unpriced_requests > 0),
    sum(runs.moved_at - runs.started_at), sum(runs.requests), sum(runs.unpriced_requests),
    sum(runs.cost_nanousd)"""


class Records:
    """All answers of one instance are from the same moment, and within the reader's level."""

    def __init__(self, db: Db, scope: Scope, history: History) -> None:
        self._db, self._scope, self._history, self.calendar = db, scope, history, scope.calendar
        self._values = {"machine": scope.machine, "present": json.dumps([*scope.present])}

    # Sessions

    def posts(
        self, tab: str, agent: str | None, before: Place, count: int
    ) -> list[Held[pb.Session]]:
        return self._sessions(
            f"""{self._posts(tab)} AND (moved_at, id) < (:at, :id)
                ORDER BY moved_at DESC, id DESC LIMIT :count""",
            agent=agent,
            count=count,
            **before._asdict(),
        )

    def count_posts(self, tab: str, agent: str | None = None, since: int = 0) -> int:
        index = "live_sessions" if _LIVE in POST_TABS[tab] else "posts_by_time"
        sql = f"""SELECT count(*) FROM sessions INDEXED BY {index}
                  WHERE {self._posts(tab)} AND moved_at >= :since"""
        return int(self._rows(sql, agent=agent, since=since)[0][0])

    def posts_by_agent(self, since: int) -> dict[str, int]:
        sql = f"""SELECT agent, count(*) FROM sessions WHERE {self._posts("all")}
                  AND moved_at >= :since GROUP BY agent ORDER BY 2 DESC"""
        return dict(self._rows(sql, agent=None, since=since))

    def has_agent(self, agent: str) -> bool:
        return bool(self._rows("SELECT 1 FROM sessions WHERE agent = :agent LIMIT 1", agent=agent))

    def sessions(self, ids: Iterable[str]) -> dict[str, Held[pb.Session]]:
        found = self._sessions(f"id {_AMONG}", among=json.dumps([*ids]))
        return {held.record.id: held for held in found}

    def live_sessions(
        self, count: int, machines: Collection[str] | None = None
    ) -> list[Held[pb.Session]]:
        """Those that need someone first, then those at work."""
        where = self._in_scope("sessions") if machines is None else f"machine {_AMONG}"
        # Sorted before whole records are read, since a large fleet has thousands.
        order = "ORDER BY state = 'idle', state = 'working', started_at DESC, id"
        first = f"SELECT seq FROM sessions WHERE {_LIVE} AND {where} {order} LIMIT :count"
        among = json.dumps([*(machines or ())])
        return self._sessions(f"seq IN ({first}) {order}", count=count, among=among)

    def count_live(self) -> dict[str, dict[str, int]]:
        """For each machine, how many sessions are in each state."""
        sql = f"""SELECT machine, state, count(*) FROM sessions
                  WHERE {_LIVE} AND {self._in_scope("sessions")} GROUP BY 1, 2"""
        counts: dict[str, dict[str, int]] = {}
        for machine, state, count in self._rows(sql):
            counts.setdefault(machine, {})[state] = count
        return counts

    def machines_at_work(self, since: int) -> list[str]:
        """Those with someone waiting first, then those whose sessions started last."""
        scope = f"{_IS_HERE.format('sessions')} AND {self._in_scope('sessions')}"
        sql = f"""SELECT machine FROM (
                      SELECT machine, state, started_at FROM sessions
                      WHERE runs > 0 AND moved_at >= :since AND {scope}
                      UNION ALL SELECT machine, state, started_at FROM sessions
                      WHERE state != 'ended' AND state != 'idle' AND {scope})
                  GROUP BY 1 ORDER BY max(state = 'needs_you') DESC, max(started_at) DESC"""
        return [machine for (machine,) in self._rows(sql, since=since)]

    # Runs

    def runs(self, ids: Iterable[str]) -> dict[str, Held[pb.Run]]:
        found = self._runs(f"runs.id {_AMONG}", among=json.dumps([*ids]))
        return {held.record.id: held for held in found}

    def running(self, sessions: Iterable[str]) -> list[Held[pb.Run]]:
        where = f"{_RUNNING} AND session {_AMONG} ORDER BY runs.started_at"
        return self._runs(where, among=json.dumps([*sessions]))

    def thread(self, session: str, before: Place, count: int) -> list[Held[pb.Run]]:
        return self._runs(
            """session = :session AND subagent = '' AND (runs.started_at, runs.id) < (:at, :id)
               ORDER BY runs.started_at DESC, runs.id DESC LIMIT :count""",
            session=session,
            count=count,
            **before._asdict(),
        )

    def turn_after(self, run: pb.Run) -> pb.Run | None:
        found = self._runs(
            """session = :session AND subagent = '' AND (runs.started_at, runs.id) > (:at, :id)
               ORDER BY runs.started_at, runs.id LIMIT 1""",
            session=run.session,
            at=run.started_at,
            id=run.id,
        )
        return found[0].record if found else None

    def subagents(self, session: str, since: int, until: int, count: int) -> list[Held[pb.Run]]:
        return self._runs(
            """session = :session AND subagent != '' AND runs.started_at >= :since
               AND runs.started_at < :until ORDER BY runs.started_at LIMIT :count""",
            session=session,
            since=since,
            until=until,
            count=count,
        )

    def turns(self, matching: RunFilter, before: Place, count: int) -> list[Held[pb.Run]]:
        where, values = self._turns(matching)
        return self._runs(
            f"""{where} AND runs.started_at >= :since AND (runs.started_at, runs.id) < (:at, :id)
                ORDER BY runs.started_at DESC, runs.id DESC LIMIT :count""",
            since=matching.since,
            count=count,
            **values,
            **before._asdict(),
        )

    def run_totals(self, matching: RunFilter) -> RunTotals:
        return sum(self.run_totals_by("agent", matching).values(), RunTotals())

    def run_totals_by(self, split: str, matching: RunFilter) -> dict[str, RunTotals]:
        where, values = self._turns(matching)
        sql = f"""SELECT {RUN_SPLITS[split]}, {_RUN_TOTALS} FROM {_RUNS_AND_SESSIONS} WHERE {where}
                  AND runs.started_at >= :since AND runs.started_at < :until GROUP BY 1"""
        sums = self._sums(RunTotals, sql, values, (matching.since, FOREVER))
        return {name: totals for (name,), totals in sorted(sums.items())}

    # Spend

    def spend(self, since: int = 0, until: int = FOREVER) -> Spend:
        return sum(self.spend_by("model", since, until).values(), Spend())

    def spend_by(self, split: str, since: int = 0, until: int = FOREVER) -> dict[str, Spend]:
        sql = spend_sql([self._split(split)], self._in_scope("spend"))
        sums = self._sums(Spend, sql, {}, (since, until))
        return {name: spend for (name,), spend in sorted(sums.items())}

    def other_cost_nanousd(self, since: int) -> int:
        return other_cost_nanousd(self._db, since, self._scope.machine)

    def daily_spend_by(
        self, split: str, since: int, names: Collection[str] | None = None
    ) -> dict[Key, Spend]:
        """Keyed by day and name."""
        key, where = self._split(split), self._in_scope("spend")
        sql = spend_sql(
            [SPLITS["day"], key], where if names is None else f"{where} AND {key} {_AMONG}"
        )
        return self._sums(Spend, sql, {"among": json.dumps(sorted(names or ()))}, (since, FOREVER))

    def _split(self, split: str) -> str:
        is_withheld = split == "branch" and self._scope.level < pb.ACTIVITY
        return "substr(spend.branch, 0, 0)" if is_withheld else SPLITS[split]

    def _sums(
        self, kind: type[S], sql: str, values: Mapping[str, Any], period: tuple[int, int]
    ) -> dict[Key, S]:
        width = len(kind.__match_args__)

        def ask(since: int, until: int) -> dict[Key, S]:
            rows = self._rows(sql, since=since, until=until, **values)
            return {row[:-width]: kind(*row[-width:]) for row in rows}

        name_days(self._db, self.calendar)
        if ":present" in sql:
            return ask(*period)
        question = (sql, self._scope.machine, *values.values())
        return self._history.sums(self._db, question, ask, period, self.calendar.now)

    def _in_scope(self, table: str) -> str:
        return "TRUE" if self._scope.machine is None else f"{table}.machine = :machine"

    def _posts(self, tab: str) -> str:
        scope = self._in_scope("sessions")
        return f"runs > 0 AND {POST_TABS[tab]} AND agent = coalesce(:agent, agent) AND {scope}"

    def _turns(self, wanted: RunFilter) -> tuple[str, dict[str, Any]]:
        tests = {
            "status": _RUNNING if wanted.status == RunStatus.RUNNING else "runs.status = :status",
            "source": "runs.source = :source",
            "agent": "sessions.agent = :agent",
            "project": "sessions.project = :project",
        }
        values = {name: value for name in tests if (value := getattr(wanted, name)) is not None}
        always = ["runs.subagent = '' AND NOT runs.inherited", self._in_scope("runs")]
        return " AND ".join([*always, *(tests[name] for name in values)]), values

    def _sessions(self, where: str, **values: Any) -> list[Held[pb.Session]]:
        sql = f"SELECT {select_list('sessions')}, machine FROM sessions WHERE {where}"
        found = [self._held(pb.Session, row) for row in self._rows(sql, **values)]
        for held in found:
            if held.machine not in self._scope.present and held.record.state != SessionState.ENDED:
                is_idle = held.record.state == SessionState.IDLE
                held.record.state = SessionState.ENDED if is_idle else SessionState.OFFLINE
        return found

    def _runs(self, where: str, **values: Any) -> list[Held[pb.Run]]:
        sql = f"SELECT {select_list('runs')}, runs.machine FROM {_RUNS_AND_SESSIONS} WHERE {where}"
        found = [self._held(pb.Run, row) for row in self._rows(sql, **values)]
        for held in found:
            if held.machine not in self._scope.present and held.record.status == RunStatus.RUNNING:
                held.record.status = SessionState.OFFLINE
        return found

    def _held(self, kind: type[R], row: Any) -> Held[R]:
        return Held(limit(record(kind, row), self._scope.level), row[-1])

    def _rows(self, sql: str, **values: Any) -> list[Any]:
        return self._db.execute(sql, self._values | values).fetchall()
