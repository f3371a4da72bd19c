"""Works out what a session and its runs show from their parts: status, result and cost."""

import json
from collections.abc import Mapping
from sqlite3 import Row

from agentx_core.store.database import Db, put
from agentx_core.store.spend import FOREVER, SUM_OF_SPEND, SUM_OF_USAGE, Spend
from agentx_core.words import RunStatus, SessionState

_TURNS = "FROM runs WHERE session = :id AND subagent = ''"
_OWN_TURNS = f"{_TURNS} AND NOT inherited"


def restate(db: Db, changed: Mapping[str, int]) -> None:
    """Restate sessions, each from the time of its earliest change."""
    sessions = db.execute(
        """SELECT id, state, live_since, inherited_until FROM sessions
           WHERE id IN (SELECT value FROM json_each(?))
               AND EXISTS (SELECT 1 FROM runs WHERE session = sessions.id)""",
        (json.dumps(list(changed)),),
    )
    for session in sessions.fetchall():
        _restate_runs(db, session, changed[session["id"]])
        _restate_session(db, session["id"])


def _restate_runs(db: Db, session: Row, since: int) -> None:
    runs = db.execute(
        """SELECT id, subagent, status, unfinished, started_at, moved_at FROM runs
           WHERE session = ? ORDER BY started_at DESC, id""",
        (session["id"],),
    ).fetchall()
    is_active = session["state"] in (SessionState.WORKING, SessionState.NEEDS_YOU)
    first_turn = next((run for run in reversed(runs) if not run["subagent"]), None)
    next_turn_at = FOREVER
    for run in runs:
        id, subagent, status, unfinished, started_at, moved_at = run
        if subagent:
            period, can_run = (started_at, moved_at + 1), moved_at >= session["live_since"]
        else:
            # The turns share out all of the session's time, so their costs add up to its cost.
            period = (0 if run is first_turn else started_at, next_turn_at)
            can_run, next_turn_at = next_turn_at == FOREVER, started_at
        if period[1] < since and not unfinished:
            continue
        if unfinished:
            status = (RunStatus.RUNNING if is_active and can_run else RunStatus.STOPPED).value
        spend = db.execute(
            f"""SELECT {SUM_OF_USAGE} FROM usage
                WHERE session = ? AND at >= ? AND at < ? AND ? IN ('', subagent)
                    AND NOT withdrawn""",
            (session["id"], *period, subagent),
        ).fetchone()
        inherited = int(not subagent and started_at <= session["inherited_until"])
        put(db, "runs", {"id": id, "status": status, "inherited": inherited, **_figures(spend)})


def _restate_session(db: Db, id: str) -> None:
    summary = db.execute(
        f"""SELECT
                count(*) AS runs,
                coalesce(sum(status = 'failed'), 0) AS failed_runs,
                coalesce(sum(moved_at - started_at), 0) AS work_ms,
                coalesce(min(started_at), 0) AS started_at,
                (SELECT max(moved_at) FROM runs WHERE session = :id) AS moved_at,
                coalesce((SELECT prompt {_OWN_TURNS} AND prompt != ''
                          ORDER BY started_at LIMIT 1), '') AS request
            {_OWN_TURNS}""",
        {"id": id},
    ).fetchone()
    answered = db.execute(
        f"SELECT id, reply {_OWN_TURNS} AND reply != '' ORDER BY started_at DESC LIMIT 1",
        {"id": id},
    ).fetchone()
    spend = db.execute(f"SELECT {SUM_OF_SPEND} FROM spend WHERE session = ?", (id,)).fetchone()
    result = dict(zip(("result_run", "result"), answered or ("", ""), strict=True))
    figures = {"tool_calls": Spend(*spend).tool_calls, **_figures(spend)}
    put(db, "sessions", {"id": id, **summary, **result, **figures})


def _figures(sums: Row) -> dict[str, int]:
    spend = Spend(*sums)
    return {
        "requests": spend.requests,
        "unpriced_requests": spend.unpriced_requests,
        "tokens": spend.tokens,
        "output_tokens": spend.output,
        "cost_nanousd": spend.cost_nanousd,
    }
