"""The store for async code: SQLite runs on threads, never on the event loop."""

import asyncio
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

from agentx_core.store.database import Db, Store

T = TypeVar("T")


class ThreadedStore:
    """One thread writes and others read, so neither a long write nor a long read delays a page."""

    def __init__(self, path: Path, readers: int = 1) -> None:
        self._writer = Store(path)
        # What is purged must not linger in free pages.
        self._writer.db.execute("PRAGMA secure_delete = ON")
        # Last in, first out: one warm connection does most of the reading.
        self._readers: queue.LifoQueue[Store] = queue.LifoQueue()
        for _ in range(readers):
            self._readers.put(reader := Store(path))
            reader.db.execute("PRAGMA cache_size = -8000")
        self._read_threads = ThreadPoolExecutor(readers, "store-read")
        self._write_thread = ThreadPoolExecutor(1, "store-write")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._read_threads.shutdown(cancel_futures=True)
        self._write_thread.shutdown(cancel_futures=True)
        for store in (*self._readers.queue, self._writer):
            store.db.close()

    async def read(self, query: Callable[[Db], T]) -> T:
        def run() -> T:
            reader = self._readers.get()
            try:
                with reader.reading() as db:
                    return query(db)
            finally:
                self._readers.put(reader)

        return await asyncio.wrap_future(self._read_threads.submit(run))

    async def write(self, change: Callable[[Db], T], erases: bool = False) -> T:
        def run() -> T:
            with self._writer.erasing() if erases else self._writer.writing() as db:
                return change(db)

        return await asyncio.wrap_future(self._write_thread.submit(run))
