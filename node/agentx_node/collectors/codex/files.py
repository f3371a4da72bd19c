"""Where Codex keeps its rollouts, and what it calls their threads."""

import json
import os
import re
import zlib
from contextlib import suppress
from functools import lru_cache

FOLDERS = ("sessions", "archived_sessions")
NAMES = "session_index.jsonl"
COMPRESSED = ".zst"

# After a revert, a second id follows the thread's.
_THREAD = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_rollout(name: str) -> bool:
    return name.endswith((".jsonl", ".jsonl" + COMPRESSED))


def thread_of(path: str) -> str:
    name = os.path.basename(path)
    found = _THREAD.search(name)
    return found[0] if found else os.fsencode(name).decode(errors="replace").partition(".")[0]


def thread_names(root: str) -> dict[str, str]:
    path = os.path.join(root, NAMES)
    try:
        found = os.stat(path)
        return _read_names(path, (found.st_size, found.st_mtime_ns))
    except OSError:
        return {}


@lru_cache(maxsize=8)
def _read_names(path: str, _version: tuple[int, int]) -> dict[str, str]:
    names = {}
    with open(path, "rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):
                match json.loads(line.decode(errors="replace")):
                    case {"id": str(id), "thread_name": str(name)}:
                        names[id] = name.encode(errors="replace").decode()
    return names


def with_name(changed_ns: int, name: str) -> int:
    """A rename leaves the rollout as it was, so the name is made a part of its stamp."""
    return changed_ns + zlib.crc32(name.encode()) % 1_000_000
