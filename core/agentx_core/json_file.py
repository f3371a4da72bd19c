"""Reads a JSON file that a person edits, and says where it is wrong."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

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
    if not data.strip():
        return None

    import msgspec  # Slow to import, and most homes have no such file.

    try:
        return msgspec.convert(prepare(json.loads(data)), shape, strict=False)
    except json.JSONDecodeError as error:
        raise AgentXError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. "
            "JSON needs straight double quotes, and allows no comments or trailing commas."
        ) from error
    except UnicodeDecodeError as error:
        raise AgentXError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise AgentXError(f"{path} is nested too deeply.") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise AgentXError(f"{path} has a wrong value: {error}.") from error
