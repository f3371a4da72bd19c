"""`agentx mesh preview`: the records as they would leave, one JSON object a line."""

import json
from collections.abc import Iterator

import click
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from agentx_cli.index import catch_up
from agentx_cli.mesh.given import membership_in_force
from agentx_cli.output import note, warn
from agentx_core.home import Home
from agentx_core.settings import load_settings
from agentx_core.store.database import Db, Store
from agentx_core.store.records import TABLES, record, select_list
from agentx_node import steps
from agentx_node.collectors.base import Collector
from agentx_node.index.indexer import Indexer
from agentx_proto.share import level_named, limit
from agentx_proto.v1 import mesh_pb2 as pb

NEWEST = 3


def preview(home: Home, share: str | None, everything: bool) -> None:
    settings, problems = load_settings(home)
    warn(problems)
    joined = None if share else membership_in_force(home)
    share = share or (joined.share if joined else "metadata")
    which = "all sessions" if everything else f"the {NEWEST} newest sessions (--all for the rest)"
    note(f"What leaves this machine at the level {share}, for {which}.")
    note("Steps leave only when someone opens their run. A field that is not shown is not sent.")
    with Store(home.node_store) as store:
        catch_up(indexer := Indexer(home, settings, store))
        collectors = {collector.agent: collector for collector in indexer.collectors}
        with store.reading() as db:
            for message in _records(db, collectors, -1 if everything else NEWEST):
                fields = MessageToDict(
                    limit(message, level_named(share)), preserving_proto_field_name=True
                )
                click.echo(json.dumps({message.DESCRIPTOR.name.lower(): fields}))


def _records(db: Db, collectors: dict[str, Collector], count: int) -> Iterator[Message]:
    sessions = db.execute("SELECT id FROM sessions ORDER BY moved_at DESC LIMIT ?", (count,))
    for (id,) in sessions.fetchall():
        for table, kind in TABLES.items():
            key = "id" if table == "sessions" else "session"
            for row in db.execute(
                f"SELECT {select_list(table)} FROM {table} WHERE {key} = ?", (id,)
            ):
                yield record(kind, row)
                for position in range(row["steps"] if table == "runs" else 0):
                    asked = pb.ReadStepRequest(run=row["id"], position=position + 1)
                    if found := steps.find_step(db, asked):
                        yield steps.whole_step(found, collectors)
