"""Runs the aggregator: its store, its machines and the Hub's web server."""

import asyncio
import hashlib
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from agentx_aggregator.fleet.fleet import Fleet
from agentx_aggregator.fleet.machine import Machine
from agentx_aggregator.hub.access import host_names
from agentx_aggregator.hub.app import hub_app
from agentx_aggregator.hub.context import Hub
from agentx_core.calendar import zone_named
from agentx_core.clock import Clock
from agentx_core.home import Home
from agentx_core.settings import Settings
from agentx_core.store.threaded import ThreadedStore
from agentx_keys.owner import Owner, owner_key


@asynccontextmanager
async def running_hub(
    home: Home, settings: Settings, own: Machine, listener: socket.socket, clock: Clock, demo: bool
) -> AsyncIterator[Hub]:
    dashboard, host = settings.dashboard, socket.gethostname()
    with ThreadedStore(home.hub_store) as store:
        hub = Hub(
            fleet=Fleet(store),
            owner=Owner(owner_key(home.keys), home.env.get("AGENTX_TOKEN") or dashboard.token),
            clock=clock,
            zone=zone_named(settings.timezone),
            # Browsers share cookies between ports, so each home names its own.
            cookie_name=f"agentx-{hashlib.sha256(os.fsencode(home.path)).hexdigest()[:12]}",
            allowed_hosts=host_names(host, f"{host}.local", *dashboard.allowedHosts),
            is_demo=demo,
        )
        following = asyncio.create_task(hub.fleet.follow(own))
        # Event streams never end by themselves, so shutting down must not wait for them.
        runner = web.AppRunner(
            hub_app(hub), access_log=None, shutdown_timeout=0.05, handler_cancellation=True
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield hub
        finally:
            await runner.cleanup()
            following.cancel()
            await asyncio.wait([following])
