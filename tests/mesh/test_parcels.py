"""The outbox: from one machine, through the hub, to another."""

import json

from agentx_proto.v1 import mesh_pb2 as pb
from tests.support.fakes import identity_of, link_to
from tests.support.in_process import run_async
from tests.support.machine import PATIENCE_SECONDS


def settled(machine):
    """Its messages, once none waits. Each look is a process, which paces the loop."""
    for _ in range(PATIENCE_SECONDS * 5):
        if ", waiting" not in (messages := machine.run("mesh", "messages").stdout):
            return messages
    raise AssertionError(messages)


def test_a_parcel_needs_the_hubs_leave_and_the_addressees_grant(mesh):
    sender, addressee = mesh.join("laptop"), mesh.join("server", listens=True)
    sender.run("mesh", "send", "server", "first")
    assert "sendsTo" in settled(sender)

    mesh.edit_keys(lambda entries: entries["laptop"].update(sendsTo=["server"], share="activity"))
    sender.run("mesh", "share", "full")
    mesh.until("laptop", share="activity")
    sender.run("mesh", "send", "server", "second")
    assert "--allow-control" in settled(sender)
    assert addressee.run("mesh", "messages").stdout == "No messages.\n"


def test_parcels_outlast_every_restart_and_arrive_once_in_order(mesh):
    sender, addressee = mesh.join("laptop"), mesh.join("server", "--allow-control")
    mesh.edit_keys(lambda entries: entries["laptop"].update(sendsTo=["*"]))
    addressee.reporter.kill()
    for text in ("one", "two"):
        sender.run("mesh", "send", "server", text)
    sender.reporter.kill()
    mesh.hub.process.kill()
    mesh.start()
    sender.launch("report")
    addressee.launch("report")
    assert settled(sender).count("to server, delivered") == 2
    lines = addressee.run("mesh", "messages").stdout.splitlines()
    assert (lines[0].endswith("from laptop."), lines[1::2]) == (True, ["  one", "  two"])


def test_a_command_that_is_sent_again_is_done_once(mesh):
    machine = mesh.join("server", "--allow-control", listens=True)
    address = json.loads((machine.state / "mesh.json").read_text())["listen"]
    command = pb.Command(id="same", deliver=pb.Parcel(id="p", machine="laptop", text="hello"))

    async def send_twice():
        hub, pinned = identity_of(mesh.owner, "hub"), identity_of(machine, "machine").fingerprint
        async with link_to(address, hub, pinned) as link:
            return [await link.call("Do", command.SerializeToString(), 20) for _ in range(2)]

    assert [pb.Outcome.FromString(reply).refusal for reply in run_async(send_twice())] == ["", ""]
    assert machine.run("mesh", "messages").stdout.count("hello") == 1
