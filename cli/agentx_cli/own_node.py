"""This machine's node, with its two links: to its own Hub, and to the hub that it has joined."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from agentx_cli.running import announce, find, holding
from agentx_core.clock import Clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import Watched
from agentx_core.settings import Settings
from agentx_core.tasks import in_background
from agentx_node.membership import Membership, membership_file, read_membership
from agentx_node.node import Node, running_node

if TYPE_CHECKING:
    import grpc

log = logging.getLogger(__name__)

TAKE_OVER_SECONDS = 1.0


class OwnNode:
    def __init__(
        self,
        home: Home,
        settings: Settings,
        clock: Clock,
        given: tuple[Membership, str] | None = None,
    ) -> None:
        """`given` is a membership and a key that replace those in the home."""
        self._home, self._settings, self._clock, self._given = home, settings, clock, given
        self._facts: dict[str, Any] = {}

    def fact(self, name: str) -> str:
        """Of the running node, in whichever process that is. Empty if there is none."""
        return str((self._facts or find(self._home, "node") or {}).get(name, ""))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[bool]:
        """Yields False if another process runs the node. This one takes over when that stops."""
        async with AsyncExitStack() as stack:
            if is_ours := stack.enter_context(holding(self._home, "node")):
                await stack.enter_async_context(self._started())
            else:
                await stack.enter_async_context(in_background(self._take_over()))
            yield is_ours

    async def connect(self) -> "grpc.aio.Channel":
        """As the home's own Hub."""
        from agentx_keys.identity import Identity
        from agentx_keys.tls import LinkError, dial

        address = self.fact("address")
        if not address:
            raise LinkError("This machine's node is not running.")
        as_hub, as_node = map(Identity.kept_in, (self._home.hub_key, self._home.local_key))
        return await dial(as_hub, address, as_node.fingerprint)

    async def _take_over(self) -> None:
        while True:
            await asyncio.sleep(TAKE_OVER_SECONDS)
            with holding(self._home, "node", wait_seconds=0) as is_ours:
                if is_ours:
                    async with self._started():
                        await asyncio.Future()

    @asynccontextmanager
    async def _started(self) -> AsyncIterator[None]:
        home = self._home
        async with running_node(home, self._settings, self._clock) as node:
            # Imported only now, so that the node reads history meanwhile.
            from agentx_cli.intake import running_intake
            from agentx_keys.identity import Identity
            from agentx_node.service import OWN_HUB, NodeService, serving
            from agentx_reporter.reporting import Reporter

            def identity() -> Identity:
                return (
                    Identity.of(self._given[1])
                    if self._given
                    else Identity.kept_in(home.machine_key)
                )

            joined = self._joined()
            service = NodeService(node, lambda: OWN_HUB, relays=lambda: joined() is None)
            as_hub, as_node = map(Identity.kept_in, (home.hub_key, home.local_key))
            async with (
                serving(service, "127.0.0.1:0", as_node, as_hub.fingerprint) as port,
                running_intake(node, self._settings),
            ):
                self._facts = {"address": f"127.0.0.1:{port}", "intake": node.intake.address}
                self._announce(node)
                reporter = Reporter(node, identity, joined, lambda: self._announce(node))
                async with in_background(reporter.run()):
                    yield

    def _joined(self) -> Callable[[], Membership | AgentXError | None]:
        if given := self._given:
            return lambda: given[0]
        return Watched(membership_file(self._home), lambda: read_membership(self._home)).current

    def _announce(self, node: Node) -> None:
        link = describe(node.reporting.hub, node.reporting.level, node.reporting.problem)
        if link:
            log.warning(link)
        facts = {"build": str(node.build), "started_at": node.started_at, "link": link}
        given = msgspec.to_builtins(self._given[0]) if self._given else None
        announce(self._home, "node", **self._facts, **facts, given=given)


def describe(hub: str, level: str, problem: str) -> str:
    return f"Reporting to {hub} · {level}. {problem}".strip() if hub else problem
