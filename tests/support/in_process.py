"""The node and the Hub inside the test's own process, where their clock can be moved."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from agentx_cli.serve import Mode, hub_and_node
from agentx_core.home import Home
from agentx_core.settings import load_settings
from tests.support.machine import PATIENCE_SECONDS, RunningHub


class FakeClock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


def run_async(coroutine):
    """On a thread of its own, since Playwright keeps a loop running on this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


@contextmanager
def hub_at(machine, clock):
    started, stopping = threading.Event(), threading.Event()
    home = Home.open(machine.env)

    async def serve(listener):
        async with hub_and_node(home, *load_settings(home), listener, Mode(), clock):
            started.set()
            await asyncio.to_thread(stopping.wait)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as thread:
        authority = f"127.0.0.1:{listener.getsockname()[1]}"
        serving = thread.submit(asyncio.run, serve(listener))
        try:
            assert started.wait(PATIENCE_SECONDS)
            hub = RunningHub(None, f"http://{authority}", authority, link="")
            hub.until_caught_up()
            yield hub
        finally:
            stopping.set()
            serving.result()
