"""One machine as the hub knows it."""

import copy
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeVar

from google.protobuf.message import DecodeError, Message

from agentx_keys.tls import LinkError
from agentx_proto.share import Level, limit
from agentx_proto.v1 import mesh_pb2 as pb

Reply = TypeVar("Reply", bound=Message)


class Request(Protocol):
    """Any of the Node service's requests."""

    cap: Level

    def SerializeToString(self) -> bytes: ...


OWN = ""
"""The id of the hub's own machine, which stays the same when its name changes."""

NEVER_CONNECTED = "Joined, never connected."


class Link(Protocol):
    """A way to call a machine's service. Every failure is a LinkError."""

    @property
    def description(self) -> str: ...

    async def open(self) -> None:
        """Connect afresh, or wait for the machine to."""

    async def call(self, method: str, request: bytes, seconds: float) -> bytes: ...

    async def close(self, reason: str) -> None: ...


class State(StrEnum):
    UP = "up"
    CHECKING = "checking"
    UNREACHABLE = "unreachable"


@dataclass(slots=True, eq=False)
class Machine:
    id: str
    name: str
    fingerprint: str
    link: Link
    cap: Level = pb.FULL
    sends_to: tuple[str, ...] = ()

    cursor: pb.Cursor = field(default_factory=pb.Cursor)
    status: pb.Status = field(default_factory=pb.Status)
    state: State = State.CHECKING
    since: int = 0
    reason: str = ""
    heard_at: int = 0
    """By the hub's clock, as is `since`."""
    is_behind: bool = True
    """The hub is still taking in its records."""
    round_trip_ms: int = 0
    clock_skew_ms: int = 0
    cloned_at: int = 0
    """When another machine last tried to connect with the same key."""
    receipts: dict[str, pb.Outcome] = field(default_factory=dict)
    """For parcels that it sent, until it has taken them out of its outbox."""

    @property
    def level(self) -> Level:
        """That of the hub's copy."""
        return min(self.cursor.level or pb.METADATA, self.cap)

    async def ask(self, method: str, request: Request, reply: type[Reply], seconds: float) -> Reply:
        """The cap goes with the request, and is applied again in case the machine ignored it."""
        asked = copy.copy(request)
        asked.cap = min(request.cap or pb.FULL, self.cap)
        data = await self.link.call(method, asked.SerializeToString(), seconds)
        try:
            return limit(reply.FromString(data), min(asked.cap, self.cap))
        except DecodeError as error:
            raise LinkError("It sent something that is not AgentX's protocol.") from error
