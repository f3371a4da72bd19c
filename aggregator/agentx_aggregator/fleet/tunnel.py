"""The link to a machine that dials the hub."""

import asyncio
import itertools
from collections.abc import AsyncIterator

from agentx_core.tasks import in_background
from agentx_keys.tls import LOST, TOO_SLOW, LinkError
from agentx_proto.v1 import mesh_pb2 as pb

# A machine tries again every few seconds, so one that takes longer than this is away.
ARRIVAL_SECONDS = 7.0
# How long a connection has to show that it is alive when its key arrives on another.
RIVAL_SECONDS = 4.0
MAX_UNANSWERED = 500


class Cloned(LinkError):
    pass


class Away(LinkError):
    """Nothing new: whatever was last wrong with the machine still is."""


class _Connection:
    def __init__(self, peer: str) -> None:
        self.peer = peer
        self.outgoing: asyncio.Queue[pb.Call | None] = asyncio.Queue()
        self.unanswered: dict[int, asyncio.Future[pb.Answer]] = {}
        self.ended = ""

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason
        self.outgoing.put_nowait(None)
        for answer in self.unanswered.values():
            if not answer.done():
                answer.set_result(pb.Answer(refusal=self.ended))

    async def take(self, answers: AsyncIterator[pb.Answer]) -> None:
        try:
            async for answer in answers:
                if (waiting := self.unanswered.pop(answer.id, None)) is None:
                    return self.end("It sent what the hub had not asked for.")
                if not waiting.done():
                    waiting.set_result(answer)
        finally:
            self.end(LOST)


class TunnelLink:
    def __init__(self) -> None:
        self._connection: _Connection | None = None
        self._arrived, self._admitting = asyncio.Event(), asyncio.Lock()
        self._ids = itertools.count(1)

    @property
    def description(self) -> str:
        return f"dials in from {self._connection.peer}" if self._connection else "dials in"

    async def serve(self, answers: AsyncIterator[pb.Answer], peer: str) -> AsyncIterator[pb.Call]:
        """Carry calls over a connection that the machine has just made. Raises why it ended."""
        connection = await self._admit(peer)
        try:
            async with in_background(connection.take(answers)):
                while (call := await connection.outgoing.get()) and not connection.ended:
                    yield call
        finally:
            connection.end(LOST)
        raise LinkError(connection.ended)

    async def open(self) -> None:
        if self._connection is None or self._connection.ended:
            self._arrived.clear()
            try:
                await asyncio.wait_for(self._arrived.wait(), ARRIVAL_SECONDS)
            except TimeoutError:
                raise Away("It has not reconnected.") from None

    async def call(self, method: str, request: bytes, seconds: float) -> bytes:
        connection = self._connection
        if connection is None or connection.ended:
            raise LinkError(LOST)
        id = next(self._ids)
        waiting = connection.unanswered[id] = asyncio.get_running_loop().create_future()
        connection.outgoing.put_nowait(pb.Call(id=id, method=method, request=request))
        if len(connection.unanswered) > MAX_UNANSWERED:
            connection.end(TOO_SLOW)
        try:
            async with asyncio.timeout(seconds):
                answer: pb.Answer = await waiting
        except TimeoutError:
            raise LinkError(TOO_SLOW) from None
        if answer.refusal:
            raise LinkError(answer.refusal[:400])
        return answer.reply

    async def close(self, reason: str) -> None:
        if self._connection:
            self._connection.end(reason)

    async def _admit(self, peer: str) -> _Connection:
        """A machine has one connection. If the old one still answers, the new one is a copy."""
        async with self._admitting:
            if await self._answers():
                raise Cloned(
                    "Another machine is connected with this key, so one home is a copy of the "
                    "other. On the copy, run `agentx mesh leave` and join with a new invite."
                )
            await self.close(LOST)
            self._connection = _Connection(peer)
            self._arrived.set()
            return self._connection

    async def _answers(self) -> bool:
        try:
            await self.call(
                "Follow", pb.FollowRequest(cap=pb.METADATA).SerializeToString(), RIVAL_SECONDS
            )
        except LinkError:
            return False
        return True
