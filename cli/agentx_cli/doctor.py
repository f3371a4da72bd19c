"""`agentx doctor`: what was found where, and what was skipped and why."""

import os
import sqlite3
from collections.abc import Iterator
from typing import Literal

import click

from agentx_aggregator.team.keys_file import KeysFile
from agentx_cli.index import catch_up
from agentx_cli.output import inert
from agentx_cli.running import ask_hub, find
from agentx_core.build import installed_build
from agentx_core.calendar import Calendar
from agentx_core.clock import system_clock
from agentx_core.errors import AgentXError
from agentx_core.figures import counted
from agentx_core.home import Home
from agentx_core.settings import Settings, load_settings
from agentx_core.store.database import Store
from agentx_core.store.spend import spend_by, total_spend
from agentx_core.words import agent_name
from agentx_node.collectors.base import Collector, Transcript
from agentx_node.index.cursors import skipped_lines
from agentx_node.index.indexer import Indexer, printable
from agentx_node.membership import read_membership

Finding = tuple[Literal["heading", "ok", "none", "note", "fault"], str]

_MARKS = {
    "ok": ("ok", "green"),
    "none": ("--", None),
    "note": ("!", "yellow"),
    "fault": ("!!", "red"),
}


def run_doctor(home: Home) -> None:
    click.echo(f"{installed_build()}, with SQLite {sqlite3.sqlite_version}")
    faults = 0
    for kind, text in _findings(home):
        faults += kind == "fault"
        if kind == "heading":
            click.secho(f"\n{text}", bold=True)
        else:
            mark, colour = _MARKS[kind]
            click.echo(f"  {click.style(f'{mark:>2}', fg=colour)}  {inert(text)}")
    if faults:
        raise AgentXError(f"{counted(faults, 'problem')} to fix, marked !! above.")


def _findings(home: Home) -> Iterator[Finding]:
    settings, problems = load_settings(home)
    yield "heading", "Settings"
    yield from (("fault", problem) for problem in problems)
    if not problems:
        is_there = home.settings_file.exists()
        yield "ok", f"{home.settings_file}{'' if is_there else ': absent, so defaults apply'}"
    for heading, findings in (
        ("", _node(home, settings)),
        ("Hub", _hub(home)),
        ("Mesh", _mesh(home, settings)),
    ):
        if heading:
            yield "heading", heading
        try:
            yield from findings
        except AgentXError as error:
            yield "fault", str(error)


def _node(home: Home, settings: Settings) -> Iterator[Finding]:
    with Store(home.node_store) as store:
        yield from _history(Indexer(home, settings, store))


def _history(indexer: Indexer) -> Iterator[Finding]:
    for collector, transcripts in indexer.find():
        yield "heading", agent_name(collector.agent)
        yield from _roots(collector, transcripts)
    yield "heading", "Store"
    catch_up(indexer)
    with indexer.store.reading() as db:
        skipped, models = skipped_lines(db), spend_by(db, Calendar(None, system_clock()), "model")
    requests = counted(sum(spend.requests for spend in models.values()), "request")
    yield "ok", f"{indexer.store.path}: {requests}"

    yield "heading", "Skipped"
    for path, reason in sorted(indexer.unreadable.items()):
        yield "fault", f"{printable(path)}: cannot be read ({reason})"
    for path, count in skipped.items():
        yield "note", f"{printable(path)}: {counted(count, 'damaged line')}; whole records are kept"
    if not skipped and not indexer.unreadable:
        yield "ok", "Nothing"

    yield "heading", "Prices"
    yield from (("fault", problem) for problem in indexer.price_problems)
    unpriced = {model: s.unpriced_requests for model, s in models.items() if s.unpriced_requests}
    for model, count in unpriced.items():
        where = indexer.home.custom_prices
        yield "note", f"{model}: {counted(count, 'request')} with no price; set one in {where}"
    if not unpriced:
        yield "ok", "Every request has a price"


def _roots(collector: Collector, transcripts: list[Transcript]) -> Iterator[Finding]:
    for root in collector.roots:
        sizes = [found.size for found in transcripts if found.path.startswith(root + os.sep)]
        if os.path.isdir(root):
            found = f"{counted(len(sizes), 'transcript')}, {sum(sizes) / 1e6:,.1f} MB"
            yield "ok", f"{printable(root)}: {found}"
        else:
            yield "none", f"{printable(root)}: not there"
    if (live := collector.presence()) is not None:
        yield "ok", f"{counted(len(live), 'session')} running"


def _hub(home: Home) -> Iterator[Finding]:
    if home.hub_store.exists():
        with Store(home.hub_store) as store, store.reading() as db:
            yield "ok", f"{home.hub_store}: {counted(total_spend(db).requests, 'request')}"
    if find(home, "hub"):
        yield "ok", f"Running at {ask_hub(home, 'GET', '/api/machines')[0]}"
    else:
        yield "none", "Not running; `agentx` starts it"


def _mesh(home: Home, settings: Settings) -> Iterator[Finding]:
    keys = KeysFile(home, settings)
    if entries := keys.entries():
        yield "ok", f"{keys.path}: {counted(len(entries), 'machine')}"
    if joined := read_membership(home):
        link = (find(home, "node") or {}).get("link")
        yield (
            ("ok", link) if link else ("note", f"Joined {joined.hub}, but the node is not running")
        )
    elif not entries:
        yield "none", "This machine is alone, so nothing leaves it"
