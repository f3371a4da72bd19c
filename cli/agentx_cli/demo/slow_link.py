"""A link that delays all that crosses it, as a far-away machine's does."""

import asyncio
import socket
from contextlib import suppress

from agentx_core.addresses import Address


async def slow_link(listener: socket.socket, target: Address, seconds: float) -> None:
    """Relay connections to `target`, holding what comes from the machine for `seconds`."""

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
        def pass_on(data: bytes) -> None:
            if not sink.is_closing():
                sink.write(data)

        loop = asyncio.get_running_loop()
        with suppress(OSError):
            while data := await source.read(65536):
                loop.call_later(delay, pass_on, data)
        loop.call_later(delay, sink.close)

    async def relay(from_machine: asyncio.StreamReader, to_machine: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError):
            from_hub, to_hub = await asyncio.open_connection(*target)
            await asyncio.gather(pump(from_machine, to_hub, seconds), pump(from_hub, to_machine, 0))

    await asyncio.start_server(relay, sock=listener)
    await asyncio.Future()
