"""`agentx demo`: three scripted machines in throwaway homes, through the real code."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import click

from agentx_cli.demo.reported import queue_events
from agentx_cli.demo.script import Script
from agentx_cli.demo.setup_files import write_setup
from agentx_cli.demo.slow_link import slow_link
from agentx_cli.running import find
from agentx_cli.serve import Mode, serve
from agentx_core.addresses import Address
from agentx_core.clock import system_clock
from agentx_core.home import Home
from agentx_core.tasks import Tasks
from agentx_keys.identity import Identity, new_key

OWN = "demo-laptop"
# Each other machine's level, and by how many seconds its link is slow.
OTHERS = {"build-box": ("full", 0.0), "far-away-vm": ("metadata", 1.5)}


def run_demo(port: int | None, opens_browser: bool) -> None:
    click.echo("This is a demo on scripted data. It reads none of your files and keeps nothing.")
    with tempfile.TemporaryDirectory(prefix="agentx-demo-") as scratch:
        folders = {name: Path(scratch, name) for name in (OWN, *OTHERS)}
        scripts = [Script(folder / ".claude", part) for part, folder in enumerate(folders.values())]
        for script in scripts:
            script.write_history(system_clock())
        keys = {name: new_key() for name in OTHERS}
        entries = [{"name": n, "sha256": Identity.of(key).fingerprint} for n, key in keys.items()]
        home = Home.open({"HOME": str(folders[OWN])})
        (home.path / "machines.json").write_text(json.dumps({"machines": entries}))
        write_setup(folders[OWN] / ".claude")
        queue_events({"HOME": str(folders[OWN])})

        @asynccontextmanager
        async def other_machines() -> AsyncIterator[None]:
            ingest = Address.parse((find(home, "hub") or {})["ingest"])
            async with AsyncExitStack() as stack:
                tasks = await stack.enter_async_context(Tasks())
                tasks.start(_play(scripts))
                for name, (level, delay) in OTHERS.items():
                    to = ingest
                    if delay:
                        relay = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
                        tasks.start(slow_link(relay, ingest, delay))
                        to = Address(*relay.getsockname())
                    stack.enter_context(_reporter(folders[name], keys[name], level, to, home))
                yield

        settings = {"node.name": OWN, "dashboard.port": port}
        ingest = {"mesh.ingestHost": "127.0.0.1", "mesh.ingestPort": 0}
        mode = Mode(opens_browser, accepts_machines=True, is_demo=True)
        serve(home, settings | ingest, mode, beside=other_machines)


async def _play(scripts: list[Script]) -> None:
    while True:
        await asyncio.sleep(0.25)
        for script in scripts:
            script.advance(system_clock())


@contextmanager
def _reporter(folder: Path, key: str, level: str, to: Address, hub: Home) -> Iterator[None]:
    fingerprint = Identity.kept_in(hub.hub_key).fingerprint
    link = ["--to", str(to), "--fingerprint", fingerprint, "--share", level]
    needed = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    with subprocess.Popen(
        [sys.executable, "-m", "agentx_cli", "report", *link],
        env={**needed, "HOME": str(folder), "AGENTX_REPORT_KEY": key},
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield
        finally:
            process.terminate()
