"""Brings one stage up to date: reads what changed, and commits records with their cursors.

Every write is a merge that can be repeated. So a crash loses and doubles nothing, and
`agentx cost` may catch up beside a running node.
"""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Generic, NamedTuple, Protocol, TypeVar

from agentx_core.store.database import Db, Store
from agentx_node.collectors.base import STOPPED_EARLY, Collector, Cursor, Transcript, Unreadable
from agentx_node.index import cursors
from agentx_node.index.workers import in_workers

Batch = TypeVar("Batch")

# Opening a file and saving its cursor take as long as reading this much.
FILE_OVERHEAD_BYTES = 100_000
FIRST_BUNDLE_BYTES = 2_000_000
BUNDLE_BYTES = 16_000_000
# A commit rewrites most pages of an index of random ids, however few rows it adds.
COMMIT_EVERY_SECONDS = 0.4


class Stage(Protocol[Batch]):
    name: str
    parallel_bytes: int
    """The backlog at which worker processes repay their start."""

    def in_order(self, transcripts: Sequence[Transcript]) -> list[Transcript]: ...

    def read(self, collector: Collector, path: str, after: Cursor | None) -> tuple[Batch, Cursor]:
        """May run in a worker process."""

    def save(self, db: Db, agent: str, batches: Mapping[int, Batch]) -> None:
        """`batches` is keyed by the id of each one's transcript."""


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
        was_read = dict(cursors.behind(db, stage.name, transcripts))
        jobs = [
            _job(
                file.path,
                file.size,
                cursors.load(db, stage.name, file.path) if was_read[file] else None,
            )
            for file in stage.in_order(list(was_read))
        ]
    done, total = 0, sum(job.unread_bytes for job in jobs)
    patience_seconds = 0.0
    while jobs:
        unfinished: list[_Job] = []
        with closing(_read_all(stage, collector, jobs)) as bundles:
            for first in bundles:
                unreadable, commit_at = [], time.monotonic() + patience_seconds
                with store.writing() as db:
                    for bundle in chain([first], bundles):
                        more = _save(db, stage, collector.agent, bundle)
                        done += bundle.job_bytes - sum(job.unread_bytes for job in more)
                        unfinished += more
                        unreadable += bundle.unreadable
                        if time.monotonic() >= commit_at:
                            break
                patience_seconds = COMMIT_EVERY_SECONDS
                yield from unreadable
                yield Progress(stage.name, done, total)
        jobs = unfinished


class _Bundle(NamedTuple, Generic[Batch]):
    job_bytes: int
    read: list[tuple[str, Batch, Cursor]]
    unreadable: list[Unreadable]


def _save(db: Db, stage: Stage[Batch], agent: str, bundle: _Bundle[Batch]) -> list[_Job]:
    """Returns what is left of the files that were too long for one read."""
    batches = {
        cursors.save(db, stage.name, agent, path, cursor): batch
        for path, batch, cursor in bundle.read
    }
    stage.save(db, agent, batches)
    return [
        _job(path, cursor.size, cursor)
        for path, _, cursor in bundle.read
        if cursor.changed_ns == STOPPED_EARLY
    ]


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
            room = BUNDLE_BYTES if len(bundles) > 1 else FIRST_BUNDLE_BYTES
        bundles[-1].append(job)
        room -= job.unread_bytes + FILE_OVERHEAD_BYTES
        weight += job.unread_bytes + FILE_OVERHEAD_BYTES
    read = partial(_read_bundle, stage, collector)
    # The first is read here: it shows at once, and workers inherit the parser that it imports.
    yield read(bundles[0])
    is_large = len(bundles) > 2 and weight > stage.parallel_bytes
    yield from (in_workers if is_large else map)(read, bundles[1:])


def _read_bundle(stage: Stage[Batch], collector: Collector, jobs: Sequence[_Job]) -> _Bundle[Batch]:
    bundle: _Bundle[Batch] = _Bundle(sum(job.unread_bytes for job in jobs), [], [])
    for job in jobs:
        try:
            bundle.read.append((job.path, *stage.read(collector, job.path, job.after)))
        except FileNotFoundError:
            continue
        except OSError as error:
            bundle.unreadable.append(Unreadable(job.path, error.strerror or str(error)))
        except Exception as error:  # noqa: BLE001 (one odd file must not stop the others)
            bundle.unreadable.append(Unreadable(job.path, f"its parser failed with {error!r:.200}"))
    return bundle
