"""The commands and their options. Each imports its work on use, so that all start quickly."""

import errno
import os
from pathlib import Path
from typing import Any

import click

from agentx_core.build import installed_build
from agentx_core.calendar import parse_range, zone_named
from agentx_core.errors import AgentXError
from agentx_core.home import Home

SPLITS = ("day", "week", "month", "model", "project", "branch", "agent", "session")


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AgentXError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from error


def _home() -> Home:
    """Settings never come from the working folder: a cloned repository must not bring its own."""
    root = click.get_current_context().find_root()
    return Home.open(os.environ, root.meta.get("config"))


def _remember_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        ctx.find_root().meta["config"] = path


def _show_version(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(installed_build())
        ctx.exit()


def _check_zone(name: str) -> str:
    zone_named(name)
    return name


config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    expose_value=False,
    callback=_remember_config,
    help="Read this file instead of $AGENTX_HOME/agentx.json.",
)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), metavar="PORT", help="The Hub's port; 0 picks one."
)
no_open_option = click.option("--no-open", is_flag=True, help="Print the link; open no browser.")


@click.group(
    "agentx",
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@port_option
@click.option("--host", metavar="ADDRESS", help="The address to listen on (127.0.0.1).")
@no_open_option
@config_option
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
@click.pass_context
def main(ctx: click.Context, port: int | None, host: str | None, no_open: bool) -> None:
    """See what your AI agents do, what they cost and which one waits for you.

    With no command, watches this machine's agents and serves the Hub on port 4202.
    """
    if ctx.invoked_subcommand is None:
        from agentx_cli.serve import serve

        serve(_home(), host=host, port=port, opens_browser=not no_open)


@main.command()
@click.option(
    "--range",
    "days",
    type=parse_range,
    default="30",
    show_default=True,
    metavar="DAYS|all",
    help="How many days, counting today.",
)
@click.option("--by", type=click.Choice(SPLITS), default="day", show_default=True)
@click.option(
    "--timezone", type=_check_zone, metavar="ZONE", help="Where days begin, such as Europe/Paris."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@config_option
def cost(days: int | None, by: str, timezone: str | None, as_json: bool, as_csv: bool) -> None:
    """Show what this machine's agents spent, at list prices."""
    from agentx_cli.cost import show_cost

    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv, not both.")
    show_cost(_home(), days, by, timezone, "json" if as_json else "csv" if as_csv else "table")


@main.command()
@config_option
def index() -> None:
    """Read all new history into the store, then exit."""
    from agentx_cli.index import run_index

    run_index(_home())


@main.command("open")
@no_open_option
@config_option
def open_hub(no_open: bool) -> None:
    """Sign a browser in to the running Hub, with a one-use link."""
    from agentx_cli.running import open_running_hub

    open_running_hub(_home(), opens_browser=not no_open)


@main.command()
@config_option
def doctor() -> None:
    """Show what was found where, and what was skipped and why."""
    from agentx_cli.doctor import run_doctor

    run_doctor(_home())


@main.command()
@port_option
@no_open_option
def demo(port: int | None, no_open: bool) -> None:
    """Serve the Hub on scripted data, in a throwaway home."""
    from agentx_cli.demo import run_demo

    run_demo(port, opens_browser=not no_open)


@main.group()
def daemon() -> None:
    """Look at the running node."""


@daemon.command()
@config_option
def status() -> None:
    """Show which build runs, and since when."""
    from agentx_cli.running import show_status

    show_status(_home())


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash, add this to ~/.bashrc:  eval "$(agentx completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(main, {}, "agentx", "_AGENTX_COMPLETE", f"{shell}_source")
