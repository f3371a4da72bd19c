"""One running node: its writer, its store and what it says of itself."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentx_core.build import Build, installed_build
from agentx_core.changes import Changes
from agentx_core.clock import Clock
from agentx_core.home import Home
from agentx_core.settings import Settings
from agentx_core.store.database import Store, StoreError
from agentx_core.store.threaded import ThreadedStore
from agentx_node.collecting import Collecting
from agentx_node.collectors.base import Collector
from agentx_node.feed import new_epoch, remember_epoch
from agentx_node.index.indexer import Indexer, printable
from agentx_proto.v1 import mesh_pb2 as pb

# So that a long search or export does not hold up the feed.
READERS = 2


@dataclass(slots=True)
class IntakeFacts:
    address: str = ""
    queue: Path | None = None
    """Where clients on this machine keep what they could not send yet."""

    def count_queued(self) -> int:
        return sum(1 for _ in self.queue.glob("*/*.json")) if self.queue else 0


@dataclass(frozen=True, slots=True)
class Node:
    home: Home
    store: ThreadedStore
    changes: Changes
    clock: Clock
    collectors: dict[str, Collector]
    collecting: Collecting
    epoch: pb.Cursor
    build: Build
    started_at: int
    intake: IntakeFacts = field(default_factory=IntakeFacts)
    reporting: pb.Reporting = field(default_factory=pb.Reporting)
    """Kept up to date by whatever links this machine to a hub."""

    def status(self) -> pb.Status:
        progress = self.collecting.progress
        return pb.Status(
            build=pb.Build(
                version=self.build.version,
                commit=self.build.commit,
                started_at=self.started_at,
                restart_pending=self.build.is_outdated(),
            ),
            indexing=progress._asdict() if progress else None,  # type: ignore[arg-type]
            problems=self.collecting.problems,
            problem_count=len(self.collecting.problems),
            system=sys.platform,
            reporting=self.reporting if self.reporting.ByteSize() else None,
            folders=[printable(root) for each in self.collectors.values() for root in each.roots],
        )


@asynccontextmanager
async def running_node(home: Home, settings: Settings, clock: Clock) -> AsyncIterator[Node]:
    loop, changes = asyncio.get_running_loop(), Changes()

    def announce() -> None:
        loop.call_soon_threadsafe(changes.announce)

    with Store(home.node_store) as writer, ThreadedStore(home.node_store, READERS) as store:
        epoch = await store.read(new_epoch)
        # On a full disk the node still serves. An epoch that it forgets only costs a resend.
        with suppress(StoreError):
            await store.write(lambda db: remember_epoch(db, epoch))
        indexer = Indexer(home, settings, writer)
        collecting = Collecting(indexer, clock, announce)
        collectors = {collector.agent: collector for collector in indexer.collectors}
        build = installed_build()
        collecting.start()
        try:
            yield Node(home, store, changes, clock, collectors, collecting, epoch, build, clock())
        finally:
            await asyncio.to_thread(collecting.stop)
