"""Passes events and OTLP on to the hub's own node, which checks the token for itself."""

import aiohttp
from aiohttp import web
from yarl import URL

from agentx_aggregator.hub.context import HUB, Visit
from agentx_core.errors import AgentXError
from agentx_proto.protocol import MAX_INTAKE_BYTES

_PATIENCE = aiohttp.ClientTimeout(total=60)


async def forward(request: web.Request) -> web.Response:
    hub = request.app[HUB]
    if not (intake := hub.own_intake()):
        raise AgentXError("This Hub has no node. Send events to the node of the agent's machine.")
    body = await request.clone(client_max_size=MAX_INTAKE_BYTES).read()
    headers = {name: request.headers.get(name, "") for name in ("Authorization", "Content-Type")}
    if Visit(request).is_owner:
        # The owner may have come with a cookie, which means nothing to the node.
        headers["Authorization"] = f"Bearer {hub.people.key}"
    address = URL(intake + request.rel_url.raw_path.removeprefix(hub.base_path), encoded=True)
    try:
        async with aiohttp.request(
            request.method, address, data=body, headers=headers, timeout=_PATIENCE
        ) as answer:
            reply = await answer.read()
    except (aiohttp.ClientError, TimeoutError) as error:
        raise AgentXError("This machine's node does not answer. Send it again later.") from error
    return web.Response(status=answer.status, body=reply, content_type=answer.content_type)
