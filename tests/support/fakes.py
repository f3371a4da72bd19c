"""Peers that speak the protocol by hand, over real TLS, and need not behave."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import grpc

from agentx_aggregator.fleet.dialled import DialledLink
from agentx_aggregator.fleet.tunnel import TunnelLink
from agentx_core.tasks import in_background
from agentx_keys.identity import Identity, new_key
from agentx_keys.tls import dial, listening
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_reporter.tunnel import serve_over


def stranger():
    return Identity.of(new_key())


def identity_of(machine, key):
    return Identity.kept_in(machine.state / f"keys/{key}.key")


@contextmanager
def meanwhile(coroutine):
    """Run it on another thread until the block ends."""
    stopping = threading.Event()

    async def run():
        async with in_background(coroutine):
            await asyncio.to_thread(stopping.wait)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(asyncio.run, run())
        try:
            yield
        finally:
            stopping.set()
            running.result()


async def report_as(identity, mesh, answerer):
    hub = identity_of(mesh.owner, "hub").fingerprint
    async with await dial(identity, mesh.ingest, hub) as channel:
        await serve_over(channel, answerer)


@asynccontextmanager
async def link_to(address, caller, fingerprint):
    link = DialledLink(lambda: dial(caller, address, fingerprint), str)
    await link.open()
    try:
        yield link
    finally:
        await link.close("")


@asynccontextmanager
async def link_from_reporter(address, identity):
    """Stand in for the hub at its address. What the link returns is what was on the wire."""
    link = TunnelLink()

    async def report(answers, context):
        async for call in link.serve(answers, "test"):
            yield call

    handler = grpc.stream_stream_rpc_method_handler(
        report, pb.Answer.FromString, pb.Call.SerializeToString
    )
    service = grpc.method_handlers_generic_handler("agentx.v1.Hub", {"Report": handler})
    async with listening(address, identity, service, admit=lambda *_: None):
        await link.open()
        yield link
