from typing import Any

import click

from agentx_cli.commands import options
from agentx_cli.commands.options import home
from agentx_core.addresses import Address
from agentx_core.words import Grant, LevelName


def _name(text: str) -> str:
    from agentx_aggregator.team.keys_file import check_name

    return check_name(text)


@click.group()
def mesh() -> None:
    """Put many machines in one Hub."""


@mesh.command()
@click.argument("name", type=_name)
@click.option("--address", type=Address.parse, metavar="HOST:PORT", help="Where it finds the hub.")
@click.option("--expires", type=options.duration, default="24h", show_default=True, metavar="TIME")
@click.option("--replace", is_flag=True, help="Give a listed machine a new key.")
@click.option("--share", type=options.LEVEL, help="Propose a level. The machine's user decides.")
@options.grants
@options.config
def invite(
    name: str,
    address: Address | None,
    expires: int,
    replace: bool,
    share: str | None,
    grants: tuple[Grant, ...],
) -> None:
    """On the hub: print a one-use code for a machine."""
    from agentx_cli.mesh import owner

    owner.invite(home(), name, address, expires, replace, (share or "", grants))


@mesh.command()
@click.argument("code", nargs=-1, required=True)
@click.option("--share", type=options.LEVEL, help="What leaves this machine (metadata).")
@options.grants
@click.option("--listen", type=Address.parse, metavar="HOST:PORT", help="Let the hub dial here.")
@click.option("--yes", is_flag=True, help="Agree to what the invite proposes, and ask nothing.")
def add(code: tuple[str, ...], listen: Address | None, yes: bool, **terms: Any) -> None:
    """On a machine: join the hub that made the code."""
    from agentx_cli.mesh import member
    from agentx_keys.invite import Invite

    try:
        invited = Invite.from_code("".join(code))
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    member.add(home(), invited, listen=listen, accepts=yes, **terms)


@mesh.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.config
def list_machines(as_json: bool) -> None:
    """Show the machines of this hub, and the hub of this machine."""
    from agentx_cli.mesh import owner

    owner.list_machines(home(), as_json)


@mesh.command()
@click.argument("name", type=_name)
@options.config
def remove(name: str) -> None:
    """On the hub: cut a machine off and delete its data."""
    from agentx_cli.mesh import owner

    owner.remove(home(), name)


@mesh.command()
@click.argument("name", type=_name)
@options.config
def retire(name: str) -> None:
    """On the hub: cut a machine off and keep its history."""
    from agentx_cli.mesh import owner

    owner.retire(home(), name)


@mesh.command()
@click.argument("name", type=_name)
def key(name: str) -> None:
    """Make a key and its hash, to paste instead of an invite."""
    from agentx_cli.mesh import owner

    owner.make_key(name)


@mesh.command()
@click.argument("level", type=options.LEVEL)
def share(level: LevelName) -> None:
    """On a machine: change what leaves it."""
    from agentx_cli.mesh import member

    member.set_share(home(), level)


@mesh.command()
@options.grants
def grant(grants: tuple[Grant, ...]) -> None:
    """On a machine: grant the hub exactly these, or nothing."""
    from agentx_cli.mesh import member

    member.set_grants(home(), grants)


@mesh.command()
@click.option("--share", type=options.LEVEL, help="At this level, not the machine's own.")
@click.option("--all", "everything", is_flag=True, help="Every session, not only the newest.")
@options.config
def preview(share: str | None, everything: bool) -> None:
    """On a machine: print the records as they would leave it."""
    from agentx_cli.mesh.preview import preview

    preview(home(), share, everything)


@mesh.command()
def leave() -> None:
    """On a machine: stop reporting, and forget the hub."""
    from agentx_cli.mesh import member

    member.leave(home())


@mesh.command()
@click.option("--seconds", type=click.FloatRange(0.1, 60), default=2.0, show_default=True)
def discover(seconds: float) -> None:
    """List the hubs and listening nodes on this network."""
    from agentx_cli.mesh import neighbours

    neighbours.discover(seconds)


@mesh.command()
@click.argument("machine", type=_name)
@click.argument("text")
def send(machine: str, text: str) -> None:
    """Send text to another machine, through the hub."""
    from agentx_cli.mesh import neighbours

    neighbours.send(home(), machine, text)


@mesh.command()
def messages() -> None:
    """Show what this machine has sent and received."""
    from agentx_cli.mesh import neighbours

    neighbours.show_messages(home())
