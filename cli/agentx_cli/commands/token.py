import datetime as dt

import click

from agentx_cli.commands import options
from agentx_cli.commands.options import home
from agentx_cli.output import note, print_table
from agentx_core.clock import system_clock


def _scope(text: str) -> str:
    from agentx_aggregator.team.tokens import check_scope

    return check_scope(text)


@click.group()
def token() -> None:
    """Let other people and scripts into the Hub."""


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    type=_scope,
    metavar="SCOPE",
    default="dashboard:read",
    show_default=True,
    help="dashboard:read, dashboard:write, or agent:ID (or agent:*) to report events.",
)
@click.option(
    "--expires",
    type=lambda text: None if text == "never" else options.duration(text),
    default="90d",
    show_default=True,
    metavar="TIME|never",
)
def create(name: str, scope: str, expires: int | None) -> None:
    """Print a new token. It is shown only this once."""
    from agentx_aggregator.team.tokens import create_token

    if not name.strip() or not name.isprintable():
        raise click.UsageError("Name the token for whoever gets it.")
    secret = create_token(home(), name, scope, system_clock(), expires)
    note("Type this on the sign-in page, or send it as `Authorization: Bearer`. Keep it safe.")
    click.echo(secret)


@token.command("list")
def list_tokens() -> None:
    """Show every token's name, scope and expiry."""
    from agentx_aggregator.team.tokens import read_tokens

    def day(at: int | None) -> str:
        return "never" if at is None else f"{dt.datetime.fromtimestamp(at // 1000):%Y-%m-%d %H:%M}"

    rows = [
        [each.name, each.scope, day(each.created_at), day(each.expires_at), "expired" * has_ended]
        for each in read_tokens(home()).values()
        for has_ended in [each.expires_at is not None and each.expires_at <= system_clock()]
    ]
    if rows:
        print_table(["Name", "Scope", "Created", "Expires", ""], rows, left=5)
    else:
        click.echo("No tokens. `agentx token create NAME` makes one.")


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a token, and every sign-in made with it, at once."""
    from agentx_aggregator.team.tokens import revoke_token

    revoke_token(home(), name)
    click.echo("Revoked.")
