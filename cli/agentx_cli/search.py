"""`agentx search`."""

import datetime as dt
import json
from typing import Any
from urllib.parse import urlencode

import click

from agentx_cli.output import inert, warn
from agentx_cli.running import ask_hub, find
from agentx_core.calendar import Calendar, parse_range, zone_named
from agentx_core.clock import system_clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.matching import Query

HITS = 30
_POST = """SELECT id, iif(title = '', substr(request, 1, 80), title), agent, project
           FROM sessions WHERE id = ?"""
_FIELDS = (
    "post",
    "title",
    "agent",
    "project",
    "machine",
    "kind",
    "at",
    "run",
    "position",
    "snippet",
)


def show_hits(home: Home, text: str, filters: dict[str, str], as_json: bool) -> None:
    hits = (_from_hub if find(home, "hub") else _from_store)(home, text, filters)
    if as_json:
        return click.echo(json.dumps({"hits": hits}))
    query = Query(text)
    for hit in hits:
        when = f"{dt.datetime.fromtimestamp(hit['at'] // 1000):%Y-%m-%d %H:%M}"
        about = " · ".join(
            filter(None, (when, hit["kind"], hit["machine"], hit["project"], hit["title"]))
        )
        click.secho(inert(about), dim=True)
        pieces = query.marked(inert(hit["snippet"]))
        click.echo("  " + "".join(click.style(piece, bold=is_match) for piece, is_match in pieces))
    return None if hits else click.echo("Nothing found.")


def _from_hub(home: Home, text: str, filters: dict[str, str]) -> list[dict[str, Any]]:
    _, page = ask_hub(
        home, "GET", f"/api/search?{urlencode({'q': text, **filters}, errors='replace')}"
    )
    warn(f"{each['machine']} was not searched. {each['reason']}" for each in page["missing"])
    if page["withheld"]:
        warn([f"Text is withheld by level, and not searched: {', '.join(page['withheld'][:5])}."])
    return [{name: hit[name] for name in _FIELDS} for hit in page["hits"]]


def _from_store(home: Home, text: str, filters: dict[str, str]) -> list[dict[str, Any]]:
    from agentx_cli.index import catch_up
    from agentx_core.settings import load_settings
    from agentx_core.store.database import Store
    from agentx_node.index.indexer import Indexer
    from agentx_node.search.finding import search
    from agentx_proto.v1 import mesh_pb2 as pb

    settings, problems = load_settings(home)
    if filters.pop("machine", settings.machine_name) != settings.machine_name:
        raise AgentXError("Other machines are searched through their Hub. Start `agentx hub`.")
    calendar = Calendar(zone_named(settings.timezone), system_clock())
    since = calendar.start_of_last(parse_range(filters.pop("range")))
    asked: dict[str, Any] = {"query": text.encode(errors="replace").decode(), **filters}
    with Store(home.node_store) as store:
        catch_up(indexer := Indexer(home, settings, store))
        warn(problems + indexer.problems())
        with store.reading() as db:
            found = search(db, pb.SearchRequest(since=since, limit=HITS, **asked), pb.FULL)
            hits = sorted((*found.titles, *found.steps), key=lambda hit: -hit.at)[:HITS]
            posts = [db.execute(_POST, (hit.session,)).fetchone() for hit in hits]
    rows = (
        (*post, settings.machine_name, hit.kind, hit.at, hit.run, hit.position, hit.snippet)
        for post, hit in zip(posts, hits, strict=True)
    )
    return [dict(zip(_FIELDS, row, strict=True)) for row in rows]
