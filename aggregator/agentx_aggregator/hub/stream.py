"""The one event stream. It says only that something changed; the page then asks for itself."""

import asyncio
from contextlib import suppress

from aiohttp import web

from agentx_aggregator.hub.access import check_role
from agentx_aggregator.hub.context import HUB

# `js/live.js` falls back on polling when it hears nothing for longer than this.
KEEP_ALIVE_SECONDS = 10.0
MIN_GAP_SECONDS = 0.05


async def stream(request: web.Request) -> web.StreamResponse:
    changes = request.app[HUB].fleet.changes
    # Without the second header, nginx holds events back until the response ends.
    headers = {"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    with suppress(ConnectionError, web.HTTPClientError):
        while True:
            check_role(request)  # A token may have been revoked since.
            version = changes.version
            await response.write(b"data: %d\n\n" % version)
            await asyncio.sleep(MIN_GAP_SECONDS)
            await changes.after(version, KEEP_ALIVE_SECONDS)
    return response
