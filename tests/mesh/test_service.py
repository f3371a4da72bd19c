"""The node's service, over real mutual TLS."""

import shutil
from contextlib import asynccontextmanager

import grpc
import pytest

from agentx_core.clock import system_clock
from agentx_core.home import Home
from agentx_core.settings import Settings
from agentx_keys.identity import Identity
from agentx_keys.tls import dial
from agentx_node.node import running_node
from agentx_node.service import HUB_MAY_CALL, NodeService, serving
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_proto.v1.mesh_pb2_grpc import NodeStub
from tests.support.in_process import run_async

NODE, HUB, STRANGER = (Identity.generate() for _ in range(3))
METHODS = pb.DESCRIPTOR.services_by_name["Node"].methods_by_name


@asynccontextmanager
async def node_of(machine, level=pb.FULL):
    async with (
        running_node(Home.open(machine.env), Settings(), [], system_clock) as node,
        serving(NodeService(node, lambda: level), "127.0.0.1:0", NODE, HUB.certificate_pem) as port,
    ):
        yield f"127.0.0.1:{port}"


def test_every_method_has_a_decision():
    assert set(METHODS) == HUB_MAY_CALL


@pytest.mark.parametrize(
    "connect",
    [
        lambda address: dial(address, STRANGER, NODE.certificate_pem),
        lambda address: dial(address, HUB, STRANGER.certificate_pem),
        grpc.aio.insecure_channel,
    ],
    ids=["another key", "a node that is not the pinned one", "no TLS"],
)
def test_no_call_succeeds_unless_both_ends_know_each_other(machine, connect):
    async def call_each():
        async with node_of(machine) as address, connect(address) as channel:
            for method in METHODS.values():
                request = getattr(pb, method.input_type.name)()
                call = getattr(NodeStub(channel), method.name)(request, timeout=20)
                assert await call.code() is grpc.StatusCode.UNAVAILABLE

    run_async(call_each())


def test_at_metadata_no_text_leaves(machine):
    session = machine.session(cwd="/canary/shop", branch="canary")
    session.title("canary")
    session.prompt("canary")
    session.result(session.call("Bash", command="canary"), "canary")
    session.reply("canary")
    machine.run("index")

    async def everything():
        async with (
            node_of(machine, pb.METADATA) as address,
            dial(address, HUB, NODE.certificate_pem) as channel,
        ):
            node = NodeStub(channel)
            update = await node.Follow(pb.FollowRequest()).read()
            run = update.runs[0].id
            return [
                update,
                await node.ListSteps(pb.ListStepsRequest(run=run, limit=9)),
                await node.ReadStep(pb.ReadStepRequest(run=run, position=2)),
                await node.ListLanes(pb.ListLanesRequest(window_ms=600_000)),
            ]

    update, *reads = map(str, run_async(everything()))
    assert 'project: "shop"' in update
    assert all('tool: "Bash"' in read for read in reads)
    assert "canary" not in "".join([update, *reads])


@pytest.mark.parametrize("mishap", ["wiped", "restored"])
def test_the_hub_catches_up_with_a_store_that_went_back(machine, mishap):
    store, backup = machine.state / "node.sqlite", machine.home / "backup"
    machine.answered()
    machine.serve().stop()
    shutil.copy(store, backup)
    forgotten = machine.answered()
    forgotten.set_status("busy")
    machine.serve().stop()

    shutil.rmtree(machine.claude / "sessions")
    forgotten.path.unlink()
    store.unlink() if mishap == "wiped" else shutil.copy(backup, store)
    new = machine.answered()
    hub = machine.serve()
    assert hub.get("/api/cost")["total"]["requests"] == 3
    assert [hub.post(session.id)["status"] for session in (forgotten, new)] == ["done", "done"]
