"""The link to a node that the hub dials."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import grpc
from google.protobuf.message import Message

from agentx_aggregator.fleet.machine import LinkError, Reply
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_proto.v1 import mesh_pb2_grpc as rpc


class DialledLink:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub = rpc.NodeStub(channel)

    async def follow(self, request: pb.FollowRequest) -> AsyncIterator[pb.Update]:
        call = self._stub.Follow(request)
        try:
            with _explained():
                async for update in call:
                    yield update
        finally:
            call.cancel()

    async def ask(self, method: str, request: Message, reply: type[Reply], seconds: float) -> Reply:
        with _explained():
            answer: Reply = await getattr(self._stub, method)(request, timeout=seconds)
            return answer


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except grpc.aio.AioRpcError as error:
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            raise LinkError("it did not answer in time") from error
        raise LinkError(error.details() or error.code().name) from error
