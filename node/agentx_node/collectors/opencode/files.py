"""Where opencode's databases are, and whether one has changed, without opening it."""

import os
from contextlib import suppress

from agentx_node.collectors.base import Transcript

USUAL_DATABASE = "opencode.db"
WAL = "-wal"


def databases_in(root: str) -> list[str]:
    """The usual one, present or not, and those of preview channels. A root may be a database."""
    if os.path.isfile(root):
        return [root]
    names = {USUAL_DATABASE}
    with suppress(OSError):
        names |= {n for n in os.listdir(root) if n.startswith("opencode-") and n.endswith(".db")}
    return [os.path.join(root, name) for name in sorted(names)]


def log_of(root: str) -> str:
    return os.path.join(root, "log", "opencode.log")


def stamp(path: str) -> Transcript:
    """The database with its write-ahead log, which takes every write while the client runs."""
    files = [os.stat(path)]
    with suppress(FileNotFoundError):
        files.append(os.stat(os.path.realpath(path) + WAL))
    size = sum(file.st_size for file in files)
    return Transcript(path, size, max(file.st_mtime_ns for file in files))
