"""`agentx`: this machine's node and the Hub, in one process."""

import asyncio
import errno
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

import click

from agentx_cli.output import warn
from agentx_cli.running import announce, hold_home, offer_link, open_running_hub
from agentx_core.clock import Clock, system_clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.settings import DashboardSettings, Settings, load_settings

if TYPE_CHECKING:
    from agentx_aggregator.hub.context import Hub


def serve(
    home: Home, *, host: str | None, port: int | None, opens_browser: bool, demo: bool = False
) -> None:
    # Read by gRPC's C core as it loads: it would log every refused handshake, and hook fork().
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    # SQLite lets go of the GIL for every row, and would wait 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    with hold_home(home) as is_first:
        if not is_first:
            click.echo("AgentX is already running from this home.")
            open_running_hub(home, opens_browser)
            return
        settings, problems = load_settings(home)
        warn(problems)
        with _listener(settings.dashboard, host, port) as listener, suppress(KeyboardInterrupt):
            asyncio.run(_serve(home, settings, problems, listener, opens_browser, demo))


async def _serve(
    home: Home,
    settings: Settings,
    problems: Sequence[str],
    listener: socket.socket,
    opens_browser: bool,
    demo: bool,
) -> None:
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stopping.set))
    address = announce(home, listener)
    async with mesh_of_one(home, settings, problems, listener, system_clock, demo) as hub:
        click.echo(f"The Hub is at {address}. Press Ctrl+C to stop it.")
        offer_link(f"{address}/login?code={hub.owner.new_link_code(hub.clock())}", opens_browser)
        await stopping.wait()


@asynccontextmanager
async def mesh_of_one(
    home: Home,
    settings: Settings,
    problems: Sequence[str],
    listener: socket.socket,
    clock: Clock,
    demo: bool = False,
) -> AsyncIterator["Hub"]:
    """The hub follows its own machine as it would any other: over gRPC, with mutual TLS."""
    from agentx_node.node import running_node

    async with running_node(home, settings, problems, clock) as node:
        # Imported only now, so that the node reads history meanwhile.
        from agentx_aggregator.fleet.dialled import DialledLink
        from agentx_aggregator.fleet.machine import OWN, Machine
        from agentx_aggregator.server import running_hub
        from agentx_keys.identity import Identity
        from agentx_keys.tls import dial
        from agentx_node.service import NodeService, serving
        from agentx_proto.v1.mesh_pb2 import FULL

        as_node, as_hub = (Identity.kept_in(home.keys / f"{n}.pem") for n in ("machine", "hub"))
        service = NodeService(node, level=lambda: FULL)
        async with (
            serving(service, "127.0.0.1:0", as_node, as_hub.certificate_pem) as port,
            dial(f"127.0.0.1:{port}", as_hub, as_node.certificate_pem) as channel,
        ):
            name = settings.node.name or socket.gethostname()
            own = Machine(OWN, name, DialledLink(channel), FULL)
            async with running_hub(home, settings, own, listener, clock, demo) as hub:
                yield hub


def _listener(dashboard: DashboardSettings, host: str | None, port: int | None) -> socket.socket:
    host = host or dashboard.bind
    wanted = dashboard.port if port is None else port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, wanted), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise AgentXError(
                f"Cannot listen on {host}, port {wanted}: {error.strerror}. "
                "Choose another address with --host, or another port with --port."
            ) from error
        taken = f"Port {wanted} is taken by another program."
        # A port that someone chose is one that something else relies on.
        if port is not None or wanted != DashboardSettings().port:
            raise AgentXError(f"{taken} Stop it, or choose another with --port.") from error
        warn([f"{taken} The Hub uses a free one instead; --port chooses."])
        return socket.create_server((host, 0), family=family)
