"""What every long-running command sets up: logging, gRPC's environment and a clean stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress


def prepare_grpc() -> None:
    """Read by its C core as it loads: it would log every refused handshake, and hook fork()."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")


def run_until_stopped(running: Callable[[], AbstractAsyncContextManager[object]]) -> None:
    prepare_grpc()
    # SQLite lets go of the GIL for every row, and would wait 5 ms each time to get it back.
    sys.setswitchinterval(0.0005)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")

    async def run() -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stopping.set))
        async with running():
            # Or each full collection walks every imported module, and stalls a page for it.
            gc.freeze()
            await stopping.wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(run())
