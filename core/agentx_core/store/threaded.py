"""The store for async code: SQLite runs on threads, never on the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

from agentx_core.store.database import Db, Store

T = TypeVar("T")


class ThreadedStore:
    """One thread reads and one writes, so a long write never delays a page."""

    def __init__(self, path: Path) -> None:
        self._reader, self._writer = Store(path), Store(path)
        self._read_thread = ThreadPoolExecutor(1, "store-read")
        self._write_thread = ThreadPoolExecutor(1, "store-write")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._reader, self._writer:
            self._read_thread.shutdown(cancel_futures=True)
            self._write_thread.shutdown(cancel_futures=True)

    async def read(self, query: Callable[[Db], T]) -> T:
        def run() -> T:
            with self._reader.reading() as db:
                return query(db)

        return await asyncio.wrap_future(self._read_thread.submit(run))

    async def write(self, change: Callable[[Db], T]) -> T:
        def run() -> T:
            with self._writer.writing() as db:
                return change(db)

        return await asyncio.wrap_future(self._write_thread.submit(run))
