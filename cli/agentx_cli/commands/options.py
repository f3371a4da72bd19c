"""What several commands take."""

import os
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from agentx_core.clock import DAY_MS, HOUR_MS, MINUTE_MS
from agentx_core.home import Home
from agentx_core.words import GRANTS, LEVELS

Command = Callable[..., None]

LEVEL = click.Choice(list(LEVELS))
PORT = click.IntRange(0, 65535)


def home() -> Home:
    """Settings never come from the working folder: a cloned repository must not bring its own."""
    return Home.open(os.environ, click.get_current_context().meta.get("config"))


def duration(text: str) -> int:
    units = {"m": MINUTE_MS, "h": HOUR_MS, "d": DAY_MS}
    if not (found := re.fullmatch(r"([1-9][0-9]{0,3}) ?([mhd])", text.strip())):
        raise ValueError("A length of time is written like 30m, 12h or 90d.")
    return int(found[1]) * units[found[2]]


def _remember_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        ctx.meta["config"] = path


config = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    expose_value=False,
    callback=_remember_config,
    help="Read this file instead of $AGENTX_HOME/agentx.json.",
)
port = click.option("--port", type=PORT, metavar="PORT", help="The Hub's port; 0 picks one.")
no_open = click.option("--no-open", is_flag=True, help="Print the link; open no browser.")


def grants(command: Command) -> Command:
    """Adds the --allow-… flags, and passes those given as `grants`."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        allowed = tuple(grant for grant in GRANTS if given.pop(f"allow_{grant}"))
        command(grants=allowed, **given)

    for grant, power in reversed(GRANTS.items()):
        click.option(f"--allow-{grant}", is_flag=True, help=f"The hub's owner may {power}.")(
            gathered
        )
    return gathered


def dashboard(command: Command) -> Command:
    """Adds the options of the Hub's web server, and passes them as `settings`, by their paths."""
    file = click.Path(exists=True, dir_okay=False)
    options = {
        "port": port,
        "bind": click.option("--host", "bind", metavar="ADDRESS", help="Listen here (127.0.0.1)."),
        "allowedHosts": click.option(
            "--allowed-host",
            "allowedHosts",
            multiple=True,
            metavar="NAME",
            help="Answer to this name.",
        ),
        "basePath": click.option(
            "--base-path", "basePath", metavar="PATH", help="Serve under this."
        ),
        "tlsCert": click.option("--tls-cert", "tlsCert", type=file, help="Serve HTTPS with this."),
        "tlsKey": click.option("--tls-key", "tlsKey", type=file, help="The certificate's key."),
    }

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(settings={f"dashboard.{name}": given.pop(name) for name in options}, **given)

    for option in reversed(options.values()):
        option(gathered)
    return gathered
