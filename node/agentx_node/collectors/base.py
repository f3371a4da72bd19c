"""What the indexer asks of a collector."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from agentx_core.prices.table import Prices
    from agentx_core.words import SessionState
    from agentx_node.collectors.timeline import Timeline


class Transcript(NamedTuple):
    path: str
    size: int
    changed_ns: int


class Unreadable(NamedTuple):
    path: str
    reason: str


# In place of `Cursor.changed_ns`, so that the file still looks changed.
STOPPED_EARLY = -1


class Cursor(NamedTuple):
    """How far one stage has read one transcript, and what its parser must remember."""

    size: int
    changed_ns: int
    offset: int
    checksum: int
    skipped: int
    state: bytes


USAGE_COLUMNS = (
    *("id", "session", "subagent", "branch", "tool_calls"),
    # These ten are the arguments of `Prices.cost`, and the last two its result.
    *("model", "at", "input", "output", "cache_read", "cache_write", "cache_write_1h"),
    *("web_searches", "fast", "us_only"),
    *("cost_nanousd", "saved_nanousd"),
)
# A plain tuple, since a first report moves tens of thousands between processes.
UsageRow = tuple[
    str, str, str, str, int, str, int, int, int, int, int, int, int, int, int, int | None, int
]


PRICED_COLUMNS = USAGE_COLUMNS[USAGE_COLUMNS.index("model") : -2]


class ClientTotal(NamedTuple):
    """The client's own running total, stated after its request at `at` and before `until`."""

    at: int
    until: int
    started_at: int
    cost_nanousd: int


class Spending(NamedTuple):
    """The paid requests in one stretch of a transcript, in the order in which they stand."""

    usage: list[UsageRow]
    session: str
    """The session that the transcript belongs to. A fork's holds other sessions' usage too."""
    cwd: str
    is_subagent: bool
    request_ids: Sequence[str] = ()
    """One for each row, by which telemetry knows the same request."""
    totals: Sequence[ClientTotal] = ()


class Presence(NamedTuple):
    """A session whose process is alive."""

    session: str
    cwd: str
    state: SessionState
    state_since: int
    live_since: int
    waiting_for: str = ""
    job_detail: str = ""
    job_tasks: tuple[tuple[str, int], ...] = ()


class ToolDetail(NamedTuple):
    input: str
    output: str
    diff: str


class Collector(Protocol):
    """The `read_` methods may run in another process, so a collector must pickle."""

    agent: str
    roots: list[str]
    """Where the client may keep its files. A client that is not installed gives no transcripts."""

    def watched(self) -> list[str]:
        """The folders in which a change may matter."""

    def find(self, under: str | None = None) -> Iterator[Transcript | Unreadable]:
        """Every transcript, or those at or below one path."""

    def read_spend(
        self, path: str, after: Cursor | None, prices: Prices
    ) -> tuple[Spending, Cursor]:
        """A half-written line waits for the next call."""

    def read_timeline(self, path: str, after: Cursor | None) -> tuple[Timeline, Cursor]: ...

    def read_tool_call(
        self, path: str, call_id: str, call_offset: int, result_offset: int
    ) -> ToolDetail | None:
        """The whole of a call, or None once the transcript no longer holds it."""

    def presence(self) -> list[Presence] | None:
        """The live sessions, or None for a client that does not say."""
