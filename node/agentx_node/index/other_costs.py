"""What a client's own running total shows beyond the requests that are on record.

Claude Code names sessions and searches the web with requests that it writes to no transcript.
"""

import json
from collections.abc import Iterable
from functools import cache

from agentx_core.prices.table import Prices
from agentx_core.store.database import Db, put
from agentx_core.store.doubles import TELEMETRY
from agentx_node.collectors.base import PRICED_COLUMNS, ClientTotal

# Below this, the difference is the client's own estimate for a response that was cut off.
_NOISE_NANOUSD = 100_000


def save_totals(db: Db, session: str, totals: Iterable[ClientTotal]) -> None:
    db.executemany(
        """INSERT INTO client_totals VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
           SET until = min(until, excluded.until),
               cost_nanousd = max(cost_nanousd, excluded.cost_nanousd)""",
        [(session, *total) for total in totals],
    )


def restate_other_costs(db: Db, sessions: Iterable[str]) -> None:
    """For these sessions and their forks."""
    rows = db.execute(
        """WITH changed AS (SELECT value FROM json_each(?))
           SELECT session, max(at), until, client_totals.started_at, client_totals.cost_nanousd,
               forked_from, inherited_until
           FROM client_totals JOIN sessions ON id = session
           WHERE session IN (
               SELECT * FROM changed UNION
               SELECT id FROM sessions WHERE forked_from != '' AND forked_from IN changed)
           GROUP BY session""",
        (json.dumps([*sessions]),),
    )
    for session, at, until, started_at, total, parent, inherited_until in rows.fetchall():
        other = total - _recorded(db, session, until)
        # `--fork-session` starts from its parent's total, and keeps its parent's start time.
        if started_at <= inherited_until:
            other -= _total_when_forked(db, parent, inherited_until)
        other = other if other >= _NOISE_NANOUSD else 0
        put(db, "sessions", {"id": session, "other_cost_nanousd": other, "other_cost_at": at})


def _total_when_forked(db: Db, parent: str, at: int) -> int:
    sql = """SELECT cost_nanousd FROM client_totals WHERE session = ? AND at <= ?
             ORDER BY at DESC LIMIT 1"""
    stated = db.execute(sql, (parent, at)).fetchone()
    return int(stated[0]) if stated else _recorded(db, parent, at + 1)


def _recorded(db: Db, session: str, until: int) -> int:
    """At list prices, as the client's total is."""
    rows = db.execute(
        f"""SELECT {", ".join(PRICED_COLUMNS)} FROM usage
            WHERE session = ? AND NOT withdrawn AND (at < ? OR id GLOB '{TELEMETRY}*')""",
        (session, until),
    )
    cost = _list_prices().cost
    # With a model that has no price, nothing can be said about the rest.
    return sum(2**50 if (paid := cost(*row)[0]) is None else paid for row in rows)


@cache
def _list_prices() -> Prices:
    return Prices({})
