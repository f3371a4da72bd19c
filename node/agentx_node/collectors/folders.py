"""Finds transcripts on disk."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping

from agentx_core.home import user_folder
from agentx_core.settings import CollectorSettings, Settings
from agentx_node.collectors.base import Transcript, Unreadable


def roots_of(
    agent: str, usual: Iterable[str], env: Mapping[str, str], settings: Settings
) -> list[str]:
    """A client's usual folders, then those that the settings add. Empty names are left out."""
    named = (*usual, *settings.collectors.get(agent, CollectorSettings()).roots)
    user, paths = str(user_folder(env)), (name.strip() for name in named)
    expanded = (user + path[1:] if path.startswith("~") else path for path in paths if path)
    return list(dict.fromkeys(map(os.path.abspath, expanded)))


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
