"""Which sessions have changed since a cursor, found without going through their messages.

Rows are updated in place, and their times have no index. But a session can change only if its own
row was updated, if it has a new message, or if it was at work when it was last read.
"""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from agentx_core.clock import DAY_MS, system_clock
from agentx_node.collectors.base import STOPPED_EARLY, Cursor
from agentx_node.collectors.opencode.database import Database
from agentx_node.collectors.opencode.rows import Message, Session

# One read stops here, which bounds the memory that its results take.
MAX_READ_BYTES = 16 * 1024 * 1024


class _Memory(Struct, omit_defaults=True):
    first_session: str = ""
    """Tells the database from another that is put in its place."""
    stamp: tuple[int, int] = (0, 0)
    """The database's size and time when changes were last looked for."""
    updated_at: int = 0
    message_row: int = 0
    unread: dict[str, str] = {}
    """The folder of each session that is still to be read, newest first."""
    backlog: int = 0
    at_work: set[str] = set()
    skipped: dict[str, int] = {}


class Changes:
    def __init__(self, database: Database, after: Cursor | None) -> None:
        self._database, first = database, database.first_session()
        memory = msgspec.msgpack.decode(after.state, type=_Memory) if after else _Memory()
        if memory.first_session != first:
            memory = _Memory(first)
        self._memory = memory
        # A backlog is finished first, or a busy client would keep it from ever ending.
        if not memory.unread:
            self._look()

    def _look(self) -> None:
        database, memory = self._database, self._memory
        memory.stamp = database.stamp[1:]
        ids = [*database.sessions_updated_since(memory.updated_at), *memory.at_work]
        if memory.updated_at:
            ids += database.sessions_with_messages_after(memory.message_row)
        changed = [found for id in dict.fromkeys(ids) if (found := database.session(id))]
        newest = max((session.updated_at for session in changed), default=0)
        memory.updated_at = min(max(memory.updated_at, newest), system_clock())
        memory.message_row, memory.at_work = database.last_message_row(), set()
        memory.unread = {session.id: session.cwd for session in changed}
        memory.backlog = len(changed)

    def read(self, one_folder: bool = False) -> Iterator[tuple[Session, list[Message]]]:
        """Changed sessions, each whole. What one read leaves is for the next."""
        database, memory = self._database, self._memory
        first = next(iter(memory.unread.values()), "")
        for id in [id for id, cwd in memory.unread.items() if cwd == first or not one_folder]:
            del memory.unread[id]
            if session := database.session(id):
                database.rows_skipped = 0
                messages = database.messages(session)
                self._remember(session, messages)
                yield session, messages
            if database.bytes_read >= MAX_READ_BYTES:
                return

    def cursor(self) -> Cursor:
        memory, (size, changed_ns) = self._memory, self._memory.stamp
        # Only the progress that is shown depends on the offset.
        offset = size - size * len(memory.unread) // max(memory.backlog, 1)
        changed_ns = STOPPED_EARLY if memory.unread else changed_ns
        skipped = sum(memory.skipped.values())
        return Cursor(size, changed_ns, offset, 0, skipped, msgspec.msgpack.encode(memory))

    def _remember(self, session: Session, messages: list[Message]) -> None:
        memory = self._memory
        # A crash leaves a session at work for good. If it does go on, it gets a new message.
        if messages and not messages[-1].ends_turn and messages[-1].at > memory.updated_at - DAY_MS:
            memory.at_work.add(session.id)
        memory.skipped.pop(session.id, None)
        if self._database.rows_skipped:
            memory.skipped[session.id] = self._database.rows_skipped
