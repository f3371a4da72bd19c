"""Activity: every run, newest first."""

from dataclasses import dataclass, replace

from agentx_aggregator.fleet.records import Records, RunFilter, RunTotals
from agentx_aggregator.hub.context import Visit, page_of
from agentx_aggregator.hub.posts import RunRow, as_rows
from agentx_core.calendar import parse_range
from agentx_core.clock import DAY_MS
from agentx_core.store.spend import QUARTER_MS
from agentx_core.words import RunStatus

RUNS_PER_PAGE = 40
RANGES = ("1", "7", "30", "all")
SOURCES = ("any", "terminal", "script", "session", "background", "events")
# In an address, since an empty `project` means any project.
NO_PROJECT = "/"


@dataclass(frozen=True, slots=True)
class ActivityPage:
    range: str
    filter: RunFilter
    runs: list[RunRow]
    older: str | None
    totals: RunTotals
    by_agent: dict[str, RunTotals]
    failed_runs: int
    """Under the same filters, whatever tab is chosen."""
    agents: list[str]
    projects: list[str]


async def activity(visit: Visit) -> ActivityPage:
    return await visit.read(lambda records: activity_of(visit, records, visit.text("agent")))


def activity_of(visit: Visit, records: Records, agent: str | None) -> ActivityPage:
    days = visit.choice("range", RANGES, "7")
    status = visit.choice("a-result", ("all", *RunStatus), "all")
    source, project = visit.choice("source", SOURCES, "any"), visit.text("project")
    period = RunFilter(_start_of(visit, days))
    matching = RunFilter(
        period.since,
        status=None if status == "all" else status,
        agent=agent,
        project="" if project == NO_PROJECT else project,
        source=None if source == "any" else source,
    )
    found = records.turns(matching, visit.before(), RUNS_PER_PAGE + 1)
    shown, older = page_of(found, RUNS_PER_PAGE, lambda r: (r.record.started_at, r.record.id))
    return ActivityPage(
        range=days,
        filter=matching,
        runs=as_rows(visit, records, shown),
        older=older,
        totals=records.run_totals(matching),
        by_agent=records.run_totals_by("agent", matching),
        failed_runs=records.run_totals(replace(matching, status=None)).failed_runs,
        agents=_offered(records, "agent", period, matching.agent),
        projects=_offered(records, "project", period, matching.project),
    )


def _start_of(visit: Visit, days: str) -> int:
    """Days are counted as on Cost, so that the two agree. Only "24 h" rolls."""
    if days == "1":
        return (visit.now - DAY_MS) // QUARTER_MS * QUARTER_MS
    return visit.calendar.start_of_last(parse_range(days))


def _offered(records: Records, split: str, period: RunFilter, chosen: str | None) -> list[str]:
    return sorted({*records.run_totals_by(split, period), *([] if chosen is None else [chosen])})
