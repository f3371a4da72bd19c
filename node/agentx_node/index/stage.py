"""Brings one stage up to date: reads what changed, and commits records with their cursors.

Every write is a merge that can be repeated. So a crash loses and doubles nothing, and
`agentx cost` may catch up beside a running node.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from agentx_core.store.database import Db, Store
from agentx_node.collectors.base import Collector, Cursor, Transcript, Unreadable
from agentx_node.index import cursors
from agentx_node.index.workers import in_workers

Batch = TypeVar("Batch")

# Opening a file and saving its cursor take as long as reading this much.
FILE_OVERHEAD_BYTES = 100_000


class Read(NamedTuple, Generic[Batch]):
    transcript_id: int
    batch: Batch


class Stage(Protocol[Batch]):
    name: str
    newest_first: bool
    bundle_bytes: int
    """How much is read for one commit."""
    parallel_bytes: int
    """The backlog at which worker processes repay their start."""

    def read(self, collector: Collector, path: str, after: Cursor | None) -> tuple[Batch, Cursor]:
        """May run in a worker process."""

    def save(self, db: Db, agent: str, reads: Sequence[Read[Batch]]) -> None: ...


class Progress(NamedTuple):
    stage: str
    done_bytes: int
    total_bytes: int


class _Job(NamedTuple):
    path: str
    after: Cursor | None
    unread_bytes: int


def catch_up(
    store: Store, stage: Stage[Batch], collector: Collector, transcripts: Sequence[Transcript]
) -> Iterator[Progress | Unreadable]:
    with store.reading() as db:
        behind = sorted(
            cursors.behind(db, stage.name, transcripts),
            key=lambda found: (found[0].changed_ns, found[0].path),
            reverse=stage.newest_first,
        )
        jobs = [
            _job(path, size, cursors.load(db, stage.name, path) if was_read else None)
            for (path, size, _), was_read in behind
        ]
    done, total = 0, sum(job.unread_bytes for job in jobs)
    while jobs:
        unfinished = []
        with closing(_read_all(stage, collector, jobs)) as bundles:
            for bundle in bundles:
                reads = []
                with store.writing() as db:
                    for job, batch, cursor in bundle.read:
                        id = cursors.save(db, stage.name, collector.agent, job.path, cursor)
                        reads.append(Read(id, batch))
                        done += job.unread_bytes
                        if not cursor.changed_ns and cursor.offset < cursor.size:
                            unfinished.append(_job(job.path, cursor.size, cursor))
                            done -= unfinished[-1].unread_bytes
                    stage.save(db, collector.agent, reads)
                yield from bundle.unreadable
                yield Progress(stage.name, done, total)
        jobs = unfinished


class _Bundle(NamedTuple, Generic[Batch]):
    read: list[tuple[_Job, Batch, Cursor]]
    unreadable: list[Unreadable]


def _job(path: str, size: int, after: Cursor | None) -> _Job:
    return _Job(path, after, size - after.offset if after and after.offset <= size else size)


def _read_all(
    stage: Stage[Batch], collector: Collector, jobs: Sequence[_Job]
) -> Generator[_Bundle[Batch], None, None]:
    bundles: list[list[_Job]] = []
    room = weight = 0
    for job in jobs:
        if room <= 0:
            bundles.append([])
            room = stage.bundle_bytes
        bundles[-1].append(job)
        room -= job.unread_bytes + FILE_OVERHEAD_BYTES
        weight += job.unread_bytes + FILE_OVERHEAD_BYTES
    read = partial(_read_bundle, stage, collector)
    # The first is read here: it shows at once, and workers inherit the parser that it imports.
    yield read(bundles[0])
    is_large = len(bundles) > 2 and weight > stage.parallel_bytes
    yield from (in_workers if is_large else map)(read, bundles[1:])


def _read_bundle(stage: Stage[Batch], collector: Collector, jobs: Sequence[_Job]) -> _Bundle[Batch]:
    bundle: _Bundle[Batch] = _Bundle([], [])
    for job in jobs:
        try:
            bundle.read.append((job, *stage.read(collector, job.path, job.after)))
        except FileNotFoundError:
            continue
        except OSError as error:
            bundle.unreadable.append(Unreadable(job.path, error.strerror or str(error)))
    return bundle
