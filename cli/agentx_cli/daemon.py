"""The node with no Hub: `agentx report` and `agentx daemon`."""

import datetime as dt
import subprocess
import sys
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
import psutil

from agentx_cli.output import inert, warn
from agentx_cli.process import run_until_stopped
from agentx_cli.running import ask_hub, find
from agentx_core.build import installed_build
from agentx_core.clock import system_clock
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.settings import load_settings

if TYPE_CHECKING:
    from agentx_node.membership import Membership

PATIENCE_SECONDS = 30
LOG_LINES = 200
KEY_VARIABLE = "AGENTX_REPORT_KEY"


def run_node(home: Home, given: "tuple[Membership, str] | None" = None) -> None:
    from agentx_cli.own_node import OwnNode

    settings, problems = load_settings(home)
    warn(problems)

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        async with OwnNode(home, settings, system_clock, given).running() as is_ours:
            click.echo(
                "Watching this machine's agents. Press Ctrl+C to stop."
                if is_ours
                else "Another AgentX runs this home's node. This one takes over when that stops."
            )
            yield

    run_until_stopped(running)


def read_key(home: Home, file: Path | None) -> str:
    from agentx_keys.identity import Identity

    key = file.read_text("utf-8-sig", "replace") if file else home.env.get(KEY_VARIABLE, "")
    # So that the line which `mesh key` prints can be saved as it is.
    key = key.strip().removeprefix(f"{KEY_VARIABLE}=")
    try:
        Identity.of(key)
    except ValueError as error:
        raise AgentXError(
            f"{file or '$' + KEY_VARIABLE} holds no key: {error}. `agentx mesh key NAME` makes one."
        ) from error
    return key


def detach(home: Home) -> None:
    if find(home, "node"):
        raise AgentXError("The node is already running. `agentx daemon status` shows it.")
    config = ["--config", str(home.settings_file)] * home.settings_file.exists()
    with _log_file(home).open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "agentx_cli", *config, "daemon", "start"],
            env={**home.env, "AGENTX_HOME": str(home.path)},
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not find(home, "node"):
        if process.poll() is not None or time.monotonic() > deadline:
            raise AgentXError("The node did not start. `agentx daemon logs` says why.")
        time.sleep(0.05)
    click.echo("The node is running. `agentx daemon stop` stops it.")


def stop(home: Home) -> None:
    if (running := find(home, "node")) is None:
        raise AgentXError("The node is not running.")
    try:
        process = psutil.Process(running["pid"])
        process.terminate()
    except psutil.Error as error:
        raise AgentXError("The node runs as another user or in another container.") from error
    deadline = time.monotonic() + PATIENCE_SECONDS
    while find(home, "node") == running:
        if time.monotonic() > deadline:
            raise AgentXError(f"The node, process {running['pid']}, has not stopped yet.")
        time.sleep(0.05)
    click.echo("The node has stopped.")


def show_logs(home: Home) -> None:
    if not _log_file(home).exists():
        raise AgentXError("There is no log. Only `agentx daemon start --detach` writes one.")
    with _log_file(home).open(encoding="utf-8", errors="replace") as log:
        click.echo("".join(deque(log, LOG_LINES)), nl=False)


def show_status(home: Home) -> None:
    node, hub = find(home, "node"), find(home, "hub")
    if not node and not hub:
        raise AgentXError("AgentX is not running. Start it with `agentx`.")
    click.echo(node["build"] if node else installed_build())
    if node:
        since = dt.datetime.fromtimestamp(node["started_at"] // 1000)
        click.echo(f"The node has run since {since}, as process {node['pid']}.")
        if node["build"] != str(installed_build()):
            click.echo(f"Restart pending: {installed_build()} has been installed since.")
        click.echo(f"It takes events and OTLP at {node['intake']}.")
        if node["link"]:
            click.echo(inert(node["link"]))
    if hub:
        address, page = ask_hub(home, "GET", "/api/machines")
        count = len(page["machines"])
        click.echo(
            f"The Hub is at {address}, with {page['answering']} of {count} machines answering."
        )
        warn(page["problems"])
        warn(problem for each in page["machines"] if each["is_own"] for problem in each["problems"])


def _log_file(home: Home) -> Path:
    return home.path / "daemon.log"
