"""One AgentX runs per home. This is how later commands find it and talk to it."""

import datetime as dt
import http.client
import json
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import click
import filelock

from agentx_cli.output import warn
from agentx_core.build import Build
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_keys.owner import owner_key
from agentx_keys.secret_files import write_private

_PATIENCE_SECONDS = 15


@contextmanager
def hold_home(home: Home, wait_seconds: float = 0.2) -> Iterator[bool]:
    """Yields False if another process holds the home. A crash lets go of it."""
    lock = filelock.FileLock(home.path / "node.lock")
    try:
        lock.acquire(timeout=wait_seconds)
    except filelock.Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def announce(home: Home, listener: socket.socket) -> str:
    """Note where the Hub listens, and return its address."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    try:
        write_private(home.path / "hub.address", authority.encode())
    except OSError as error:
        (home.path / "hub.address").unlink(missing_ok=True)
        warn(
            [f"Cannot write to {home.path}: {error.strerror}. `agentx open` will not find the Hub."]
        )
    return f"http://{authority}"


def is_running(home: Home) -> bool:
    with hold_home(home, wait_seconds=0) as is_free:
        return not is_free


def ask_hub(home: Home, method: str, path: str) -> tuple[str, Any]:
    """The Hub's address and its answer."""
    # Checked first, so that the owner's key never goes to whatever has taken the port since.
    if not is_running(home):
        raise AgentXError("AgentX is not running. Start it with `agentx`.")
    try:
        authority = (home.path / "hub.address").read_text()
        with closing(http.client.HTTPConnection(authority, timeout=_PATIENCE_SECONDS)) as hub:
            hub.request(method, path, headers={"Authorization": f"Bearer {owner_key(home.keys)}"})
            response = hub.getresponse()
            answer = json.load(response)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise AgentXError(f"AgentX runs, but its Hub does not answer: {error}.") from error
    if response.status >= 400:
        raise AgentXError(f"The Hub refused: {answer['error']}")
    return f"http://{authority}", answer


def open_running_hub(home: Home, opens_browser: bool) -> None:
    address, answer = ask_hub(home, "POST", "/api/sign-in-links")
    offer_link(address + answer["path"], opens_browser)


def offer_link(link: str, opens_browser: bool) -> None:
    click.echo(f"Sign in with this link, which works once:\n{link}")
    # With no screen, webbrowser would start a text browser in this terminal.
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {
        *os.environ
    }
    if opens_browser and has_screen:
        threading.Thread(target=webbrowser.open, args=[link]).start()


def show_status(home: Home) -> None:
    address, answer = ask_hub(home, "GET", "/api/machines")
    own = answer["machines"][0]
    build = own["build"]
    since = dt.datetime.fromtimestamp(build["started_at"] // 1000)
    click.echo(Build(build["version"], build["commit"]))
    click.echo(f"Running on {own['name']} since {since}, with the Hub at {address}.")
    if build["restart_pending"]:
        click.echo("Restart pending: another build has been installed since.")
    if own["is_catching_up"]:
        click.echo("Reading history.")
    warn(own["problems"])
