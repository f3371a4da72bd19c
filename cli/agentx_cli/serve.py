"""`agentx` and `agentx hub`: the Hub, with this machine's node beside it."""

import errno
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from agentx_cli.links import offer_link, open_running_hub
from agentx_cli.output import warn
from agentx_cli.own_node import OwnNode
from agentx_cli.process import run_until_stopped
from agentx_cli.running import announce, find, holding
from agentx_core.addresses import Address
from agentx_core.clock import Clock, system_clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.settings import DashboardSettings, Settings, load_settings

if TYPE_CHECKING:
    from agentx_aggregator.hub.context import Hub


@dataclass(frozen=True, slots=True)
class Mode:
    opens_browser: bool = False
    accepts_machines: bool = False
    has_node: bool = True
    is_demo: bool = False


def serve(
    home: Home,
    options: Mapping[str, Any],
    mode: Mode,
    beside: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
) -> None:
    """`options` replace settings, by their paths. `beside` runs for as long as the Hub does."""
    with holding(home, "hub") as is_first:
        if not is_first:
            return _use_running(home, mode)
        settings, problems = load_settings(home, options)
        warn(problems)
        with _listener(settings.dashboard, options.get("dashboard.port") is not None) as listener:

            @asynccontextmanager
            async def running() -> AsyncIterator[None]:
                async with (
                    hub_and_node(home, settings, problems, listener, mode, system_clock) as hub,
                    beside(),
                ):
                    _greet(home, hub, _origin(settings, listener), mode)
                    yield

            return run_until_stopped(running)


@asynccontextmanager
async def hub_and_node(
    home: Home,
    settings: Settings,
    problems: Sequence[str],
    listener: socket.socket,
    mode: Mode,
    clock: Clock,
) -> AsyncIterator["Hub"]:
    """The hub follows its own machine as it would any other: over gRPC, with mutual TLS."""
    async with AsyncExitStack() as stack:
        node = OwnNode(home, settings, clock)
        if mode.has_node:
            await stack.enter_async_context(node.running())
        # Imported only now, so that the node reads history meanwhile.
        from agentx_aggregator.fleet.dialled import DialledLink
        from agentx_aggregator.server import HubOptions, running_hub

        own = DialledLink(node.connect, lambda: "loopback") if mode.has_node else None
        intake = partial(node.fact, "intake") if mode.has_node else str
        options = HubOptions(listener, intake, mode.accepts_machines, problems, mode.is_demo)
        hub, ingest = await stack.enter_async_context(
            running_hub(home, settings, options, own, clock)
        )
        announce(home, "hub", url=_origin(settings, listener), ingest=str(ingest or ""))
        yield hub


def _greet(home: Home, hub: "Hub", origin: str, mode: Mode) -> None:
    from agentx_keys.identity import Identity

    if mode.accepts_machines and not mode.is_demo:
        ingest = (find(home, "hub") or {}).get("ingest")
        click.echo(f"Machines connect to {ingest}. Invite one with `agentx mesh invite NAME`.")
        click.echo(f"This hub's fingerprint is {Identity.kept_in(home.hub_key).fingerprint}.")
    click.echo(f"The Hub is at {origin}{hub.base_path}/. Press Ctrl+C to stop it.")
    code = hub.people.links.new_code(hub.fleet.clock())
    offer_link(f"{origin}{hub.base_path}/login?code={code}", mode.opens_browser)


def _use_running(home: Home, mode: Mode) -> None:
    if mode.accepts_machines and not (find(home, "hub") or {}).get("ingest"):
        raise AgentXError(
            "A Hub that accepts no machines is running from this home. Stop it, then try again."
        )
    click.echo("The Hub is already running from this home.")
    open_running_hub(home, mode.opens_browser)


def _origin(settings: Settings, listener: socket.socket) -> str:
    scheme = "https" if settings.dashboard.tlsCert else "http"
    return f"{scheme}://{Address(*listener.getsockname()[:2]).from_here()}"


def _listener(dashboard: DashboardSettings, is_chosen: bool) -> socket.socket:
    host, port = dashboard.bind, dashboard.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise AgentXError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. "
                "Choose another address with --host, or another port with --port."
            ) from error
        taken = f"Port {port} is taken by another program."
        # A port that someone chose is one that something else relies on.
        if is_chosen or port != DashboardSettings().port:
            raise AgentXError(f"{taken} Stop it, or choose another with --port.") from error
        warn([f"{taken} The Hub uses a free one instead; --port chooses."])
        return socket.create_server((host, 0), family=family)
