"""The `agentx` command. Each of its commands imports its work on use, so that all start quickly."""

import errno
import importlib
from typing import Any

import click

from agentx_cli.commands import options
from agentx_cli.commands.options import home
from agentx_core.build import installed_build
from agentx_core.calendar import parse_range, zone_named
from agentx_core.errors import AgentXError

SPLITS = ("day", "week", "month", "model", "project", "branch", "agent", "session", "machine")
# Commands that are defined in `commands/`, by the module that holds each.
ELSEWHERE = {
    "mesh": "mesh",
    "token": "token",
    "report": "daemon",
    "daemon": "daemon",
    "service": "service",
    "emit": "emit",
    "search": "search",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *ELSEWHERE])

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in ELSEWHERE:
            return super().get_command(ctx, name)
        module = importlib.import_module(f"agentx_cli.commands.{ELSEWHERE[name]}")
        command: click.Command = getattr(module, name)
        return command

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


def _show_version(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(installed_build())
        ctx.exit()


def _check_zone(name: str) -> str:
    zone_named(name)
    return name


@click.group(
    "agentx",
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@options.no_open
@options.config
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
@options.dashboard
def main(settings: dict[str, Any], no_open: bool) -> None:
    """See what your AI agents do, what they cost and which one waits for you.

    With no command, watches this machine's agents and serves the Hub on port 4202.
    """
    if click.get_current_context().invoked_subcommand is None:
        from agentx_cli.serve import Mode, serve

        serve(home(), settings, Mode(opens_browser=not no_open))
    elif no_open or any(value not in (None, ()) for value in settings.values()):
        raise click.UsageError("Put the options after the command's name.")


@main.command()
@click.option("--ingest-host", metavar="ADDRESS", help="Where machines connect (0.0.0.0).")
@click.option("--ingest-port", type=options.PORT, metavar="PORT", help="Their port (4203).")
@click.option("--no-node", is_flag=True, help="Do not watch this machine's own agents.")
@options.no_open
@options.config
@options.dashboard
def hub(
    settings: dict[str, Any],
    ingest_host: str | None,
    ingest_port: int | None,
    no_node: bool,
    no_open: bool,
) -> None:
    """Serve the Hub, and accept other machines."""
    from agentx_cli.serve import Mode, serve

    ingest = {"mesh.ingestHost": ingest_host, "mesh.ingestPort": ingest_port}
    serve(home(), settings | ingest, Mode(not no_open, accepts_machines=True, has_node=not no_node))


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
@click.option("--fleet", is_flag=True, help="Every machine that this hub has heard from.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@options.config
def cost(
    days: int | None, by: str, timezone: str | None, fleet: bool, as_json: bool, as_csv: bool
) -> None:
    """Show what this machine's agents spent, at list prices."""
    from agentx_cli.cost import show_cost

    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv, not both.")
    form = "json" if as_json else "csv" if as_csv else "table"
    show_cost(home(), days, by, timezone, form, fleet)


@main.command()
@options.config
def index() -> None:
    """Read all new history into the store, then exit."""
    from agentx_cli.index import run_index

    run_index(home())


@main.command("open")
@options.no_open
@options.config
def open_hub(no_open: bool) -> None:
    """Sign a browser in to the running Hub, with a one-use link."""
    from agentx_cli.links import open_running_hub

    open_running_hub(home(), opens_browser=not no_open)


@main.command()
@options.config
def doctor() -> None:
    """Show what was found where, and what was skipped and why."""
    from agentx_cli.doctor import run_doctor

    run_doctor(home())


@main.command()
@options.port
@options.no_open
def demo(port: int | None, no_open: bool) -> None:
    """Serve the Hub on scripted data, in a throwaway home."""
    from agentx_cli.demo import run_demo

    run_demo(port, opens_browser=not no_open)


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash, add this to ~/.bashrc:  eval "$(agentx completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(main, {}, "agentx", "_AGENTX_COMPLETE", f"{shell}_source")
