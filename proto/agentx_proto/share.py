"""The share filter: removes from a message whatever its level does not allow."""

from functools import cache
from typing import Any, TypeAlias, TypeVar

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from agentx_proto.v1 import mesh_pb2 as pb

Level: TypeAlias = "pb.Share.ValueType"
M = TypeVar("M", bound=Message)


def limit(message: M, level: Level) -> M:
    """Clear, in place, every field above `level`, and return the message."""
    # A newer peer's fields carry no level that this build knows.
    message.DiscardUnknownFields()
    if level < pb.FULL:
        _clear(message, level)
    return message


def level_named(name: str) -> Level:
    return pb.Share.Value(name.upper())


def level_name(level: Level) -> str:
    return pb.Share.Name(level).lower()


def level_of(field: Any) -> Level:
    return field.GetOptions().Extensions[pb.share] or pb.FULL


def _clear(message: Message, level: Level) -> None:
    withheld, nested = _plan(message.DESCRIPTOR, level)
    for name in withheld:
        message.ClearField(name)
    for field in nested:
        if field.is_repeated:
            for item in getattr(message, field.name):
                _clear(item, level)
        elif message.HasField(field.name):
            _clear(getattr(message, field.name), level)


@cache
def _plan(descriptor: Descriptor, level: Level) -> tuple[list[str], list[FieldDescriptor]]:
    withheld = [field.name for field in descriptor.fields if level_of(field) > level]
    nested = [f for f in descriptor.fields if f.message_type and f.name not in withheld]
    return withheld, nested
