"""Export CSV: one line for each day of the range."""

from aiohttp import web

from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.cost.days import chosen_range, days_of
from agentx_core.cost_report import CSV_COLUMNS, as_csv, csv_cells


async def csv_of_days(request: web.Request) -> web.Response:
    visit = Visit(request)
    count = chosen_range(visit)
    days = await visit.read(lambda records: days_of(records, count))
    lines = ([day.day, day.runs, *csv_cells(day.spend), day.top_agent] for day in days)
    name = f"agentx-cost-{f'{count}d' if count else 'all'}-{visit.calendar.today}.csv"
    return web.Response(
        text=as_csv([["day", "runs", *CSV_COLUMNS, "top_agent"], *lines]),
        content_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
