"""Keeps each session's state in step with the processes that are alive."""

import json
from typing import Any

from agentx_core.clock import MINUTE_MS
from agentx_core.store.database import Db, Store, put
from agentx_core.store.spend import FOREVER
from agentx_core.words import REPORTED, SessionState
from agentx_node.collectors.base import Collector, Presence
from agentx_node.collectors.folders import project_of
from agentx_node.index.summaries import restate

# For a client that does not say who runs: how long an unfinished run may be silent.
SILENCE_MS = 5 * MINUTE_MS

_ENDED = Presence("", "", SessionState.ENDED, state_since=0, live_since=0)
_URGENCY = (SessionState.IDLE, SessionState.WORKING, SessionState.NEEDS_YOU)


def update_presence(store: Store, collector: Collector, now: int) -> None:
    told = collector.presence()
    with store.reading() as db:
        found = _guess(db, collector.agent, now) if told is None else told
        rows = db.execute(
            f"""SELECT {", ".join(_columns(_ENDED))} FROM sessions
                WHERE state != 'ended' AND agent = ? AND id NOT GLOB '{REPORTED}*'""",
            (collector.agent,),
        )
        stored = {row["id"]: dict(row) for row in rows}

    # A session that is open in two terminals shows the more urgent one.
    live = {one.session: one for one in sorted(found, key=lambda one: _URGENCY.index(one.state))}
    ended = [_ENDED._replace(session=id) for id in stored.keys() - live.keys()]
    changed = [one for one in (*live.values(), *ended) if _columns(one) != stored.get(one.session)]
    if not changed:
        return
    with store.writing() as db:
        for one in changed:
            put(db, "sessions", _columns(one) | {"agent": collector.agent})
            if one.cwd:
                place = {"id": one.session, "project": project_of(one.cwd)}
                put(db, "sessions", place, "project = ''")
        restate(db, {one.session: FOREVER for one in changed})


def _columns(presence: Presence) -> dict[str, Any]:
    tasks = [{"label": label, "started_at": at} for label, at in presence.job_tasks]
    return {
        "id": presence.session,
        "state": presence.state.value,
        "state_since": presence.state_since,
        "live_since": presence.live_since,
        "waiting_for": presence.waiting_for,
        "job_detail": presence.job_detail,
        "job_tasks": json.dumps(tasks),
    }


def _guess(db: Db, agent: str, now: int) -> list[Presence]:
    rows = db.execute(
        f"""SELECT session, min(runs.started_at)
           FROM runs INDEXED BY runs_by_move JOIN sessions ON sessions.id = session
           WHERE runs.moved_at BETWEEN ? AND ? AND unfinished AND agent = ?
               AND session NOT GLOB '{REPORTED}*' GROUP BY session""",
        (now - SILENCE_MS, now + SILENCE_MS, agent),
    )
    return [Presence(session, "", SessionState.WORKING, since, since) for session, since in rows]
