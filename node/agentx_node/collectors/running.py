"""Finds a client in the process list, for clients that leave no pid file."""

import re
import time
from typing import NamedTuple

import psutil

_INTERPRETER = re.compile(r"(?:^|[/\\])(?:node|nodejs|bun)[\d.]*(?:\.exe)?$")
# A young process may still be a launcher that is about to become the client.
_SETTLED_SECONDS = 10


class RunningClient(NamedTuple):
    cwd: str
    started_at: int
    subcommand: str


class ClientFinder:
    """`program` matches the end of the path of the client's executable or script."""

    def __init__(self, program: str) -> None:
        self._program = re.compile(rf"(?:^|[/\\])(?:{program})$")
        # Most processes are never the client, and are looked at only once.
        self._others: set[int] = set()

    def running(self) -> list[RunningClient]:
        """This user's clients, newest first. A launcher and its child are one."""
        pids = set(psutil.pids())
        self._others &= pids
        found, launchers = {}, set()
        for pid in pids - self._others:
            try:
                process = psutil.Process(pid)
                if client := self._as_client(process):
                    found[pid] = client
                    launchers.add(process.ppid())
                elif time.time() - process.create_time() > _SETTLED_SECONDS:
                    self._others.add(pid)
            except (psutil.Error, OSError):
                self._others.add(pid)
        clients = (client for pid, client in found.items() if pid not in launchers)
        return sorted(clients, key=lambda client: -client.started_at)

    def _as_client(self, process: psutil.Process) -> RunningClient | None:
        words = [word for word in process.cmdline() if not word.startswith("-")]
        if words and _INTERPRETER.search(words[0]):
            del words[0]
        if not words or not self._program.search(words[0]):
            return None
        if process.username() != psutil.Process().username():
            return None
        return RunningClient(process.cwd(), int(process.create_time() * 1000), "".join(words[1:2]))
