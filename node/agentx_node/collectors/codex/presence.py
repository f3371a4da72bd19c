"""Which threads are loaded, from the locks that Codex holds on them.

The kernel's list is read, since trying a lock could make Codex find its own thread taken.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from agentx_core.words import SessionState
from agentx_node.collectors.base import STOPPED_EARLY, Cursor, Presence, Transcript
from agentx_node.collectors.codex.compressed import open_rollout
from agentx_node.collectors.codex.lines import brief_lines
from agentx_node.collectors.codex.thread import Thread

_KERNEL_LOCKS = Path("/proc/locks")
_CLUES = (b'"session_meta"', b'"task_', b'"turn_aborted"')
_TURN_EVENTS = ("task_started", "task_complete", "turn_aborted")
_START_SLACK_MS = 2000


@dataclass
class _Turns:
    """Whether a rollout's last turn is open, as far as it has been read."""

    path: str
    thread: Thread
    cursor: Cursor | None = None
    is_open: bool = False
    since: int = 0

    def catch_up(self) -> None:
        while True:
            with open_rollout(self.path, self.cursor) as tail:
                if not tail.offset:
                    self.thread = Thread(self.thread.id)
                for line in brief_lines(tail, _CLUES):
                    if self.thread.owns(line, tail) and line.payload.type in _TURN_EVENTS:
                        self.is_open = line.payload.type == "task_started"
                        self.since = tail.instant(line.timestamp, self.since)
                self.cursor = tail.cursor(b"")
            if self.cursor.changed_ns != STOPPED_EARLY:
                return


class LoadedThreads:
    def __init__(self, roots: list[str]) -> None:
        self._folders = [Path(root, "thread-writer-locks") for root in roots]
        self._turns: dict[str, _Turns] = {}

    def presence(self, rollouts: Mapping[str, Transcript]) -> list[Presence] | None:
        """None where the client is too old to take locks, or the system does not list them."""
        folders = [folder for folder in self._folders if os.path.isdir(folder)]
        if not folders or not os.access(_KERNEL_LOCKS, os.R_OK):
            return None
        found, known, self._turns = [], self._turns, {}
        for id, live_since in _locked(folders):
            # A thread that nobody has prompted has no rollout, nor has one that writes a title.
            if id not in rollouts:
                continue
            path = rollouts[id].path
            turns = self._turns[path] = known.get(path) or _Turns(path, Thread(id))
            with suppress(OSError):
                turns.catch_up()
            # A crash leaves a turn open for good, even once another process has resumed it.
            is_working = turns.is_open and turns.since >= live_since - _START_SLACK_MS
            if is_working or not turns.thread.root:
                state = SessionState.WORKING if is_working else SessionState.IDLE
                since = max(turns.since, live_since)
                found.append(
                    Presence(turns.thread.session, turns.thread.cwd, state, since, live_since)
                )
        return found


def _locked(folders: list[Path]) -> Iterator[tuple[str, int]]:
    """Each locked thread, and when the process that holds it started."""
    files = [path for folder in folders for path in sorted(folder.glob("*.lock"))]
    holders = _holders() if files else {}
    for path in files:
        with suppress(OSError, psutil.Error):
            if pid := holders.get(path.stat().st_ino):
                yield path.stem, int(psutil.Process(pid).create_time() * 1000)


def _holders() -> dict[int, int]:
    """Pids by inode alone, since on btrfs and overlays the listed device is not the file's."""
    holders = {}
    for line in _KERNEL_LOCKS.read_text().splitlines():
        match line.split():
            case [_, "FLOCK", _, "WRITE", pid, place, *_] if pid.isdecimal():
                holders[int(place.rpartition(":")[2])] = int(pid)
    return holders
