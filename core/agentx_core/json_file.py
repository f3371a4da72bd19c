"""JSON files that people edit: reading them, saying where they are wrong, noticing changes."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from agentx_core.errors import AgentXError

T = TypeVar("T")

MAX_BYTES = 4_000_000


def read_json_file(
    path: Path, shape: type[T], prepare: Callable[[Any], Any] = lambda value: value
) -> T | None:
    """Return None for a file that is absent or blank."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise AgentXError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise AgentXError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return parse_json(data, str(path), shape, prepare) if data.strip() else None


def parse_json(
    data: bytes | str,
    name: str,
    shape: type[T],
    prepare: Callable[[Any], Any] = lambda value: value,
) -> T:
    import msgspec  # Slow to import, and most homes have no such file.

    try:
        return msgspec.convert(prepare(json.loads(data)), shape, strict=False)
    except json.JSONDecodeError as error:
        raise AgentXError(
            f"{name} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "JSON needs straight double quotes, and allows no comments or trailing commas."
        ) from error
    except UnicodeDecodeError as error:
        raise AgentXError(f"{name} is not Unicode text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise AgentXError(f"{name} is nested too deeply.") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise AgentXError(f"{name} has a wrong value: {error}.") from error


class Watched(Generic[T]):
    """What a file says now, for the price of a `stat`."""

    def __init__(self, path: Path, read: Callable[[], T]) -> None:
        self.path, self._read = path, read
        self._stamp: object = object()
        self._value: T | AgentXError

    def current(self) -> T | AgentXError:
        """The same object for as long as the file stays the same."""
        try:
            found = self.path.stat()
            stamp: object = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        except OSError as error:
            stamp = error.errno
        if stamp != self._stamp:
            try:
                self._value = self._read()
            except AgentXError as error:
                self._value = error
            self._stamp = stamp
        return self._value
