"""`agentx service`: has this system's own service manager keep AgentX running."""

import sys
from typing import Protocol

import click

from agentx_cli.output import warn
from agentx_cli.service.hub_unit import HubUnit
from agentx_cli.service.launch import left_behind
from agentx_cli.service.launchd import LaunchAgent
from agentx_cli.service.user_unit import UserUnit
from agentx_cli.service.windows import ScheduledTask
from agentx_core.errors import AgentXError
from agentx_core.home import Home


class Service(Protocol):
    def definition(self) -> str: ...

    def is_installed(self) -> bool: ...

    def install(self) -> str:
        """Start it, in place of an earlier one. Returns what its user should know."""

    def uninstall(self) -> None: ...


def service_for(home: Home, role: str, platform: str = sys.platform) -> Service:
    match platform:
        case "linux":
            return HubUnit(home) if role == "hub" else UserUnit(home, role)
        case "darwin":
            return LaunchAgent(home, role)
        case "win32":
            return ScheduledTask(home, role)
    raise AgentXError(
        f"AgentX knows no service manager for {platform}. Have yours run `agentx daemon start`."
    )


def print_service(home: Home, role: str) -> None:
    click.echo(service_for(home, role).definition(), nl=False)
    warn(left_behind(home))


def install_service(home: Home, role: str) -> None:
    from agentx_node.membership import read_membership

    # It would stop at once, and be started again for ever.
    if role == "reporter" and read_membership(home) is None:
        raise AgentXError(
            "This machine has joined no hub. Run `agentx mesh add CODE` first, "
            "or `agentx service install node`, which waits for one."
        )
    advice = service_for(home, role).install()
    click.echo(f"The {role} service is installed and started.\n{advice}")
    warn(left_behind(home))


def uninstall_service(home: Home, role: str) -> None:
    service = service_for(home, role)
    if not service.is_installed():
        raise AgentXError(f"No {role} service is installed. Name another: reporter, node or hub.")
    service.uninstall()
    click.echo(f"The {role} service is stopped and removed. Its data stays.")
