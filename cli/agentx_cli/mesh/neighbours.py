"""Other machines, as this one sees them: on the local network, and through its parcels."""

import asyncio
import datetime as dt

import click

from agentx_cli.output import inert, print_table
from agentx_core.clock import system_clock
from agentx_core.discovery import browse
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.store.database import Store
from agentx_node import parcels


def discover(seconds: float) -> None:
    try:
        found = asyncio.run(browse(seconds))
    except (OSError, RuntimeError) as error:
        raise AgentXError(f"Cannot look on this network: {error}.") from error
    if not found:
        return click.echo("No hub or listening node answered on this network.")
    rows = [[s.role, s.name, ", ".join(map(str, s.addresses)), s.fingerprint] for s in found]
    print_table(["Role", "Name", "Address", "Fingerprint"], rows, left=4)
    return click.echo("\nAnyone can claim these. Only an invite or a pasted key lets a machine in.")


def send(home: Home, machine: str, text: str) -> None:
    with Store(home.node_store) as store, store.writing() as db:
        parcels.send(db, machine, text, system_clock())
    click.echo(
        "It waits in the outbox until both machines are up. `agentx mesh messages` shows it."
    )


def show_messages(home: Home) -> None:
    with Store(home.node_store) as store:
        found = parcels.all_parcels(store.db)
    for at, machine, state, refusal, text in found:
        way = f"from {machine}" if state == "received" else f"to {machine}, {state}"
        click.echo(inert(f"{dt.datetime.fromtimestamp(at // 1000)}  {way}. {refusal}".rstrip()))
        click.echo("\n".join(f"  {inert(line)}" for line in text.split("\n")))
    if not found:
        click.echo("No messages.")
