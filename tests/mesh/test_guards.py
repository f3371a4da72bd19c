"""Each end refuses what the other has no right to, and outlasts one that misbehaves."""

import asyncio
import itertools
import json

import grpc
import pytest

from agentx_aggregator.fleet.ingest import OPEN_TO_ANY_KEY, OPEN_TO_LISTED_KEYS
from agentx_core.clock import HOUR_MS, system_clock
from agentx_keys.tls import LinkError, dial
from agentx_node.commands import ACTIONS
from agentx_node.service import NodeService
from agentx_proto.protocol import MAX_UPDATE_RECORDS, NODE, PROTOCOL, PROTOCOL_HEADER
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_proto.v1.mesh_pb2_grpc import HubStub
from tests.support.fakes import identity_of, link_to, meanwhile, report_as, stranger
from tests.support.in_process import run_async


def test_every_method_and_command_has_a_decision():
    assert set(NODE.methods_by_name) == set(NodeService(None, None, None).methods)
    hub = pb.DESCRIPTOR.services_by_name["Hub"]
    assert set(hub.methods_by_name) == OPEN_TO_ANY_KEY | OPEN_TO_LISTED_KEYS
    actions = pb.Command.DESCRIPTOR.oneofs_by_name["action"].fields
    assert {field.name for field in actions} == set(ACTIONS)


def test_one_node_cannot_call_another(mesh):
    target, other = mesh.join("server", listens=True), mesh.join("laptop")
    address = json.loads((target.state / "mesh.json").read_text())["listen"]

    async def call_each():
        caller, pinned = identity_of(other, "machine"), identity_of(target, "machine").fingerprint
        async with link_to(address, caller, pinned) as link:
            for method in NODE.methods_by_name:
                with pytest.raises(LinkError, match="Only this machine's hub may call it"):
                    await link.call(method, b"", 20)
        async with grpc.aio.insecure_channel(address) as plain:
            call = plain.unary_unary(f"/{NODE.full_name}/Follow")(b"", timeout=20)
            assert await call.code() is grpc.StatusCode.UNAVAILABLE

    run_async(call_each())


def listed(mesh, name):
    identity = stranger()
    entries = json.loads(mesh.keys_file.read_text())["machines"] if mesh.keys_file.exists() else []
    entries.append({"name": name, "sha256": identity.fingerprint, "share": "metadata"})
    mesh.keys_file.write_text(json.dumps({"machines": entries}))
    mesh.until(name)
    return identity


def answering(make_update):
    """A machine that answers each request at once, with whatever it likes."""
    numbers = itertools.count(1)

    async def answer(method, request):
        number = next(numbers)
        update = make_update(number)
        update.protocol, update.now = PROTOCOL, update.now or system_clock()
        update.cursor.MergeFrom(pb.Cursor(epoch="e", usage=number, level=pb.FULL))
        return update.SerializeToString()

    return answer


def test_another_protocol_version_is_refused_in_words(mesh):
    identity = listed(mesh, "newer")

    async def connect():
        hub = identity_of(mesh.owner, "hub").fingerprint
        async with await dial(identity, mesh.ingest, hub) as channel:
            joining = HubStub(channel).Join(pb.JoinRequest(protocol=0))
            reporting = HubStub(channel).Report(metadata=[(PROTOCOL_HEADER, "99")])
            return await joining.details(), await reporting.details()

    older, newer = run_async(connect())
    assert older.endswith("Upgrade AgentX on the machine.")
    assert newer.endswith("Upgrade AgentX on the hub.")
    mesh.until("newer", reason=newer)


def test_a_flooding_machine_does_not_starve_the_rest(mesh, machine):
    def flood(number):
        ids = (f"{number}/{n}" for n in range(MAX_UPDATE_RECORDS))
        usage = [pb.Usage(id=id, session="flood", at=system_clock(), output=1) for id in ids]
        return pb.Update(usage=usage, behind=True)

    mesh.join("laptop", "--share", "full", machine=machine)
    with meanwhile(report_as(listed(mesh, "flood"), mesh, answering(flood))):
        flooded = mesh.hub.until("/api/cost", lambda page: page["total"]["requests"] > 5000)
        for number in range(3):
            mesh.hub.post(machine.answered(reply=str(number)).id, lambda post: post["cost_usd"])
        assert mesh.until("laptop")["state"] == "up"
        mesh.hub.until(
            "/api/cost", lambda c: c["total"]["output"] > flooded["total"]["output"] + 9000
        )


def test_the_hub_applies_its_cap_and_its_bounds_to_whatever_is_sent(mesh):
    def absurd(_):
        huge = 2**62
        return pb.Update(
            sessions=[pb.Session(id="s", agent="x", runs=1, title="canary", moved_at=huge)],
            runs=[pb.Run(id="r", session="s", prompt="canary", started_at=huge, moved_at=-huge)],
            usage=[pb.Usage(id=str(n), at=huge, input=huge, cost_nanousd=huge) for n in range(9)],
            status=pb.Status(
                build=pb.Build(started_at=huge, version="9" * 99_999), problems=["canary"]
            ),
            now=system_clock() + HOUR_MS,
        )

    with meanwhile(report_as(listed(mesh, "odd"), mesh, answering(absurd))):
        line = mesh.until("odd", state="up")
        paths = ("/", "/machines", "/activity", "/cost", "/cost?range=all", "/posts/s", "/metrics")
        assert not any("canary" in mesh.hub.get(path) for path in paths)
    assert len(line["build"]["version"]) == 1000
    assert line["clock_skew_ms"] == pytest.approx(HOUR_MS, rel=0.01)
    assert "Its clock is" in mesh.hub.get("/machines")
    assert b"canary" not in mesh.stored_bytes()


def test_an_update_past_the_limit_is_refused(mesh):
    def oversize(_):
        return pb.Update(usage=[pb.Usage(id=str(n)) for n in range(MAX_UPDATE_RECORDS + 1)])

    with meanwhile(report_as(listed(mesh, "big"), mesh, answering(oversize))):
        mesh.until("big", lambda line: "more than 1,000 records" in line["reason"])
    assert mesh.hub.get("/api/cost?range=all")["total"]["requests"] == 0


def test_a_machine_that_stops_answering_is_checking_and_holds_up_no_page(mesh):
    now, respond = system_clock(), answering(lambda _: pb.Update(sessions=[session], runs=[run]))
    session = pb.Session(id="s", agent="x", runs=1, state="working", moved_at=now)
    run = pb.Run(id="r", session="s", status="running", started_at=now, moved_at=now)
    calls = itertools.count()

    async def once(method, request):
        return await (asyncio.Future() if next(calls) else respond(method, request))

    with meanwhile(report_as(listed(mesh, "stuck"), mesh, once)):
        mesh.until("stuck", state="up")
        for path in ("/live", "/runs/r"):
            assert "Asking stuck…" in mesh.hub.get(path)
        mesh.until("stuck", state="checking")
