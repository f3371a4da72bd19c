"""The chosen range, day by day, for the page and for its CSV."""

import datetime as dt
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.records import Records, RunFilter, RunTotals
from agentx_aggregator.hub.context import Visit
from agentx_core.calendar import parse_range
from agentx_core.store.spend import Spend


@dataclass(frozen=True, slots=True)
class Day:
    day: dt.date
    runs: int
    spend: Spend
    top_agent: str


def chosen_range(visit: Visit) -> int | None:
    try:
        return parse_range(visit.text("range") or "30")
    except ValueError as error:
        raise web.HTTPBadRequest(text=str(error)) from error


def daily(
    records: Records, split: str, since: int, names: Collection[str] | None = None
) -> dict[dt.date, dict[str, Spend]]:
    days: dict[dt.date, dict[str, Spend]] = {}
    for (day, name), spend in records.daily_spend_by(split, since, names).items():
        days.setdefault(dt.date.fromisoformat(day), {})[name] = spend
    return days


def days_of(records: Records, count: int | None) -> list[Day]:
    """Every day of the range, oldest first, with those on which nothing was spent."""
    calendar = records.calendar
    since = calendar.start_of_last(count)
    spent, ran = daily(records, "agent", since), records.run_totals_by("day", RunFilter(since))
    first = calendar.day_of(since) if count else min([calendar.today, *spent])
    # A machine whose clock runs ahead spends tomorrow, and that still counts.
    last = max([calendar.today, *spent])

    def day_of(day: dt.date, agents: Mapping[str, Spend]) -> Day:
        top = max(agents, key=lambda agent: agents[agent].cost_nanousd, default="")
        runs = ran.get(day.isoformat(), RunTotals()).runs
        return Day(day, runs, sum(agents.values(), Spend()), top)

    dates = (first + dt.timedelta(offset) for offset in range((last - first).days + 1))
    return [day_of(day, spent.get(day, {})) for day in dates]
