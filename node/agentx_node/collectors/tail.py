"""Reads a JSON-lines file from where the last read stopped, and rescues damaged lines."""

import datetime as dt
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Generic, Self, TypeVar

import msgspec
import stringzilla

from agentx_core.clock import DAY_MS, YEAR_2000_MS, system_clock
from agentx_node.collectors.base import STOPPED_EARLY, Cursor

T = TypeVar("T")

BLOCK_BYTES = 512 * 1024
MAX_LINE_BYTES = 256 * 1024 * 1024
# One read stops here, which bounds the memory that its results take.
MAX_READ_BYTES = 32 * 1024 * 1024
_NEWLINE = ord("\n")
_CHECKED_BYTES = 2048
_MAX_RESCUE_ATTEMPTS = 16


class Tail:
    """A file that is only appended to. One that was replaced or cut is read from its start."""

    def __init__(self, path: str, after: Cursor | None) -> None:
        self._file = open(path, "rb", buffering=0)  # noqa: SIM115 (closed by __exit__)
        self._stat = os.fstat(self._file.fileno())
        now = system_clock()
        self._changed_at = min(max(self._stat.st_mtime_ns // 1_000_000, 0), now)
        self._latest = now + 2 * DAY_MS
        self.offset, self.skipped, self.state = 0, 0, b""
        self._stopped_early = False
        if after and self._checksum(after.offset) == after.checksum:
            self.offset, self.skipped, self.state = after.offset, after.skipped, after.state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def cursor(self, state: bytes) -> Cursor:
        changed_ns = STOPPED_EARLY if self._stopped_early else self._stat.st_mtime_ns
        checksum = self._checksum(self.offset)
        return Cursor(self._stat.st_size, changed_ns, self.offset, checksum, self.skipped, state)

    def instant(self, timestamp: object, otherwise: int) -> int:
        """Milliseconds for an ISO time. One that is missing or absurd gives the next best."""
        try:
            time = dt.datetime.fromisoformat(timestamp)  # type: ignore[arg-type]
            at = round((time if time.tzinfo else time.replace(tzinfo=dt.UTC)).timestamp() * 1000)
        except (TypeError, ValueError):
            at = 0
        return at if YEAR_2000_MS <= at <= self._latest else otherwise or self._changed_at

    def lines(self, holding: bytes = b"") -> Iterator[tuple[int, memoryview]]:
        """Each line that holds these bytes, with its offset. A line is valid until the next."""
        for block, end in self._blocks():
            view, offset, start = memoryview(block), self.offset, 0
            # StringZilla searches five times as fast as bytes do, and most bytes are only searched.
            search = stringzilla.Str(block).find if holding else block.find
            find, rfind = block.find, block.rfind
            while start < end and (hit := search(holding, start, end)) >= 0:
                start = rfind(_NEWLINE, start, hit) + 1 or start
                stop = find(_NEWLINE, hit, end) + 1 or end
                yield offset + start, view[start:stop]
                start = stop

    def lines_with_any(self, clues: Sequence[bytes]) -> Iterator[memoryview]:
        """Each line that holds one of the clues, in order. A line is valid until the next."""
        for block, end in self._blocks():
            search, find, rfind = stringzilla.Str(block).find, block.find, block.rfind
            stops: dict[int, int] = {}
            for clue in clues:
                stop = 0
                while stop < end and (hit := search(clue, stop, end)) >= 0:
                    stop = find(_NEWLINE, hit, end) + 1 or end
                    stops[rfind(_NEWLINE, 0, hit) + 1] = stop
            view = memoryview(block)
            for start in sorted(stops):
                yield view[start : stops[start]]

    def _blocks(self) -> Iterator[tuple[bytearray, int]]:
        size, limit = self._stat.st_size, self.offset + MAX_READ_BYTES
        block = bytearray(min(BLOCK_BYTES, max(size - self.offset, 0) + 1))
        while self.offset < size:
            if self.offset >= limit:
                self._stopped_early = True
                return
            self._file.seek(self.offset)
            count = self._file.readinto(block) or 0
            end = block.rfind(_NEWLINE, 0, count) + 1
            if not end and count == len(block):
                if (length := self._line_length(block)) > MAX_LINE_BYTES:
                    self.offset, self.skipped = self.offset + length, self.skipped + 1
                else:
                    block = bytearray(length + 1)
                continue
            if not end and not _is_whole(block, count):
                return
            yield block, end or count
            self.offset += end or count

    def _line_length(self, block: bytearray) -> int:
        """Measured first, so that a long line takes one buffer of its own size."""
        length = len(block)
        while count := self._file.readinto(block):
            if end := block.find(_NEWLINE, 0, count) + 1:
                return length + end
            length += count
        return length

    def _checksum(self, offset: int) -> int:
        self._file.seek(max(0, offset - _CHECKED_BYTES))
        return zlib.crc32(self._file.read(min(offset, _CHECKED_BYTES)))


def _is_whole(block: bytearray, count: int) -> bool:
    """Whether a last line without its newline is a finished record all the same."""
    if not block[max(0, count - 64) : count].rstrip().endswith(b"}"):
        return False
    try:
        json.loads(block[:count].decode("utf-8-sig", "replace").lstrip("\0"), strict=False)
    except (ValueError, RecursionError):
        return False
    return True


class Records(Generic[T]):
    """Decodes lines into `shape`. Lines of other types than `types` may have any shape."""

    _START = re.compile(r'\{\s*"(?:parentUuid|type|timestamp)"')

    def __init__(self, shape: type[T], types: frozenset[str]) -> None:
        self.decode = msgspec.json.Decoder(shape, strict=False).decode
        self._types = types

    def of(self, line: bytes | memoryview) -> tuple[list[T], int]:
        """The whole records on a line, and 1 if anything else on it was lost."""
        try:
            return [self.decode(line)], 0
        except UNDECODABLE:
            return self.rescue(line)

    def rescue(self, line: bytes | memoryview) -> tuple[list[T], int]:
        """As `of`, for NUL runs, cut-off or joined records, lone surrogates and bad bytes."""
        text = str(line, "utf-8-sig", "replace").strip("\0 \t\r\n")
        records: list[T] = []
        at = lost = attempts = 0
        while at < len(text) and attempts < _MAX_RESCUE_ATTEMPTS:
            try:
                value, at = _LENIENT.raw_decode(text, at)
                lost |= not self._keep(value, records)
            except (ValueError, RecursionError):
                lost, attempts = 1, attempts + 1
                following = self._START.search(text, at + 1)
                at = following.start() if following else len(text)
            while text[at : at + 1] in ("\0", " ", "\r"):
                at += 1
        return records, lost

    def _keep(self, value: object, records: list[T]) -> bool:
        if not isinstance(value, dict):
            return False
        text = json.dumps(value, ensure_ascii=False)
        try:
            records.append(self.decode(whole_characters(text)))
        except UNDECODABLE:
            return str(value.get("type")) not in self._types
        return True


UNDECODABLE = (msgspec.MsgspecError, UnicodeError, RecursionError)
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def whole_characters(text: str) -> str:
    """Lone surrogates parse as JSON, then break SQLite and protobuf."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
