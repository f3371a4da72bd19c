"""Cost: what the fleet spent, and on what."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agentx_aggregator.fleet.machine import State
from agentx_aggregator.fleet.records import RUN_SPLITS, Records, RunFilter, RunTotals
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.cost.chart import SHADES, Chart, chart_of, line_of
from agentx_aggregator.hub.cost.days import Day, chosen_range, daily, days_of
from agentx_aggregator.hub.machines.lines import machines_in_scope
from agentx_core.cost_report import cost_json
from agentx_core.figures import NANO, cost_usd
from agentx_core.store.spend import Spend
from agentx_core.words import agent_name
from agentx_proto.v1 import mesh_pb2 as pb

SPLITS = ("agent", "model", "project", "branch", "machine")
MAX_ROWS = 100
MOVERS = 3
MAX_QUOTAS = 8
DAY_FILTERS: dict[str, Callable[[Day], bool]] = {
    "all": lambda day: True,
    "weekdays": lambda day: day.day.weekday() < 5,
    "over-10": lambda day: day.spend.cost_nanousd > 10 * NANO,
}


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    name: str
    cost_usd: float | None
    spend: Spend
    before_usd: float | None
    """In the period of the same length before this one; None for all of history."""
    share_percent: float
    runs: RunTotals | None
    """None for a model or a branch, since one run can use several."""


@dataclass(frozen=True, slots=True)
class Mover:
    name: str
    change_usd: float


@dataclass(frozen=True, slots=True)
class Headline:
    month: Spend
    today: Spend
    week: Spend
    week_before: Spend
    line: str


@dataclass(frozen=True, slots=True)
class CostPage:
    # As `agentx cost --json` prints them.
    total: dict[str, Any]
    models: dict[str, Any]
    days: dict[str, Any]
    other_requests: dict[str, Any]

    range: str
    by: str
    headline: Headline
    spend: Spend
    runs: RunTotals
    chart: Chart
    rows: list[Row]
    rows_left_out: int
    movers: list[Mover]
    cached_percent: float | None
    daily_average_usd: float
    quotas: list[tuple[str, pb.Quota]]
    """Each with the machine that saw it, where there are several."""
    machines_read: int
    unread_machines: list[str]
    """Their last answers count, so a total that may be behind never looks whole."""
    day_filter: str
    table: list[Day]


async def cost(visit: Visit) -> CostPage:
    return await visit.read(lambda records: _cost_page(visit, records))


def _cost_page(visit: Visit, records: Records) -> CostPage:
    count, by = chosen_range(visit), visit.choice("by", SPLITS, "agent")
    day_filter = visit.choice("days", DAY_FILTERS, "all")
    since, name_of = visit.calendar.start_of_last(count), _namer(visit, by)
    days = days_of(records, count)
    spend = sum((day.spend for day in days), Spend())
    rows = _rows(records, by, count, name_of)
    ranked = [row for row in rows if row.cost_usd]
    stacks = {
        day: {name_of(id): amount.cost_nanousd / NANO for id, amount in amounts.items()}
        for day, amounts in daily(records, by, since, [row.id for row in ranked[:SHADES]]).items()
    }
    totals = {day.day: day.spend.cost_nanousd / NANO for day in days}
    machines = machines_in_scope(visit)
    unread = [each.name for each in machines if each.state is not State.UP]
    prompts = spend.input + spend.cache_read + spend.cache_write
    spent_days = {day.day.isoformat(): day.spend for day in days if day.spend.requests}
    return CostPage(
        **cost_json(
            records.spend_by("model", since), spent_days, records.other_cost_nanousd(since)
        ),
        range=str(count or "all"),
        by=by,
        headline=_headline(records),
        spend=spend,
        runs=records.run_totals(RunFilter(since)),
        chart=chart_of(totals, stacks, [row.name for row in ranked]),
        rows=rows[:MAX_ROWS],
        rows_left_out=max(0, len(rows) - MAX_ROWS),
        movers=_movers(records, by, name_of),
        cached_percent=spend.cache_read * 100 / prompts if prompts else None,
        daily_average_usd=spend.cost_nanousd / NANO / len(days),
        quotas=[(m.name * (len(machines) > 1), q) for m in machines for q in m.status.quotas][
            :MAX_QUOTAS
        ],
        machines_read=len(machines) - len(unread),
        unread_machines=unread,
        day_filter=day_filter,
        table=[day for day in days[::-1] if day.spend.requests and DAY_FILTERS[day_filter](day)],
    )


def _namer(visit: Visit, by: str) -> Callable[[str], str]:
    if by == "machine":
        return visit.fleet.name_of
    return lambda id: (
        (agent_name(id, visit.fleet.agent_names) if by == "agent" else id) or f"No {by}"
    )


def _periods(
    records: Records, by: str, count: int
) -> tuple[Mapping[str, Spend], Mapping[str, Spend]]:
    """Spend in the last `count` days, and in as many days before those."""
    since, before = (records.calendar.start_of_last(days) for days in (count, 2 * count))
    return records.spend_by(by, since), records.spend_by(by, before, since)


def _rows(records: Records, by: str, count: int | None, name_of: Callable[[str], str]) -> list[Row]:
    now, before = _periods(records, by, count) if count else (records.spend_by(by), None)
    period = RunFilter(records.calendar.start_of_last(count))
    runs = records.run_totals_by(by, period) if by in RUN_SPLITS else None
    total = sum(spend.cost_nanousd for spend in now.values())
    return [
        Row(
            id,
            name_of(id),
            cost_usd(spend),
            spend,
            before_usd=None if before is None else before.get(id, Spend()).cost_nanousd / NANO,
            share_percent=spend.cost_nanousd * 100 / total if total else 0,
            runs=None if runs is None else runs.get(id, RunTotals()),
        )
        for id, spend in sorted(now.items(), key=lambda item: -item[1].cost_nanousd)
    ]


def _movers(records: Records, by: str, name_of: Callable[[str], str]) -> list[Mover]:
    now, before = _periods(records, by, 7)
    changes = {
        id: now.get(id, Spend()).cost_nanousd - before.get(id, Spend()).cost_nanousd
        for id in sorted({*now, *before})
    }
    moved = sorted((id for id in changes if changes[id]), key=lambda id: -abs(changes[id]))
    return [Mover(name_of(id), changes[id] / NANO) for id in moved[:MOVERS]]


def _headline(records: Records) -> Headline:
    calendar = records.calendar
    amounts = [day.spend.cost_nanousd for day in days_of(records, 30)]
    week, fortnight = calendar.start_of_last(7), calendar.start_of_last(14)
    return Headline(
        month=records.spend(calendar.utc_month_start),
        today=records.spend(calendar.start_of_last(1)),
        week=records.spend(week),
        week_before=records.spend(fortnight, week),
        line=line_of(amounts, max(amounts)),
    )
