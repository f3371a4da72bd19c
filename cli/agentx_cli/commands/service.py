import click

from agentx_cli.commands import options
from agentx_cli.commands.options import home

role = click.argument("role", type=click.Choice(["reporter", "node", "hub"]), default="reporter")


@click.group()
def service() -> None:
    """Keep AgentX running, with systemd, launchd or a Windows task."""


@service.command()
@role
@click.option("--print", "only_prints", is_flag=True, help="Show the definition; install nothing.")
@options.config
def install(role: str, only_prints: bool) -> None:
    """Install and start a service; by default, the reporter.

    A reporter runs `agentx report`, a node `agentx daemon start`, and a hub `agentx hub`.
    """
    from agentx_cli.service import install_service, print_service

    (print_service if only_prints else install_service)(home(), role)


@service.command()
@role
def uninstall(role: str) -> None:
    """Stop and remove a service. Its data stays."""
    from agentx_cli.service import uninstall_service

    uninstall_service(home(), role)
