"""Spreads a large backlog of reading over processes."""

import gc
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

# More would only wait for the one writer.
MAX_WORKERS = 6


def in_workers(work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
    """Results in the jobs' order, with few of them in memory at once."""
    import multiprocessing
    from concurrent.futures import Future, ProcessPoolExecutor

    count = min(os.cpu_count() or 1, MAX_WORKERS, len(jobs))
    # Forking saves each worker its imports, but is unsafe beside threads, gRPC's above all.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if can_fork else "spawn")
    pool = ProcessPoolExecutor(count, context, initializer=_start_worker)
    try:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 2 * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    import multiprocessing
    import signal

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(5)  # The writer is the narrowest point, and pages must not wait either.
    # Parsing makes no cycles, and looking for them costs a tenth of its time.
    gc.disable()
