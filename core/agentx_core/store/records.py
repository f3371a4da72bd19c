"""Rows as wire records and back. A record's fields are its table's columns."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

from google.protobuf.message import Message

from agentx_proto.v1 import mesh_pb2 as pb

R = TypeVar("R", bound=Message)

TABLES: dict[str, type[Message]] = {"sessions": pb.Session, "runs": pb.Run, "usage": pb.Usage}


@cache
def columns(kind: type[Message]) -> tuple[str, ...]:
    return tuple(field.name for field in kind.DESCRIPTOR.fields)


def select_list(table: str) -> str:
    """The SELECT list that `record` expects a row to start with."""
    return ", ".join(f"{table}.{name}" for name in columns(TABLES[table]))


def record(kind: type[R], row: sqlite3.Row) -> R:
    values = dict(zip(columns(kind), row, strict=False))
    for name in _lists(kind):
        values[name] = json.loads(values[name])
    return kind(**values)


def rows(kind: type[Message], records: Iterable[Any]) -> Iterator[list[Any]]:
    """Each record's values, in the order of `columns`."""
    names, values_of = columns(kind), _getter(kind)
    lists = [names.index(name) for name in _lists(kind)]
    optional = [index for index, field in enumerate(kind.DESCRIPTOR.fields) if field.has_presence]
    for each in records:
        values = list(values_of(each))
        for index in lists:
            values[index] = json.dumps([as_dict(item) for item in values[index]])
        for index in optional:
            if not each.HasField(names[index]):
                values[index] = None
        yield values


def as_dict(message: Message) -> dict[str, Any]:
    """Unlike protobuf's own JSON, this keeps 64-bit numbers as numbers."""
    values = {name: getattr(message, name) for name in columns(type(message))}
    for field in message.DESCRIPTOR.fields:
        if field.is_repeated:
            values[field.name] = list(values[field.name])
    return values


@cache
def _lists(kind: type[Message]) -> list[str]:
    return [field.name for field in kind.DESCRIPTOR.fields if field.is_repeated]


@cache
def _getter(kind: type[Message]) -> Callable[[Any], tuple[Any, ...]]:
    return attrgetter(*columns(kind))
