"""The hub's lists on disk, each a JSON object with one array in it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from agentx_core.json_file import read_json_file
from agentx_keys.secret_files import write_private

Item = dict[str, Any]


@contextmanager
def editing(path: Path, key: str, shape: type[object]) -> Iterator[list[Item]]:
    """Change the list in place. A broken file is refused, and keys unknown to us are kept."""
    # Through a link, so that a file kept elsewhere stays where it is.
    path = path.resolve()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=30):
        read_json_file(path, shape)
        document = read_json_file(path, dict[str, Any]) or {}
        yield document.setdefault(key, [])
        write_private(path, json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n")
