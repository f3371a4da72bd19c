"""Keeps the link that the machine's membership asks for, and changes it when that changes."""

import asyncio
import datetime as dt
from collections.abc import Callable

from agentx_core.addresses import Address
from agentx_core.discovery import advertising
from agentx_core.errors import AgentXError
from agentx_core.peers import Peer
from agentx_core.tasks import in_background, keep_trying
from agentx_keys.identity import Identity
from agentx_keys.tls import LinkError, dial
from agentx_node.membership import Membership
from agentx_node.node import Node
from agentx_node.service import NodeService, Terms, serving
from agentx_proto.share import level_named
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_reporter.tunnel import serve_over

CHECK_SECONDS = 1.0
# A hub calls every few seconds, and gives a slow answer 30.
UNCALLED_MS = 35_000
CONNECTING = "Connecting."

Joined = Callable[[], Membership | AgentXError | None]


class Reporter:
    def __init__(
        self,
        node: Node,
        identity: Callable[[], Identity],
        joined: Joined,
        shown: Callable[[], None],
    ) -> None:
        """`shown` is called whenever `node.reporting` has changed."""
        self._node, self._identity, self._joined, self._shown = node, identity, joined, shown
        self._problem, self._called_at = "", 0

    async def run(self) -> None:
        while True:
            linked, self._problem = self._link_wanted(), CONNECTING
            async with in_background(self._keep_linked(linked)):
                while self._link_wanted() == linked:
                    self._show(self._problem)
                    await asyncio.sleep(CHECK_SECONDS)

    def _link_wanted(self) -> Membership | None:
        """The membership without its terms, which can change while the link stays."""
        joined = self._joined()
        if not isinstance(joined, Membership):
            return None
        return Membership(
            hub=joined.hub,
            fingerprint=joined.fingerprint,
            name=joined.name,
            listen=joined.listen,
            joined_at=joined.joined_at,
        )

    async def _keep_linked(self, link: Membership | None) -> None:
        if link is None:
            return

        def terms() -> Terms:
            # Read for every answer, so that leaving or lowering the level holds at once.
            joined = self._joined()
            if not isinstance(joined, Membership) or self._link_wanted() != link:
                raise LinkError("The machine has left the mesh.")
            self._called_at = self._node.clock()
            self._show("")
            return Terms(level_named(joined.share), joined.grants)

        service = NodeService(self._node, terms, relays=lambda: True)
        hub = Peer(
            Address.parse(link.hub), link.fingerprint, lambda *at: dial(self._identity(), *at)
        )

        async def dial_out() -> None:
            async with await hub.connect() as channel:
                await serve_over(channel, service.answer)

        async def listen() -> None:
            own = self._identity()
            async with (
                serving(service, link.listen, own, link.fingerprint),
                advertising("node", link.name, own.fingerprint, Address.parse(link.listen)),
            ):
                await self._watch_calls(link.listen)

        await keep_trying(listen if link.listen else dial_out, lambda error: self._show(str(error)))

    async def _watch_calls(self, address: str) -> None:
        """A hub that dials tells nothing to a machine that it has dropped: it only falls silent."""
        self._called_at = 0
        self._show(f"Waiting for the hub to call {address}.")
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            if self._called_at and self._node.clock() - self._called_at > UNCALLED_MS:
                since = dt.datetime.fromtimestamp(self._called_at // 1000)
                self._show(
                    f"The hub has not called since {since:%Y-%m-%d %H:%M}. "
                    f"It is down, cannot reach {address}, or no longer lists this machine."
                )

    def _show(self, problem: str) -> None:
        self._problem, joined = problem, self._joined()
        if isinstance(joined, Membership):
            state = pb.Reporting(hub=joined.hub, level=joined.share, problem=problem)
        else:
            state = pb.Reporting(
                problem=f"{joined} Nothing is reported meanwhile." if joined else ""
            )
        if state != self._node.reporting:
            self._node.reporting.CopyFrom(state)
            self._node.changes.announce()
            self._shown()
