"""Finds the paid requests in a rollout.

Newer clients write one record for each request. Older ones wrote only a running total, again and
again, so there a request is a change of that total. Both kinds of id start with the turn's, which
every copy of a rollout keeps.
"""

import msgspec
from msgspec import Struct

from agentx_core.prices.table import Prices
from agentx_node.collectors.base import Cursor, Spending, UsageRow
from agentx_node.collectors.codex.compressed import open_rollout
from agentx_node.collectors.codex.files import thread_of
from agentx_node.collectors.codex.lines import CALLS, BriefLine, TokenInfo, Usage, brief_lines
from agentx_node.collectors.codex.thread import Thread
from agentx_node.collectors.tail import Tail

UNKNOWN_MODEL = "unknown"
_CLUES = (b'"token_', b'_call"', b'"turn_context"', b'"task_started"', b'"session_meta"')
_UUID_CHARS = 36


class Memory(Struct, omit_defaults=True):
    thread: Thread
    turn: str = ""
    model: str = UNKNOWN_MODEL
    total: tuple[int, int] | None = None
    has_records: bool = False
    calls: int = 0
    """Those since the last request's usage, which is written after its calls."""
    at: int = 0


_decode_memory = msgspec.msgpack.Decoder(Memory).decode


def read_spend(path: str, after: Cursor | None, prices: Prices) -> tuple[Spending, Cursor]:
    with open_rollout(path, after) as tail:
        memory = _decode_memory(tail.state) if tail.state else Memory(Thread(thread_of(path)))
        reader = _Reader(memory, tail, prices)
        for line in brief_lines(tail, _CLUES):
            reader.take(line)
        thread = memory.thread
        spending = Spending(reader.usage, thread.session, thread.cwd, bool(thread.root))
        return spending, tail.cursor(msgspec.msgpack.encode(memory))


class _Reader:
    def __init__(self, memory: Memory, tail: Tail, prices: Prices) -> None:
        self.memory, self.tail, self.prices = memory, tail, prices
        self.usage: list[UsageRow] = []

    def take(self, line: BriefLine) -> None:
        memory, payload = self.memory, line.payload
        is_own = memory.thread.owns(line, self.tail)
        memory.turn = payload.turn_id or memory.turn
        if payload.type == "token_count":
            if payload.info and not memory.has_records:
                self._take_total(line, payload.info, is_own)
        elif payload.type in CALLS:
            memory.calls += is_own
        elif line.type == "turn_context":
            memory.model = payload.model or memory.model
        elif line.type == "token_usage_record" and payload.usage and is_own:
            memory.has_records = True
            # With the prompt's size, since some relays give every response the same id.
            mark = f"{(payload.response_id or '')[-12:]}/{payload.usage.input_tokens}"
            self._add(line, mark, payload.model or memory.model, payload.usage)

    def _take_total(self, line: BriefLine, info: TokenInfo, is_own: bool) -> None:
        memory, running, last = self.memory, info.total_token_usage, info.last_token_usage
        if running is None:
            return
        total = (running.input_tokens or 0, running.output_tokens or 0)
        before, memory.total = memory.total, total
        is_inherited = not is_own or (before is None and memory.thread.continues)
        if total == before or is_inherited:
            return
        if last and (last.input_tokens or last.output_tokens):
            self._add(line, f"{total[0]}/{total[1]}", memory.model, last)

    def _add(self, line: BriefLine, mark: str, model: str, usage: Usage) -> None:
        memory, thread = self.memory, self.memory.thread
        # The oldest clients gave a turn no id, or a number that other threads have too.
        turn = memory.turn if len(memory.turn) == _UUID_CHARS else f"{thread.id}/{memory.turn}"
        memory.at = self.tail.instant(line.timestamp, memory.at)
        read, write = usage.cached_input_tokens or 0, usage.cache_write_input_tokens or 0
        fresh = max((usage.input_tokens or 0) - read - write, 0)
        request = (model, memory.at, fresh, usage.output_tokens or 0, read, write, 0, 0, 0, 0)
        origin = (f"{turn}/{mark}", thread.session, thread.subagent, thread.branch, memory.calls)
        self.usage.append(origin + request + self.prices.cost(*request))
        memory.calls = 0
