"""One machine as the hub knows it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeVar

from google.protobuf.message import Message

from agentx_proto.share import Level
from agentx_proto.v1 import mesh_pb2 as pb

Reply = TypeVar("Reply", bound=Message)

OWN = ""
"""The id of the hub's own machine, which stays the same when its name changes."""


class LinkError(Exception):
    """Why a machine did not answer, in words for a page."""


class Link(Protocol):
    def follow(self, request: pb.FollowRequest) -> AsyncIterator[pb.Update]: ...

    async def ask(self, method: str, request: Message, reply: type[Reply], seconds: float) -> Reply:
        """Call one of the Node service's reads, under a deadline."""


class State(StrEnum):
    UP = "up"
    CHECKING = "checking"
    UNREACHABLE = "unreachable"


@dataclass(slots=True)
class Machine:
    id: str
    name: str
    link: Link
    level: Level
    state: State = State.CHECKING
    reason: str = ""
    status: pb.Status = field(default_factory=pb.Status)
    is_behind: bool = True
    """The hub is still taking in its records."""
