"""The node's one writer: keeps the store up to date for as long as the node runs."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from heapq import nlargest
from operator import attrgetter

from agentx_core.clock import Clock
from agentx_core.errors import AgentXError
from agentx_node.index.indexer import Indexer
from agentx_node.index.presence import update_presence
from agentx_node.index.stage import Progress
from agentx_node.memory import release_memory
from agentx_node.watcher import Watcher

log = logging.getLogger(__name__)

# A killed client changes no file, so processes are checked on a beat.
BEAT_SECONDS = 2.0
# Watchers miss things, on network disks above all. Scans take at most this share of a core.
SCAN_SECONDS, SCAN_SHARE = 60.0, 0.0005
POLL_SECONDS, POLL_SHARE = 1.0, 0.02
RETRY_SECONDS = 3.0
HEAD_START = 12

_changed_ns = attrgetter("changed_ns")


class Collecting(threading.Thread):
    def __init__(self, indexer: Indexer, clock: Clock, announce: Callable[[], None]) -> None:
        super().__init__(name="collecting")
        self._indexer, self._clock, self._announce = indexer, clock, announce
        self._changes: queue.SimpleQueue[set[str] | None] = queue.SimpleQueue()
        folders = [folder for each in indexer.collectors for folder in each.watched()]
        self._watcher = Watcher(folders, self._changes.put)
        self._stopping = False
        self._scan_at = 0.0
        self.progress: Progress | None = Progress("spend", 0, 0)
        self.problems: list[str] = []

    def stop(self) -> None:
        self._stopping = True
        self._changes.put(set())
        self.join()

    def scan_now(self) -> None:
        self._changes.put(None)

    def run(self) -> None:
        self._watcher.start()
        paths: set[str] = set()
        failure: list[str] = []
        while not self._stopping:
            before = self._indexer.store.db.total_changes, self.progress, self.problems
            try:
                if time.monotonic() >= self._scan_at:
                    self._scan()
                    failure = []
                elif not failure:
                    self._follow(paths)
            except Exception as error:
                failure = [_explained(error)]
                self._scan_at = time.monotonic() + RETRY_SECONDS
                if failure[0] not in self.problems and not isinstance(error, AgentXError):
                    log.exception("Reading the agents' files failed")
            self._report(failure + self._indexer.problems())
            if before != (self._indexer.store.db.total_changes, self.progress, self.problems):
                self._announce()
            paths = self._changed(min(BEAT_SECONDS, max(0, self._scan_at - time.monotonic())))
        self._watcher.stop()

    def _scan(self) -> None:
        started = time.thread_time()
        found = self._indexer.find()
        took = time.thread_time() - started
        least, share = (
            (POLL_SECONDS, POLL_SHARE) if self._watcher.has_failed else (SCAN_SECONDS, SCAN_SHARE)
        )
        self._scan_at = time.monotonic() + max(least, took / share)
        self._update_presence()
        # The newest sessions go ahead of all else, so that the feed fills at once.
        newest = [(each, nlargest(HEAD_START, files, _changed_ns)) for each, files in found]
        self._work_through(self._indexer.timeline(newest))
        for stage in (self._indexer.spend, self._indexer.timeline):
            self._work_through(stage(found))
        self._update_presence()
        release_memory(self._indexer.store)

    def _work_through(self, backlog: Iterator[Progress]) -> None:
        for progress in backlog:
            if self._stopping:
                return
            if progress.done_bytes < progress.total_bytes:
                self.progress = progress
                # What happens now must not wait for history.
                self._follow(self._changed(0))
            self._announce()

    def _follow(self, paths: set[str]) -> None:
        found = self._indexer.find(paths)
        for stage in (self._indexer.spend, self._indexer.timeline):
            for _ in stage(found):
                if self._stopping:
                    return
        self._update_presence()

    def _update_presence(self) -> None:
        for collector in self._indexer.collectors:
            update_presence(self._indexer.store, collector, self._clock())

    def _changed(self, wait_seconds: float) -> set[str]:
        paths: set[str] = set()
        with suppress(queue.Empty):
            while True:
                batch = self._changes.get(timeout=wait_seconds)
                if batch is None:
                    self._scan_at = 0
                paths |= batch or set()
                wait_seconds = 0
        return paths

    def _report(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self.problems:
                log.warning(problem)
        self.progress, self.problems = None, problems


def _explained(error: Exception) -> str:
    if isinstance(error, AgentXError):
        return str(error)
    return f"Reading the agents' files failed with {error!r}. AgentX keeps trying."
