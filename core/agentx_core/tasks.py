"""Work that runs beside a block, and work that is tried again for ever."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import tenacity

log = logging.getLogger(__name__)

MAX_RETRY_SECONDS = 3.0


class Tasks:
    """Unlike a TaskGroup's, these are cancelled when the block ends, and fail alone."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    async def __aenter__(self) -> "Tasks":
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A background task failed", exc_info=error)


@asynccontextmanager
async def in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    async with Tasks() as tasks:
        tasks.start(work)
        yield


async def keep_trying(
    work: Callable[[], Awaitable[None]], failed: Callable[[BaseException], None]
) -> None:
    """The waits are random, so that a hub that comes back is not met by every machine at once."""

    def note(attempt: tenacity.RetryCallState) -> None:
        if attempt.outcome and (error := attempt.outcome.exception()):
            failed(error)

    wait = tenacity.wait_random_exponential(0.2, min=0.1, max=MAX_RETRY_SECONDS)
    async for attempt in tenacity.AsyncRetrying(wait=wait, before_sleep=note):
        with attempt:
            await work()
