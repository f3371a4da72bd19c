"""Opens a rollout, whether or not Codex has compressed it."""

import io
import zlib
from collections.abc import Iterator
from typing import IO

from agentx_node.collectors import tail
from agentx_node.collectors.base import Cursor
from agentx_node.collectors.codex.files import COMPRESSED
from agentx_node.collectors.tail import Tail


def open_rollout(path: str, after: Cursor | None) -> Tail:
    return (_CompressedTail if path.endswith(COMPRESSED) else Tail)(path, after)


def line_at(path: str, offset: int) -> bytes:
    with open(path, "rb") as file:
        if path.endswith(COMPRESSED):
            return io.BufferedReader(_Unpacked(file, offset)).readline(tail.MAX_LINE_BYTES)
        file.seek(offset)
        return file.readline(tail.MAX_LINE_BYTES)


class _Unpacked(io.RawIOBase):
    """The text of a zstd file from an offset, up to its end or to the first damage."""

    def __init__(self, file: IO[bytes], offset: int) -> None:
        import zstandard  # Most homes have no such file.

        file.seek(0)
        unpacker = zstandard.ZstdDecompressor()
        self._stream = unpacker.stream_reader(file, read_across_frames=True, closefd=False)
        self._damage, self._offset = zstandard.ZstdError, offset
        self.is_damaged = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            if self._stream.tell() < self._offset:
                self._stream.seek(self._offset)
            return 0 if self.is_damaged else int(self._stream.readinto1(buffer))
        except self._damage:
            self.is_damaged = True
            return 0


class _CompressedTail(Tail):
    """Offsets are those of the text. Such a file never grows, so any change starts it again."""

    def _blocks(self) -> Iterator[tuple[bytearray, int]]:
        unpacked, limit = _Unpacked(self._file, self.offset), self.offset + tail.MAX_READ_BYTES
        text = io.BufferedReader(unpacked)
        while block := bytearray(text.read(tail.BLOCK_BYTES)):
            if self.offset >= limit:
                self._stopped_early = True
                return
            block += text.readline(tail.MAX_LINE_BYTES)
            yield block, len(block)
            self.offset += len(block)
        if unpacked.is_damaged and not self.offset:
            raise OSError("it is not a sound zstd file")
        self.skipped += unpacked.is_damaged

    def _checksum(self, offset: int) -> int:
        return zlib.crc32(f"{self._stat.st_size} {self._stat.st_mtime_ns}".encode())
