"""Serves a node's handlers over a connection that the machine itself opened."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import grpc

from agentx_core.tasks import Tasks
from agentx_keys.tls import LOST, LinkError, explained
from agentx_proto.protocol import PROTOCOL, PROTOCOL_HEADER
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_proto.v1.mesh_pb2_grpc import HubStub

MAX_CALLS_AT_ONCE = 32

Answerer = Callable[[str, bytes], Awaitable[bytes]]


async def serve_over(channel: grpc.aio.Channel, answerer: Answerer) -> None:
    """Runs until the link fails, and then raises why."""
    # Two writes at once would kill the stream, so all go through this.
    answers: asyncio.Queue[pb.Answer | None] = asyncio.Queue(MAX_CALLS_AT_ONCE)

    async def outgoing() -> AsyncIterator[pb.Answer]:
        while (reply := await answers.get()) is not None:
            yield reply

    async def answer(call: pb.Call) -> None:
        try:
            reply = pb.Answer(id=call.id, reply=await answerer(call.method, call.request))
        except LinkError as error:
            reply = pb.Answer(id=call.id, refusal=str(error))
        await answers.put(reply)

    calls = HubStub(channel).Report(outgoing(), metadata=((PROTOCOL_HEADER, str(PROTOCOL)),))
    try:
        async with Tasks() as answering:
            with explained():
                async for call in calls:
                    if len(answering) < MAX_CALLS_AT_ONCE:
                        answering.start(answer(call))
                    else:
                        await answers.put(pb.Answer(id=call.id, refusal="The machine is too busy."))
    finally:
        # When a call fails, gRPC leaves its writer waiting for the next answer.
        with suppress(asyncio.QueueFull):
            answers.put_nowait(None)
    raise LinkError(LOST)
