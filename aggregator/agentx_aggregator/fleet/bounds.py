"""One machine's absurd numbers or text must not break everyone's calendar, sums or pages.

Each bound is beyond what a sound node sends, and leaves a 64-bit sum room for a million records.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from agentx_core.store.records import TABLES, rows

_LATEST_MS = 4_102_444_800_000
_USD = 10**9
# The most of a count, and of money, in one record. A session's own cost is in no sum.
_MOST = {
    "Usage": (10**8, 1000 * _USD),
    "Run": (10**12, 9000 * _USD),
    "Session": (10**12, 100_000 * _USD),
}
_MOST_OTHER_COST = 9000 * _USD
_MOST_ELSEWHERE = (10**14, 10**14)
_MOST_ITEMS = 200
_NAME_CHARS = 1000
_CHARS = {
    **dict.fromkeys(("request", "result", "prompt", "reply", "error"), 25_000),
    **dict.fromkeys(("cwd", "resume_command", "url"), 5000),
}


def bounded_rows(table: str, records: Any) -> Iterator[list[Any]]:
    """Numbers and text are bounded in the row, which is much faster than in the message."""
    fields: Any = TABLES[table].DESCRIPTOR.fields
    numbers = [(i, *_range(f)) for i, f in enumerate(fields) if f.type == f.TYPE_INT64]
    texts = [(i, _chars(f)) for i, f in enumerate(fields) if f.type == f.TYPE_STRING]
    for field in (field for field in fields if field.is_repeated):
        for record in records:
            _bound_list(field, getattr(record, field.name))
    for row in rows(table, records):
        for index, least, most in numbers:
            if (value := row[index]) is not None and not least <= value <= most:
                row[index] = min(max(value, least), most)
        for index, most in texts:
            row[index] = row[index][:most]
        yield row


def bound(message: Any) -> None:
    """In place, and all that it holds."""
    for field, value in message.ListFields():
        if field.is_repeated:
            _bound_list(field, value)
        elif field.type == field.TYPE_MESSAGE:
            bound(value)
        elif field.type == field.TYPE_STRING:
            setattr(message, field.name, value[: _chars(field)])
        elif field.type == field.TYPE_INT64:
            least, most = _range(field)
            setattr(message, field.name, min(max(value, least), most))


def _bound_list(field: Any, items: Any) -> None:
    del items[_MOST_ITEMS:]
    for index, item in enumerate(items):
        if field.type == field.TYPE_STRING:
            items[index] = item[: _chars(field)]
        else:
            bound(item)


def _chars(field: Any) -> int:
    return _CHARS.get(field.name, _NAME_CHARS)


@cache
def _range(field: Any) -> tuple[int, int]:
    if field.name == "at" or field.name.endswith(("_at", "_since")):
        return 0, _LATEST_MS
    if field.name == "other_cost_nanousd":
        return 0, _MOST_OTHER_COST
    count, money = _MOST.get(field.containing_type.name, _MOST_ELSEWHERE)
    most = money if field.name.endswith("_nanousd") else count
    return -most if field.name == "saved_nanousd" else 0, most
