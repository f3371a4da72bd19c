"""Peers are found on the local network, and being found there grants nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from agentx_keys.identity import Identity
from tests.network.team import HUB_PORT, NAME, NODE_PORT, kill
from tests.support.machine import PATIENCE_SECONDS

pytestmark = pytest.mark.network


def sighting_of(team, machine):
    """The row that `mesh discover` should print for it."""
    is_hub = machine is team.owner
    role, name, port = ("hub", "office", HUB_PORT) if is_hub else ("node", NAME, NODE_PORT)
    key = Identity.kept_in(machine.state / "keys" / ("hub.key" if is_hub else "machine.key"))
    return [role, name, f"{machine.host.address}:{port}", key.fingerprint]


def discover(lan):
    rows = map(str.split, lan.machine().run("mesh", "discover").stdout.splitlines())
    return [row for row in rows if row[:1] in (["hub"], ["node"])]


def test_discover_lists_the_hub_and_only_a_machine_that_listens(team):
    assert discover(team.lan) == []
    team.start()
    listed = [team.owner, team.laptop] if team.listens else [team.owner]
    assert discover(team.lan) == [sighting_of(team, machine) for machine in listed]


def test_the_side_that_is_dialled_is_found_again_at_a_new_address(team):
    team.start()
    team.dialled.host.move()
    team.work()
    team.until("unreachable")
    line = team.until("up", seconds=PATIENCE_SECONDS)
    assert team.laptop.host.address in line["link"]
    team.until_exact()


def test_an_impostor_gets_nothing_and_does_not_hide_the_real_one(team):
    team.start()
    stranger, fingerprint = team.lan.machine(), sighting_of(team, team.dialled)[-1]
    script = (sys.executable, Path(__file__).with_name("impostor.py"))
    command = (*stranger.prefix, *script, fingerprint, stranger.host.address)
    impostor = stranger.spawn(*command, stdout=subprocess.PIPE, text=True)
    assert impostor.stdout.readline() == "advertising\n"

    # For a while, the impostor is the only one to be found.
    team.dialled.host.drop()
    team.dialled.host.move()
    team.work()
    team.until("unreachable")
    assert impostor.stdout.readline() == "dialled\n"
    line = team.until("unreachable")
    assert stranger.host.address not in line["link"] + line["reason"]

    team.dialled.host.mend()
    team.until("up", seconds=PATIENCE_SECONDS)
    team.until_exact()
    claims = {row[2].partition(":")[0] for row in discover(team.lan) if row[-1] == fingerprint}
    assert claims == {team.dialled.host.address, stranger.host.address}
    kill(impostor)
    assert "received" not in impostor.stdout.read()
