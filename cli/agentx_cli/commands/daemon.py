from pathlib import Path

import click

from agentx_cli.commands import options
from agentx_cli.commands.options import home
from agentx_core.addresses import Address
from agentx_core.errors import AgentXError
from agentx_core.words import Grant, LevelName


def _fingerprint(text: str) -> str:
    from agentx_keys.identity import check_fingerprint

    return check_fingerprint(text)


@click.command()
@click.option("--to", type=Address.parse, metavar="HOST:PORT", help="A hub that lists your key.")
@click.option("--fingerprint", type=_fingerprint, metavar="SHA256", help="That hub's.")
@click.option(
    "--key-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Holds this machine's key, instead of $AGENTX_REPORT_KEY.",
)
@click.option("--share", type=options.LEVEL, help="What leaves this machine (metadata).")
@options.grants
@options.config
def report(
    to: Address | None,
    fingerprint: str | None,
    key_file: Path | None,
    share: LevelName | None,
    grants: tuple[Grant, ...],
) -> None:
    """Watch this machine and report to its hub, with no Hub of its own.

    After `agentx mesh add` it needs no options. They are for a key from `agentx mesh key`.
    """
    from agentx_cli.daemon import read_key, run_node
    from agentx_node.membership import Membership, read_membership

    if to and fingerprint:
        given = Membership(
            hub=str(to), fingerprint=fingerprint, share=share or "metadata", grants=grants
        )
        run_node(home(), (given, read_key(home(), key_file)))
    elif to or fingerprint or key_file or share or grants:
        raise click.UsageError(
            "These options need both --to and --fingerprint. "
            "For a machine that has joined, use `agentx mesh share` and `agentx mesh grant`."
        )
    elif read_membership(home()):
        run_node(home())
    else:
        raise AgentXError("This machine has joined no hub. Run `agentx mesh add CODE` first.")


@click.group()
def daemon() -> None:
    """Run and look at this machine's node, with no Hub."""


@daemon.command()
@click.option("--detach", is_flag=True, help="Run in the background.")
@options.config
def start(detach: bool) -> None:
    """Start the node. It reports as soon as the machine has joined a hub."""
    from agentx_cli import daemon

    daemon.detach(home()) if detach else daemon.run_node(home())


@daemon.command()
def stop() -> None:
    """Stop the process that runs the node."""
    from agentx_cli import daemon

    daemon.stop(home())


@daemon.command()
@options.config
def status() -> None:
    """Show which build runs, since when, and how its link is."""
    from agentx_cli import daemon

    daemon.show_status(home())


@daemon.command()
def logs() -> None:
    """Print the end of a detached node's log."""
    from agentx_cli import daemon

    daemon.show_logs(home())
