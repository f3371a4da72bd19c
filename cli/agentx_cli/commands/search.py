from typing import Any

import click

from agentx_cli.commands import options
from agentx_cli.commands.options import home
from agentx_core.matching import KINDS


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(KINDS))
@click.option("--agent", metavar="ID")
@click.option("--project", metavar="NAME")
@click.option("--machine", metavar="NAME")
@click.option("--range", type=click.Choice(["7", "30", "all"]), default="all", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.config
def search(words: tuple[str, ...], as_json: bool, **filters: Any) -> None:
    """Find prompts, replies, titles, commands and files, newest first.

    Searches every machine while the Hub runs, and this one otherwise.
    """
    from agentx_cli.search import show_hits

    show_hits(home(), " ".join(words), {k: v for k, v in filters.items() if v}, as_json)
