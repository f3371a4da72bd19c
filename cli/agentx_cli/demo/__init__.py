"""`agentx demo`: scripted sessions in a throwaway home, through the real code."""

import json
import tempfile
import threading
from pathlib import Path

import click

from agentx_cli.demo.script import Script
from agentx_cli.serve import serve
from agentx_core.clock import system_clock
from agentx_core.home import Home


def run_demo(port: int | None, opens_browser: bool) -> None:
    click.echo("This is a demo on scripted data. It reads none of your files and keeps nothing.")
    with tempfile.TemporaryDirectory(prefix="agentx-demo-") as scratch:
        home = Home.open({"HOME": scratch})
        home.settings_file.write_text(json.dumps({"node": {"name": "demo-laptop"}}))
        script, stop = Script(Path(scratch, ".claude")), threading.Event()
        script.write_history(system_clock())
        player = threading.Thread(target=script.play, args=[stop], name="demo")
        player.start()
        try:
            serve(home, host=None, port=port, opens_browser=opens_browser, demo=True)
        finally:
            stop.set()
            player.join()
