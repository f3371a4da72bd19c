"""Runs the aggregator: its store, its machines, the ingest port and the Hub's web server."""

import socket
import ssl
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.fleet import Fleet
from agentx_aggregator.fleet.ingest import Ingest
from agentx_aggregator.fleet.latest import Latest
from agentx_aggregator.fleet.machine import Link
from agentx_aggregator.fleet.roster import Roster
from agentx_aggregator.hub.access import host_names
from agentx_aggregator.hub.app import hub_app
from agentx_aggregator.hub.context import Hub
from agentx_aggregator.hub.people import People
from agentx_aggregator.team.keys_file import KeysFile
from agentx_core.addresses import Address
from agentx_core.build import installed_build
from agentx_core.calendar import zone_named
from agentx_core.clock import Clock
from agentx_core.discovery import advertising
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.settings import DashboardSettings, Settings
from agentx_core.store.threaded import ThreadedStore
from agentx_core.tasks import Tasks
from agentx_keys.identity import Identity
from agentx_keys.tls import LinkError
from agentx_proto.share import level_named

READERS = 3


@dataclass(frozen=True, slots=True)
class HubOptions:
    listener: socket.socket
    own_intake: Callable[[], str]
    """The address at which the hub's own node takes events, if it has one."""
    accepts_machines: bool = False
    start_problems: Sequence[str] = ()
    is_demo: bool = False


@asynccontextmanager
async def running_hub(
    home: Home, settings: Settings, options: HubOptions, own: Link | None, clock: Clock
) -> AsyncIterator[tuple[Hub, Address | None]]:
    """Yields the hub, and the address at which it accepts machines."""
    identity, keys = Identity.kept_in(home.hub_key), KeysFile(home, settings)
    async with AsyncExitStack() as stack:
        store = stack.enter_context(ThreadedStore(home.hub_store, READERS))
        fleet = Fleet(store, clock, await stack.enter_async_context(Tasks()), settings.machine_name)
        roster = Roster(fleet, keys, identity, options.accepts_machines)
        stack.push_async_callback(roster.close)
        await roster.start(own)

        ingest = None
        if options.accepts_machines:
            wanted = Address(settings.mesh.ingestHost, settings.mesh.ingestPort)
            try:
                port = await stack.enter_async_context(
                    Ingest(home, keys, fleet, roster).listening(wanted, identity)
                )
            except LinkError as error:
                raise AgentXError(f"{error} Choose another with --ingest-port.") from error
            ingest = wanted._replace(port=port)
            await stack.enter_async_context(
                advertising("hub", settings.machine_name, identity.fingerprint, ingest)
            )

        hub = _hub(home, settings, options, fleet)
        # Event streams never end by themselves, so shutting down must not wait for them.
        runner = web.AppRunner(
            hub_app(hub), access_log=None, shutdown_timeout=0.05, handler_cancellation=True
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, options.listener, ssl_context=_tls(settings.dashboard)).start()
        yield hub, ingest


def _hub(home: Home, settings: Settings, options: HubOptions, fleet: Fleet) -> Hub:
    dashboard, host = settings.dashboard, socket.gethostname()
    return Hub(
        fleet=fleet,
        latest=Latest(fleet),
        own_intake=options.own_intake,
        people=People(home, dashboard),
        zone=zone_named(settings.timezone),
        base_path="".join(f"/{part}" for part in dashboard.basePath.split("/") if part),
        own_hosts=host_names("localhost", host, f"{host}.local", dashboard.bind),
        allowed_hosts=host_names(*dashboard.allowedHosts),
        viewer_level=level_named(dashboard.viewerShare),
        build=installed_build(),
        started_at=fleet.clock(),
        start_problems=options.start_problems,
        accepts_machines=options.accepts_machines,
        is_demo=options.is_demo,
    )


def _tls(dashboard: DashboardSettings) -> ssl.SSLContext | None:
    if not dashboard.tlsCert and not dashboard.tlsKey:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(dashboard.tlsCert, dashboard.tlsKey or None, password="")
    except OSError as error:
        raise AgentXError(
            f"Cannot use the certificate {dashboard.tlsCert!r} with the key {dashboard.tlsKey!r}: "
            f"{error.strerror}. Both must be readable PEM files, and the key not encrypted."
        ) from error
    return context
