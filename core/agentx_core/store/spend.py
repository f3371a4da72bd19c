"""Spend: usage summed ahead of time, so that reports never read single requests."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from operator import add, attrgetter
from typing import ClassVar, Self

from agentx_core.calendar import Calendar
from agentx_core.store.database import Db, fact, last_seq, set_fact
from agentx_core.store.doubles import withdraw_doubles

QUARTER_MS = 900_000
FOREVER = 2**62


class Sums:
    """A dataclass of numbers that add up field by field."""

    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]

    def __add__(self, other: Self) -> Self:
        values = attrgetter(*self.__match_args__)
        return type(self)(*map(add, values(self), values(other)))


@dataclass(frozen=True, slots=True)
class Spend(Sums):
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
    withdraw_doubles(db, fact(db, "summed_usage"))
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
                AND usage.at >= stale.at AND usage.at < stale.at + {QUARTER_MS} AND NOT withdrawn
            GROUP BY stale.session, stale.at, model, branch, machine"""
    )
    changed = dict(db.execute("SELECT session, min(at) FROM stale_spend GROUP BY session"))
    db.execute("DELETE FROM stale_spend")
    set_fact(db, "summed_usage", last_seq(db, "usage"))
    return changed


def other_cost_nanousd(db: Db, since: int, machine: str | None = None) -> int:
    """What clients' own totals show beyond the usage. It is in no other sum."""
    sql = """SELECT coalesce(sum(other_cost_nanousd), 0) FROM sessions
             WHERE other_cost_nanousd > 0 AND other_cost_at >= ?
                 AND machine = coalesce(?, machine)"""
    return int(db.execute(sql, (since, machine)).fetchone()[0])


def spend_by(db: Db, calendar: Calendar, split: str, since: int = 0) -> dict[str, Spend]:
    """Spend for each value of one of the `SPLITS`."""
    name_days(db, calendar)
    rows = db.execute(spend_sql([SPLITS[split]]), {"since": since, "until": FOREVER})
    return {name: Spend(*sums) for name, *sums in rows}


def spend_sql(keys: Sequence[str], where: str = "TRUE") -> str:
    """Each row has the keys, then the fields of `Spend`. It takes :since and :until."""
    grouped = ", ".join(keys)
    join = "LEFT JOIN sessions ON sessions.id = spend.session"
    return f"""SELECT {grouped}, {SUM_OF_SPEND}
               FROM spend {join if "sessions." in grouped + where else ""}
               WHERE spend.at >= :since AND spend.at < :until AND {where}
               GROUP BY {grouped} ORDER BY {grouped}"""


def total_spend(db: Db) -> Spend:
    return Spend(*db.execute(f"SELECT {SUM_OF_SPEND} FROM spend").fetchone())


def name_days(db: Db, calendar: Calendar) -> None:
    """Give SQL `day(at)`, the ISO date in the calendar's zone."""
    day = cache(lambda at: calendar.day_of(at).isoformat())
    db.create_function("day", 1, day, deterministic=True)
