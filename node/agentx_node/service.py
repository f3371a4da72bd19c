"""The node's gRPC service. Whatever leaves the machine passes the share filter here."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from agentx_keys.identity import Identity, fingerprint_of
from agentx_keys.tls import listen
from agentx_node import feed, steps
from agentx_node.node import Node
from agentx_proto.share import Level, limit
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_proto.v1 import mesh_pb2_grpc as rpc

HEARTBEAT_SECONDS = 3.0

# What a machine's hub may call. A method that is missing here is refused.
HUB_MAY_CALL = frozenset({"Follow", "ListSteps", "ReadStep", "ListLanes"})


class NodeService(rpc.NodeServicer):
    def __init__(self, node: Node, level: Callable[[], Level]) -> None:
        self._node, self._level = node, level

    async def Follow(self, request: pb.FollowRequest, context: object) -> AsyncIterator[pb.Update]:
        node, cursor = self._node, request.after
        resumes = await node.store.read(partial(feed.can_resume, after=cursor, current=node.epoch))
        if not resumes:
            cursor = pb.Cursor()
        cursor.epoch = node.epoch.epoch
        while True:
            # Taken first, so that "done indexing" never overtakes the records that it speaks of.
            version, status = node.changes.version, node.status()
            update = await node.store.read(partial(feed.changes_after, after=cursor))
            update.status.CopyFrom(status)
            update.from_start, resumes, cursor = not resumes, True, update.cursor
            yield limit(update, self._level())
            if not update.behind:
                await node.changes.after(version, HEARTBEAT_SECONDS)

    async def ListSteps(self, request: pb.ListStepsRequest, context: object) -> pb.Steps:
        found = await self._node.store.read(partial(steps.list_steps, request=request))
        return limit(found, self._level())

    async def ReadStep(self, request: pb.ReadStepRequest, context: object) -> pb.Step:
        row = await self._node.store.read(partial(steps.find_step, request=request))
        if row is None:
            return pb.Step()
        step = await asyncio.to_thread(steps.whole_step, row, self._node.collectors)
        return limit(step, self._level())

    async def ListLanes(self, request: pb.ListLanesRequest, context: object) -> pb.Lanes:
        query = partial(steps.list_lanes, request=request, now=self._node.clock())
        return limit(await self._node.store.read(query), self._level())


@asynccontextmanager
async def serving(
    service: NodeService, address: str, identity: Identity, hub_certificate: bytes
) -> AsyncIterator[int]:
    """Serve one hub, and nobody else. Yields the port."""
    hub = fingerprint_of(hub_certificate)

    def admit(method: str, caller: str) -> str | None:
        if caller != hub:
            return "Only this machine's hub may call it."
        return None if method in HUB_MAY_CALL else f"This machine does not allow {method}."

    server, port = listen(address, identity, hub_certificate, admit)
    rpc.add_NodeServicer_to_server(service, server)
    await server.start()
    try:
        yield port
    finally:
        await server.stop(grace=None)
