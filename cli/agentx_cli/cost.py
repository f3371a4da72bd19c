"""`agentx cost`."""

import gc
import json
from collections import deque

import click

from agentx_cli.output import inert, print_table, warn
from agentx_core.calendar import Calendar, zone_named
from agentx_core.clock import MINUTE_MS, system_clock
from agentx_core.cost_report import CSV_COLUMNS, as_csv, cost_json, cost_rows, csv_cells
from agentx_core.errors import AgentXError
from agentx_core.figures import NANO, cost_usd, counted, dollars
from agentx_core.home import Home
from agentx_core.settings import Settings, load_settings
from agentx_core.store.database import Db, Store, StoreError
from agentx_core.store.spend import Spend, other_cost_nanousd, spend_by
from agentx_node.index.indexer import Indexer

_TIME_SPLITS = ("day", "week", "month")
_NAMED = 5


def show_cost(
    home: Home, days: int | None, by: str, timezone: str | None, form: str, fleet: bool
) -> None:
    gc.disable()  # One short run that makes many objects and no cycles.
    settings, problems = load_settings(home)
    calendar = Calendar(zone_named(timezone or settings.timezone), system_clock())
    if fleet and not home.hub_store.exists():
        raise AgentXError("No hub has run from this home. Use --fleet where `agentx hub` runs.")
    behind = None
    with Store(home.hub_store if fleet else home.node_store) as store:
        if fleet:
            problems += _stale_machines(store.db, settings, calendar)
        else:
            indexer = Indexer(home, settings, store)
            try:
                deque(indexer.spend(indexer.find()), maxlen=0)
            except StoreError as error:
                behind = error
            problems += indexer.problems()
        with store.reading() as db:
            since = calendar.start_of_last(days)
            splits = {by, "model", "day"} if form == "json" else {by, "model"}
            spend = {split: spend_by(db, calendar, split, since) for split in splits}
            other = other_cost_nanousd(db, since)

    rows = spend[by]
    if by == "machine":
        rows = {id or settings.machine_name: amount for id, amount in rows.items()}
    if by not in _TIME_SPLITS:
        rows = dict(sorted(rows.items(), key=lambda row: -row[1].cost_nanousd))
    if form == "json":
        report = cost_json(spend["model"], spend["day"], other)
        plural = "branches" if by == "branch" else f"{by}s"
        click.echo(json.dumps({plural: cost_rows(rows)} | report))
    elif form == "csv":
        lines = [[name, *csv_cells(amount)] for name, amount in rows.items()]
        click.echo(as_csv([[by, *CSV_COLUMNS], *lines]).encode(), nl=False)
    elif rows:
        _print_rows(by, rows)
        if other:
            click.echo(
                f"\nOther requests, such as titles and web searches, add {dollars(other / NANO)}."
            )
        _explain_unpriced(home, spend["model"])
    elif days:
        click.echo(f"No spend in the last {counted(days, 'day')}. Try --range all.")
    else:
        click.echo("No spend found. `agentx doctor` shows where AgentX looked.")

    warn(problems)
    if behind:
        raise StoreError(f"These figures leave out the newest requests. {behind}")


def _stale_machines(db: Db, settings: Settings, calendar: Calendar) -> list[str]:
    rows = db.execute(
        "SELECT id, heard_at FROM machines WHERE heard_at BETWEEN 1 AND ? ORDER BY heard_at",
        (calendar.now - 2 * MINUTE_MS,),
    ).fetchall()
    named = [
        f"{id or settings.machine_name} ({calendar.time_of(at):%Y-%m-%d %H:%M})" for id, at in rows
    ]
    more = f" and {len(named) - _NAMED} more" if len(named) > _NAMED else ""
    return [f"Counted as of their last answer: {', '.join(named[:_NAMED])}{more}."] if named else []


def _print_rows(by: str, rows: dict[str, Spend]) -> None:
    def cells(name: str, spend: Spend) -> list[str]:
        counts = (spend.requests, spend.input, spend.output, spend.cache_read, spend.cache_write)
        cost = cost_usd(spend)
        partly = "+" if cost is not None and spend.unpriced_requests else ""
        priced = "unpriced" if cost is None else dollars(cost) + partly
        return [name or "(none)", *(f"{count:,}" for count in counts), priced]

    header = [by.capitalize(), "Requests", "Input", "Output", "Cache read", "Cache write", "Cost"]
    total = cells("Total", sum(rows.values(), Spend()))
    print_table(header, [cells(name, spend) for name, spend in rows.items()], total)


def _explain_unpriced(home: Home, models: dict[str, Spend]) -> None:
    if unpriced := {name: s.unpriced_requests for name, s in models.items() if s.unpriced_requests}:
        click.echo(
            f"\nThe cost leaves out {counted(sum(unpriced.values()), 'request')} with no price: "
            f"{inert(', '.join(unpriced))}.\nSet prices in {home.custom_prices}."
        )
