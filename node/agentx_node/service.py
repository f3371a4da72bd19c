"""The node's service. Both links end in `answer`, so all that leaves passes one share filter."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, NamedTuple

import grpc
from google.protobuf.message import Message

from agentx_core.store.database import Db
from agentx_core.words import GRANTS
from agentx_keys.identity import Identity
from agentx_keys.tls import Context, LinkError, listening
from agentx_node import commands, feed, parcels, steps
from agentx_node.ai_tools import list_ai_tools
from agentx_node.events.log import read_system
from agentx_node.node import Node
from agentx_node.scene import read_scene
from agentx_node.search.finding import search
from agentx_node.setup import read_setup
from agentx_proto.protocol import HEARTBEAT_SECONDS, NODE, PROTOCOL, request_type
from agentx_proto.share import Level, limit
from agentx_proto.v1 import mesh_pb2 as pb

log = logging.getLogger(__name__)


class Terms(NamedTuple):
    level: Level
    grants: tuple[str, ...]
    is_own_hub: bool = False


OWN_HUB = Terms(pb.FULL, tuple(GRANTS), is_own_hub=True)


class NodeService:
    def __init__(self, node: Node, terms: Callable[[], Terms], relays: Callable[[], bool]) -> None:
        """`terms` is asked anew for every answer. `relays` says whether this hub has the outbox."""
        self._node, self._terms, self._relays = node, terms, relays
        # What a hub may call. A method that is missing here is refused.
        self.methods: dict[str, Callable[[Any], Awaitable[Message]]] = {
            "Follow": self._follow,
            "ListSteps": self._list_steps,
            "ReadStep": self._read_step,
            "ListLanes": self._list_lanes,
            "ReadScene": self._read_scene,
            "ListAiTools": self._list_ai_tools,
            "Search": self._search,
            "ReadSystem": self._read_system,
            "ReadSetup": self._read_setup,
            "Do": self._do,
        }

    async def answer(self, method: str, asked: bytes) -> bytes:
        if method not in self.methods:
            raise LinkError(f"The machine does not know {method}. Upgrade AgentX on it.")
        try:
            request = request_type(method).FromString(asked)
            reply = await self.methods[method](request)
        except LinkError:
            raise
        except Exception as error:
            # An error's own words can name paths, so they stay here.
            log.exception("%s failed", method)
            raise LinkError("The machine failed to answer. Its own log says why.") from error
        return limit(reply, self._level(request)).SerializeToString()

    def _level(self, request: Any) -> Level:
        """A hub can only lower the level."""
        level: Level = min(self._terms().level, max(request.cap or pb.FULL, pb.METADATA))
        return level

    async def _follow(self, request: pb.FollowRequest) -> pb.Update:
        node, asked_at = self._node, time.monotonic()
        if request.receipts:
            await node.store.write(partial(parcels.settle, receipts=request.receipts))
        elif request.after.epoch == node.epoch.epoch and request.after.level == self._level(
            request
        ):
            await node.changes.after(request.version, HEARTBEAT_SECONDS)
        # Taken first, so that "done indexing" never overtakes the records that it speaks of.
        version, status, terms = node.changes.version, node.status(), self._terms()
        status.grants.extend(terms.grants)
        if not terms.is_own_hub:
            status.ClearField("reporting")
        level, relays = self._level(request), self._relays()

        def read(db: Db) -> pb.Update:
            update = feed.update_after(db, request, node.epoch, level)
            status.quotas.extend(pb.Quota(**row) for row in db.execute("SELECT * FROM quotas"))
            update.outbox.extend(parcels.outbox(db) if relays else ())
            return update

        update = await node.store.read(read)
        update.status.CopyFrom(status)
        update.protocol, update.version = PROTOCOL, 0 if update.behind else version
        update.now, update.held_ms = node.clock(), round((time.monotonic() - asked_at) * 1000)
        return update

    async def _list_steps(self, request: pb.ListStepsRequest) -> pb.Steps:
        whole = partial(steps.whole_steps, collectors=self._node.collectors)
        read = whole if request.whole else steps.list_steps
        return await self._node.store.read(lambda db: read(db, request))

    async def _read_step(self, request: pb.ReadStepRequest) -> pb.Step:
        row = await self._node.store.read(partial(steps.find_step, request=request))
        if row is None:
            return pb.Step()
        return await asyncio.to_thread(steps.whole_step, row, self._node.collectors)

    async def _list_lanes(self, request: pb.ListLanesRequest) -> pb.Lanes:
        now = self._node.clock()
        return await self._node.store.read(partial(steps.list_lanes, request=request, now=now))

    async def _read_scene(self, request: pb.ReadSceneRequest) -> pb.Lanes:
        now = self._node.clock()
        return await self._node.store.read(partial(read_scene, request=request, now=now))

    async def _list_ai_tools(self, request: pb.ListAiToolsRequest) -> pb.AiTools:
        return await asyncio.to_thread(list_ai_tools)

    async def _read_setup(self, request: pb.ReadSetupRequest) -> pb.Setup:
        self._require_own_hub()
        return await read_setup(self._node, request)

    async def _search(self, request: pb.SearchRequest) -> pb.Hits:
        level = self._level(request)
        return await self._node.store.read(partial(search, request=request, level=level))

    async def _read_system(self, request: pb.ReadSystemRequest) -> pb.System:
        self._require_own_hub()
        system = await self._node.store.read(partial(read_system, request=request))
        system.address = self._node.intake.address
        system.queued_events = await asyncio.to_thread(self._node.intake.count_queued)
        return system

    def _require_own_hub(self) -> None:
        if not self._terms().is_own_hub:
            raise LinkError("Only the machine's own Hub may read this.")

    async def _do(self, command: pb.Command) -> pb.Outcome:
        return await commands.carry_out(self._node, command, self._terms().grants)


def serving(
    service: NodeService, address: str, identity: Identity, hub_fingerprint: str
) -> AbstractAsyncContextManager[int]:
    """Serve one hub on a port, and nobody else. Yields the port."""

    def admit(method: str, caller: str) -> str | None:
        return None if caller == hub_fingerprint else "Only this machine's hub may call it."

    def handler(method: str) -> "grpc.RpcMethodHandler[bytes, bytes]":
        async def handle(request: bytes, context: Context) -> bytes:
            try:
                return await service.answer(method, request)
            except LinkError as error:
                await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))

        return grpc.unary_unary_rpc_method_handler(handle)

    handlers = {method: handler(method) for method in service.methods}
    return listening(
        address, identity, grpc.method_handlers_generic_handler(NODE.full_name, handlers), admit
    )
