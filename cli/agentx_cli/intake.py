"""Wires the node's intake to the home's tokens and to the client's queue."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentx_aggregator.team.tokens import Tokens
from agentx_client import Refused
from agentx_client import Sender as QueueSender
from agentx_client.sending import QUEUE_FOLDER
from agentx_core.settings import Settings
from agentx_core.tasks import in_background
from agentx_keys.credentials import intake_key, matches, owner_key
from agentx_node.events.log import Sender
from agentx_node.intake.server import taking_in
from agentx_node.node import Node

log = logging.getLogger(__name__)


@asynccontextmanager
async def running_intake(node: Node, settings: Settings) -> AsyncIterator[None]:
    home, tokens = node.home, Tokens(node.home)
    owners, local = (owner_key(home.keys), settings.dashboard.token), intake_key(home.keys)

    def identify(secret: str) -> Sender | None:
        if any(matches(secret, owner) for owner in owners):
            return Sender(is_owner=True)
        if matches(secret, local):
            return Sender()
        if (token := tokens.of(secret, node.clock())) is None:
            return None
        kind, _, agent = token.scope.partition(":")
        if kind == "agent":
            return Sender(None if agent == "*" else agent)
        return Sender(is_owner=True) if agent == "write" else Sender(may_send=False)

    async def send_what_waited() -> None:
        try:
            await asyncio.to_thread(QueueSender(env={"AGENTX_HOME": str(home.path)}).flush)
        except (Refused, OSError) as error:
            log.warning("Queued events were not taken in: %s", error)

    async with taking_in(node, identify) as port, in_background(send_what_waited()):
        node.intake.address = f"http://127.0.0.1:{port}"
        node.intake.queue = home.path / QUEUE_FOLDER
        yield
