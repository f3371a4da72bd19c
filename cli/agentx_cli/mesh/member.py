"""On a machine: joining a hub, choosing what it gets, and leaving."""

import asyncio
import sys

import click
from msgspec.structs import replace

from agentx_cli.mesh.given import refuse_while_given
from agentx_cli.output import inert
from agentx_cli.process import prepare_grpc
from agentx_cli.running import find
from agentx_core.addresses import Address
from agentx_core.clock import system_clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.words import GRANTS, LEVELS, Grant, LevelName
from agentx_keys.identity import Identity
from agentx_keys.invite import Invite
from agentx_node.membership import Membership, membership_file, read_membership, save_membership

KNOWLEDGE = (
    "If other people work on this machine, they must know that it is watched; "
    "rules on monitoring staff may apply."
)


def add(
    home: Home,
    invite: Invite,
    share: LevelName | None,
    grants: tuple[Grant, ...],
    listen: Address | None,
    accepts: bool,
) -> None:
    refuse_while_given(home)
    fingerprint, can_ask = invite.hub_fingerprint.hex(), sys.stdin.isatty() and not accepts
    if (joined := read_membership(home)) and joined.fingerprint != fingerprint:
        raise AgentXError(f"This machine reports to {joined.hub}. Run `agentx mesh leave` first.")
    if home.hub_key.exists() and Identity.kept_in(home.hub_key).fingerprint == fingerprint:
        raise AgentXError("This is the hub's own home. Run this on the machine that is to join.")
    share, grants = _settle_proposal(invite, share, grants, accepts, can_ask)
    try:
        membership = Membership(
            hub=invite.address,
            fingerprint=fingerprint,
            share=share,
            grants=grants,
            listen=str(listen or ""),
        )
    except ValueError as error:
        raise AgentXError(f"The invite is damaged: {error}.") from error
    _explain(membership)
    click.echo(KNOWLEDGE)
    if can_ask:
        click.confirm("Join?", default=True, abort=True)

    name = _join(home, invite, listen)
    save_membership(home, replace(membership, name=name, joined_at=system_clock()))
    click.echo(f"Joined as {inert(name)}. `agentx mesh preview` shows the very records.")
    _offer_service(home, can_ask)


def set_share(home: Home, level: LevelName) -> None:
    joined = _joined(home)
    _change(home, replace(joined, share=level))
    if list(LEVELS).index(level) < list(LEVELS).index(joined.share):
        click.echo(
            "The hub deletes what it holds beyond that when it next hears from this machine."
        )


def set_grants(home: Home, grants: tuple[Grant, ...]) -> None:
    _change(home, replace(_joined(home), grants=grants))


def leave(home: Home) -> None:
    refuse_while_given(home)
    if not membership_file(home).exists():
        raise _not_joined()
    membership_file(home).unlink()
    # The old key stays listed at the hub, and this home may be a copy of another that uses it.
    home.machine_key.unlink(missing_ok=True)
    click.echo("This machine reports no more, and its key is gone.")
    click.echo("The hub keeps what it has until its owner runs `agentx mesh remove`.")


def _settle_proposal(
    invite: Invite, share: LevelName | None, grants: tuple[Grant, ...], accepts: bool, can_ask: bool
) -> tuple[LevelName, tuple[Grant, ...]]:
    """What the hub's owner proposes holds only once this machine's user has agreed."""

    def agrees(option: str, question: str) -> bool:
        if not accepts and not can_ask:
            click.echo(
                f"The invite proposes {option}. That is not applied unless you pass it, or --yes."
            )
        return accepts or (can_ask and click.confirm(f"The invite proposes {question}. Agree?"))

    proposed = next((level for level in list(LEVELS)[1:] if level == invite.share), None)
    if share is None and proposed and agrees(f"--share {proposed}", f"to share {LEVELS[proposed]}"):
        share = proposed
    granted = [
        grant
        for grant, power in GRANTS.items()
        if grant in grants
        or (grant in invite.grants and agrees(f"--allow-{grant}", f"that the hub may {power}"))
    ]
    return share or "metadata", tuple(granted)


def _explain(membership: Membership) -> None:
    levels = list(LEVELS.values())
    count = list(LEVELS).index(membership.share) + 1
    click.echo(f"At the level {membership.share}, this goes to {inert(membership.hub)}:")
    click.echo("\n".join(f"  + {what}" for what in levels[:count]))
    if levels[count:]:
        click.echo("This stays here:\n" + "\n".join(f"  - {what}" for what in levels[count:]))
    if membership.grants:
        click.echo(
            "The hub's owner may:\n" + "\n".join(f"  + {GRANTS[g]}" for g in membership.grants)
        )
        click.echo("Each of these can make agents run commands on this machine.")
    else:
        click.echo("The hub can only read.")


def _join(home: Home, invite: Invite, listen: Address | None) -> str:
    prepare_grpc()
    from agentx_keys.tls import LinkError
    from agentx_reporter.joining import join

    try:
        return asyncio.run(join(invite, Identity.kept_in(home.machine_key), listen))
    except LinkError as error:
        raise AgentXError(f"Not joined. {inert(str(error))}") from error


def _offer_service(home: Home, can_ask: bool) -> None:
    if find(home, "node"):
        click.echo("The node that is running starts to report now.")
    elif can_ask and click.confirm("Install a service that reports from now on?", default=True):
        from agentx_cli.service import install_service

        install_service(home, "reporter")
    else:
        click.echo("To report, run `agentx report`; to keep reporting, `agentx service install`.")


def _change(home: Home, membership: Membership) -> None:
    save_membership(home, membership)
    _explain(membership)


def _joined(home: Home) -> Membership:
    refuse_while_given(home)
    if (joined := read_membership(home)) is None:
        raise _not_joined()
    return joined


def _not_joined() -> AgentXError:
    return AgentXError("This machine has joined no hub. `agentx mesh add CODE` joins one.")
