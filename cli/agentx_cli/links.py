"""`agentx open`."""

import os
import sys
import threading
import webbrowser

import click

from agentx_cli.running import ask_hub
from agentx_core.home import Home


def open_running_hub(home: Home, opens_browser: bool) -> None:
    address, answer = ask_hub(home, "POST", "/api/sign-in-links")
    offer_link(address + answer["path"], opens_browser)


def offer_link(link: str, opens_browser: bool) -> None:
    click.echo(f"Sign in with this link, which works once:\n{link}")
    # With no screen, webbrowser would start a text browser in this terminal.
    screens = {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
    if opens_browser and (sys.platform != "linux" or screens & os.environ.keys()):
        threading.Thread(target=webbrowser.open, args=[link]).start()
