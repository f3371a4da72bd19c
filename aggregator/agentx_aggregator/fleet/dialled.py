"""The link to a node that the hub dials."""

from collections.abc import Awaitable, Callable

import grpc

from agentx_keys.tls import LOST, LinkError, explained
from agentx_proto.protocol import NODE


class DialledLink:
    def __init__(
        self, connect: Callable[[], Awaitable[grpc.aio.Channel]], describe: Callable[[], str]
    ) -> None:
        self._connect, self._describe = connect, describe
        self._channel: grpc.aio.Channel | None = None

    @property
    def description(self) -> str:
        return self._describe()

    async def open(self) -> None:
        await self.close(LOST)
        self._channel = await self._connect()

    async def call(self, method: str, request: bytes, seconds: float) -> bytes:
        if self._channel is None:
            raise LinkError(LOST)
        with explained():
            call = self._channel.unary_unary(f"/{NODE.full_name}/{method}")  # type: ignore[var-annotated]
            reply: bytes = await call(request, timeout=seconds)
            return reply

    async def close(self, reason: str) -> None:
        channel, self._channel = self._channel, None
        if channel:
            await channel.close()
