"""Spend: usage summed ahead of time, so that reports never read single requests."""

from dataclasses import dataclass, fields
from functools import cache

from agentx_core.calendar import Calendar
from agentx_core.store.database import Db, fact, last_seq, set_fact

QUARTER_MS = 900_000
FOREVER = 2**62


@dataclass(frozen=True, slots=True)
class Spend:
    requests: int = 0
    unpriced_requests: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    tool_calls: int = 0
    cost_nanousd: int = 0
    saved_nanousd: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(*(getattr(self, name) + getattr(other, name) for name in _COLUMNS))


_COLUMNS = [field.name for field in fields(Spend)]
SUM_OF_SPEND = ", ".join(f"coalesce(sum(spend.{name}), 0)" for name in _COLUMNS)
SUM_OF_USAGE = "count(*), count(*) - count(cost_nanousd), " + ", ".join(
    f"coalesce(sum({name}), 0)" for name in _COLUMNS[2:]
)

SPLITS = {
    "day": "day(spend.at)",
    "week": "date(day(spend.at), '-6 days', 'weekday 1')",
    "month": "substr(day(spend.at), 1, 7)",
    "model": "spend.model",
    "project": "coalesce(sessions.project, '')",
    "branch": "spend.branch",
    "agent": "coalesce(sessions.agent, '')",
    "session": "spend.session",
    "machine": "spend.machine",
}


def sum_up(db: Db) -> dict[str, int]:
    """Bring the sums in line with the usage, in the transaction that changed it.

    Returns the sessions whose spend changed, each with the earliest time at which it did.
    """
    db.execute(
        f"""INSERT OR IGNORE INTO stale_spend
            SELECT DISTINCT session, at / {QUARTER_MS} * {QUARTER_MS}
            FROM usage NOT INDEXED WHERE seq > ?""",
        (fact(db, "summed_usage"),),
    )
    db.execute("DELETE FROM spend WHERE (session, at) IN (SELECT session, at FROM stale_spend)")
    db.execute(
        f"""INSERT INTO spend
            SELECT stale.at, stale.session, model, branch, machine, {SUM_OF_USAGE}
            FROM stale_spend AS stale CROSS JOIN usage ON usage.session = stale.session
                AND usage.at >= stale.at AND usage.at < stale.at + {QUARTER_MS}
            GROUP BY stale.session, stale.at, model, branch, machine"""
    )
    changed = dict(db.execute("SELECT session, min(at) FROM stale_spend GROUP BY session"))
    db.execute("DELETE FROM stale_spend")
    set_fact(db, "summed_usage", last_seq(db, "usage"))
    return changed


def spend_by(
    db: Db, calendar: Calendar, split: str, since: int = 0, until: int = FOREVER
) -> dict[str, Spend]:
    """Spend in a period, for each value of one of the `SPLITS`."""
    rows = spend_by_each(db, calendar, (split,), since, until)
    return {name: spend for (name,), spend in rows.items()}


def spend_by_each(
    db: Db, calendar: Calendar, splits: tuple[str, ...], since: int = 0, until: int = FOREVER
) -> dict[tuple[str, ...], Spend]:
    name_days(db, calendar)
    keys = ", ".join(SPLITS[split] for split in splits)
    join = "LEFT JOIN sessions ON sessions.id = spend.session" if "sessions." in keys else ""
    rows = db.execute(
        f"""SELECT {keys}, {SUM_OF_SPEND} FROM spend {join}
            WHERE spend.at >= ? AND spend.at < ? GROUP BY {keys} ORDER BY {keys}""",
        (since, until),
    )
    return {row[: len(splits)]: Spend(*row[len(splits) :]) for row in rows}


def total_spend(db: Db, since: int = 0, until: int = FOREVER) -> Spend:
    sql = f"SELECT {SUM_OF_SPEND} FROM spend WHERE at >= ? AND at < ?"
    return Spend(*db.execute(sql, (since, until)).fetchone())


def name_days(db: Db, calendar: Calendar) -> None:
    """Give SQL `day(at)`, the ISO date in the calendar's zone."""
    day = cache(lambda at: calendar.day_of(at).isoformat())
    db.create_function("day", 1, day, deterministic=True)
