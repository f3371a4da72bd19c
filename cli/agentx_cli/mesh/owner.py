"""On the hub: inviting machines, listing them and letting them go."""

import datetime as dt
import json
from typing import Any

import click

from agentx_aggregator.fleet.copies import all_copies, purge
from agentx_aggregator.team import invites
from agentx_aggregator.team.keys_file import VARIABLE, KeysFile, entry_named
from agentx_cli.daemon import KEY_VARIABLE
from agentx_cli.mesh.given import membership_in_force
from agentx_cli.output import inert, note, print_table, warn
from agentx_cli.running import ask_hub, find
from agentx_core.addresses import Address
from agentx_core.clock import system_clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.settings import Settings, load_settings
from agentx_core.store.database import Store
from agentx_keys.identity import Identity, new_key
from agentx_keys.invite import Invite
from agentx_proto.share import level_name


def invite(
    home: Home,
    name: str,
    address: Address | None,
    life_ms: int,
    replaces: bool,
    proposal: tuple[str, tuple[str, ...]],
) -> None:
    settings = _settings(home)
    address = address or _likely_address(home, settings)
    now, keys = system_clock(), KeysFile(home, settings)
    secret = invites.invite(home, keys, name, now, life_ms, replaces)
    fingerprint = bytes.fromhex(Identity.kept_in(home.hub_key).fingerprint)
    note(f"On {name}, run `agentx mesh add` with this code, once, by {_when(now + life_ms)}.")
    note(f"The machine will connect to {address}; --address names another.")
    if not (find(home, "hub") or {}).get("ingest"):
        note("The hub must be running by then: `agentx hub`.")
    click.echo(Invite(str(address), fingerprint, secret, *proposal).code)


def make_key(name: str) -> None:
    key = new_key()
    entry = {"name": name, "sha256": Identity.of(key).fingerprint}
    note(f"The first line is {name}'s secret. The second goes to the hub, and holds only its hash.")
    click.echo(f"{KEY_VARIABLE}={key}\n{VARIABLE}={json.dumps({'machines': [entry]})}")
    note(f"Then, on {name}: agentx report --to HOST:4203 --fingerprint HUB_FINGERPRINT")
    note("The hub prints its fingerprint when it starts.")


def remove(home: Home, name: str) -> None:
    keys = KeysFile(home, _settings(home))
    with keys.editing(name) as entries, Store(home.hub_store) as store, store.erasing() as db:
        if entry := entry_named(entries, name):
            entries.remove(entry)
        is_known = bool(entry) or name in all_copies(db)
        purge(db, name)
    if not invites.withdraw(home, name) and not is_known:
        raise _unknown(name)
    click.echo(f"{name} is out of the mesh, and the hub's copy of its data is deleted.")


def retire(home: Home, name: str) -> None:
    with KeysFile(home, _settings(home)).editing(name) as entries:
        entry = entry_named(entries, name)
        if entry is None:
            raise _unknown(name)
        entry["retired"] = True
    invites.withdraw(home, name)
    click.echo(f"{name} can no longer connect. Its history stays in the totals.")


def list_machines(home: Home, as_json: bool) -> None:
    machines = _machines(home)
    if as_json:
        return click.echo(json.dumps({"machines": machines}))
    if joined := membership_in_force(home):
        node = find(home, "node") or {}
        link, idle = node.get("link"), "Connecting." if node else "The node is not running."
        grants = f"Grants: {', '.join(joined.grants) or 'none'}."
        click.echo(inert(link or f"Joined {joined.hub} · {joined.share}. {idle}"))
        click.echo(f"This machine joined as {joined.name}. {grants}" if joined.name else grants)
    if len(machines) > any(machine.get("is_own") for machine in machines):
        header = ["Machine", "State", "Shares", "Version", "Round trip", "Last heard", ""]
        print_table(header, [_cells(machine) for machine in machines], left=7)
    elif not joined:
        click.echo("No other machine. `agentx mesh invite NAME` invites one.")
    return None


def _machines(home: Home) -> list[dict[str, Any]]:
    """From the running hub if there is one, else what its files say."""
    if (find(home, "hub") or {}).get("ingest"):
        page = ask_hub(home, "GET", "/api/machines")[1]
        warn(page["problems"])
        return [*page["machines"], *(_former(each) for each in page["former"])]
    entries = KeysFile(home, _settings(home)).entries()
    if not entries:
        return []
    with Store(home.hub_store) as store:
        copies = all_copies(store.db)
    return [
        {
            "name": name,
            "state": "retired" if entry.retired else "unreachable",
            "reason": "" if entry.retired else "The hub is not running.",
            "share": level_name(copy.cursor.level) if copy and copy.heard_at else "",
            "heard_at": copy.heard_at if copy else 0,
        }
        for name, entry in entries.items()
        for copy in [copies.get(name)]
    ]


def _former(machine: dict[str, Any]) -> dict[str, Any]:
    state = "retired" if machine["is_retired"] else "unlisted"
    return {"name": machine["name"], "state": state, "heard_at": machine["heard_at"]}


def _cells(machine: dict[str, Any]) -> list[str]:
    was_heard = bool(machine["heard_at"])
    return [
        machine["name"],
        machine["state"],
        machine.get("share", "") if was_heard else "",
        machine.get("build", {}).get("version", ""),
        f"{machine['round_trip_ms']} ms" if machine["state"] == "up" else "",
        _when(machine["heard_at"]) if was_heard else "never",
        "Its key is in use on a second machine."
        if machine.get("is_cloned")
        else machine.get("reason", ""),
    ]


def _settings(home: Home) -> Settings:
    """With broken settings, these commands could change the wrong keys file."""
    settings, problems = load_settings(home)
    if problems:
        warn(problems)
        raise AgentXError("Nothing was changed. Fix the settings first.")
    return settings


def _likely_address(home: Home, settings: Settings) -> Address:
    running = (find(home, "hub") or {}).get("ingest")
    ingest = (
        Address.parse(running)
        if running
        else Address(settings.mesh.ingestHost, settings.mesh.ingestPort)
    )
    return next(iter(ingest.from_outside()), ingest.from_here())


def _unknown(name: str) -> AgentXError:
    return AgentXError(f"No machine is named {name}. `agentx mesh list` shows them.")


def _when(at: int) -> str:
    return f"{dt.datetime.fromtimestamp(at // 1000):%Y-%m-%d %H:%M}"
