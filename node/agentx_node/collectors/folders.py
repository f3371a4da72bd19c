"""Finds transcripts on disk."""

import os
import stat
from collections.abc import Callable, Iterator

from agentx_node.collectors.base import Transcript, Unreadable


def walk(top: str, wanted: Callable[[str], bool]) -> Iterator[Transcript | Unreadable]:
    """The files at or below `top` whose names are wanted, through links but never in circles."""
    pending, seen = [top], set()
    while pending:
        path = pending.pop()
        try:
            found = os.stat(path)
            if stat.S_ISREG(found.st_mode):
                if path != top or wanted(os.path.basename(path)):
                    yield Transcript(path, found.st_size, found.st_mtime_ns)
            elif stat.S_ISDIR(found.st_mode) and (found.st_dev, found.st_ino) not in seen:
                seen.add((found.st_dev, found.st_ino))
                with os.scandir(path) as entries:
                    pending += [entry.path for entry in entries if _leads_on(entry, wanted)]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            yield Unreadable(path, error.strerror or str(error))


def _leads_on(entry: os.DirEntry[str], wanted: Callable[[str], bool]) -> bool:
    if wanted(entry.name):
        return True
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()


def project_of(cwd: str) -> str:
    """The folder's name, on any system. A client's worktree belongs to its repository."""
    path = cwd.replace("\\", "/").partition("/.claude/worktrees/")[0]
    return path.rstrip("/").rpartition("/")[2]
