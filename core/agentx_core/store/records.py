"""Rows as wire records and back. A record's fields are its table's columns."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from google.protobuf.message import Message

from agentx_proto.v1 import mesh_pb2 as pb

R = TypeVar("R", bound=Message)

TABLES: dict[str, type[Message]] = {"sessions": pb.Session, "runs": pb.Run, "usage": pb.Usage}


class _Layout(NamedTuple):
    columns: tuple[str, ...]
    lists: list[str]
    """Stored as JSON."""
    optional: list[str]
    """Stored as NULL when absent."""


@cache
def _layout(descriptor: Any) -> _Layout:
    fields = descriptor.fields
    return _Layout(
        tuple(field.name for field in fields),
        [field.name for field in fields if field.is_repeated],
        [field.name for field in fields if field.has_presence],
    )


def columns(table: str) -> tuple[str, ...]:
    return _layout(TABLES[table].DESCRIPTOR).columns


def select_list(table: str) -> str:
    """The SELECT list that `record` expects a row to start with."""
    return ", ".join(f"{table}.{name}" for name in columns(table))


def record(kind: type[R], row: sqlite3.Row) -> R:
    names, lists, _ = _layout(kind.DESCRIPTOR)
    values = dict(zip(names, row, strict=False))
    for name in lists:
        values[name] = json.loads(values[name])
    return kind(**values)


def rows(table: str, records: Iterable[Any]) -> Iterator[list[Any]]:
    """Each record's values, in the order of `columns`."""
    names, lists, optional = _layout(TABLES[table].DESCRIPTOR)
    values_of = attrgetter(*names)
    for each in records:
        values = list(values_of(each))
        for name in lists:
            values[names.index(name)] = json.dumps([as_dict(item) for item in getattr(each, name)])
        for name in optional:
            if not each.HasField(name):
                values[names.index(name)] = None
        yield values


def as_dict(message: Message) -> dict[str, Any]:
    """Unlike protobuf's own JSON, this keeps 64-bit numbers as numbers."""
    names, lists, _ = _layout(message.DESCRIPTOR)
    values = {name: getattr(message, name) for name in names}
    return values | {name: list(values[name]) for name in lists}
