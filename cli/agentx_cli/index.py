"""`agentx index`."""

from collections.abc import Iterator

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from agentx_cli.output import warn
from agentx_core.clock import system_clock
from agentx_core.figures import counted
from agentx_core.home import Home
from agentx_core.settings import load_settings
from agentx_core.store.database import Store
from agentx_core.store.spend import total_spend
from agentx_node.index import stage
from agentx_node.index.cursors import skipped_lines
from agentx_node.index.indexer import Indexer
from agentx_node.index.presence import update_presence


def run_index(home: Home) -> None:
    settings, problems = load_settings(home)
    with Store(home.node_store) as store:
        indexer = Indexer(home, settings, store)
        catch_up(indexer)
        with store.reading() as db:
            sessions, runs = db.execute(
                "SELECT count(*), coalesce(sum(runs), 0) FROM sessions WHERE runs > 0"
            ).fetchone()
            requests, skipped = total_spend(db).requests, sum(skipped_lines(db).values())
    counts = (counted(sessions, "session"), counted(runs, "run"), counted(requests, "request"))
    click.echo(f"Up to date: {', '.join(counts)}.")
    if skipped:
        problems.append(f"Skipped {counted(skipped, 'damaged line')}; `agentx doctor` says where.")
    warn(problems + indexer.problems())


def catch_up(indexer: Indexer) -> None:
    """Run both stages, with a bar for each on a terminal."""
    found = indexer.find()
    console = Console(stderr=True)
    columns = ("{task.description:<9}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    # No refresh thread, so that workers can still be forked.
    with Progress(
        *columns, console=console, auto_refresh=False, disable=not console.is_terminal
    ) as bars:

        def show(name: str, steps: Iterator[stage.Progress]) -> None:
            bar = bars.add_task(name, visible=False)
            for _, done, total in steps:
                bars.update(bar, completed=done, total=total, visible=True, refresh=True)

        show("Spend", indexer.spend(found))
        show("Timeline", indexer.timeline(found))
    for collector in indexer.collectors:
        update_presence(indexer.store, collector, system_clock())
