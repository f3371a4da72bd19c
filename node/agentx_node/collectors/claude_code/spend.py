"""Finds the paid requests in a transcript, and gives each an id that its copies share.

The provider's message id alone will not do, since some relays give every response the same one.
So an id is paired with the size of its prompt, which forks and replays keep. An id that is plainly
a relay's is paired with the request's id or the first line's uuid instead.
"""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from agentx_core.figures import NANO
from agentx_core.prices.table import Prices
from agentx_core.store.spend import FOREVER
from agentx_node.collectors.base import ClientTotal, Cursor, Spending, UsageRow
from agentx_node.collectors.claude_code.files import MODEL_CALLS, session_of, subagent_of
from agentx_node.collectors.counts import Count
from agentx_node.collectors.tail import UNDECODABLE, Records, Tail

SYNTHETIC = "<synthetic>"
UNKNOWN_MODEL = "unknown"
_REMEMBERED_RESPONSES = 4
_ISSUED_ID = re.compile(r"msg_\w{20,}")


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count = 0
    ephemeral_5m_input_tokens: Count = 0


class ServerTools(Struct, gc=False):
    web_search_requests: Count = 0


class Usage(Struct, gc=False):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_creation: CacheCreation | None = None
    server_tool_use: ServerTools | None = None
    speed: Any = None
    inference_geo: Any = None
    iterations: "tuple[Usage, ...] | None" = None
    # Only an entry of `iterations` has these two.
    type: Any = None
    model: str | None = None


class Block(Struct, gc=False):
    type: Any = None
    id: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: tuple[Block | str | None, ...] | str | None = None
    stop_reason: Any = None
    usage: Usage | None = None


class ModelCall(Struct, rename="camel"):
    model: str | None = None
    request_id: str | None = None
    usage: Usage | None = None


class Attachment(Struct):
    sent: ModelCall | None = None
    came: ModelCall | None = None


class Line(Struct, rename="camel", gc=False):
    type: Any = None
    message: Message | None = None
    attachment: Attachment | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    request_id: str | None = None
    api_block_index: int | None = None
    timestamp: Any = None
    session_id: str | None = None
    request_session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    cwd: str | None = None
    git_branch: str | None = None
    total_cost_usd: Annotated[float, Meta(ge=0, le=1e6)] = field(default=0, name="totalCostUSD")
    start_time: Annotated[int, Meta(ge=0, le=2**42)] = 0
    has_unknown_model_cost: bool = False


# Fresh, output, cache read, cache write, of which one-hour, web searches, fast, US only.
Counts = tuple[int, int, int, int, int, int, int, int]


class Response(Struct, array_like=True, gc=False):
    """One response so far. It is written as one line per content block."""

    id: str
    session: str
    subagent: str
    branch: str
    model: str
    at: int
    counts: Counts
    request_id: str | None
    parent_uuid: str | None
    last_uuid: str | None = None
    awaits_results: bool = False
    tool_ids: tuple[str | None, ...] = ()


class Memory(Struct, omit_defaults=True):
    recent: dict[str, Response] = {}
    session: str = ""
    cwd: str = ""
    is_subagent: bool = False
    sent_model: str = ""
    at: int = 0
    total: ClientTotal | None = None
    """Until a later request closes it."""


_RECORDS = Records(Line, frozenset({"assistant"}))
_decode_memory = msgspec.msgpack.Decoder(Memory).decode


def read_spend(path: str, after: Cursor | None, prices: Prices) -> tuple[Spending, Cursor]:
    with Tail(path, after) as tail:
        reader = _Reader(path, _decode_memory(tail.state) if tail.state else Memory(), tail)
        if path.endswith(MODEL_CALLS):
            clues, take = [b'"model_call"'], reader.take_model_call
        else:
            clues, take = [b'"output_tokens"', b'"cost-state"'], reader.take_response
        decode = _RECORDS.decode
        for text in tail.lines_with_any(clues):
            try:
                line = decode(text)
            except UNDECODABLE:
                rescued, lost = _RECORDS.rescue(text)
                tail.skipped += lost
                for line in rescued:
                    take(line)
            else:
                take(line)

        memory = reader.memory
        memory.recent = dict(list(memory.recent.items())[-_REMEMBERED_RESPONSES:])
        usage = [_row(response, prices) for response in reader.changed.values()]
        request_ids = [response.request_id or "" for response in reader.changed.values()]
        place = (memory.session, memory.cwd, memory.is_subagent)
        spending = Spending(usage, *place, request_ids, reader.totals)
        return spending, tail.cursor(msgspec.msgpack.encode(memory))


class _Reader:
    def __init__(self, path: str, memory: Memory, tail: Tail) -> None:
        self.path, self.memory, self.tail = path, memory, tail
        self.changed: dict[str, Response] = {}
        self.totals: list[ClientTotal] = []
        self._last_usage: Usage | None = None

    def take_response(self, line: Line) -> None:
        message = line.message
        if line.type == "cost-state":
            self._take_total(line)
        if line.type != "assistant" or message is None or message.model == SYNTHETIC:
            return
        if (usage := message.usage) is None:
            return
        message_id = message.id or line.request_id or ""
        response = self.memory.recent.get(message_id)
        if response is None or not _continues(response, line, usage):
            counts = _counts(usage)
            mark = _mark(message_id, line, counts, response)
            response = self._start(f"{message_id}/{mark}", line, message.model, counts)
            self.memory.recent[message_id] = response
        elif usage != self._last_usage or response.last_uuid != line.parent_uuid:
            response.counts = tuple(map(max, _counts(usage), response.counts))  # type: ignore[assignment]
        self._last_usage = usage

        response.last_uuid = line.uuid
        response.awaits_results = message.stop_reason == "tool_use"
        if type(message.content) is tuple:
            for block in message.content:
                if type(block) is Block and block.type == "tool_use":
                    response.awaits_results = True
                    if block.id not in response.tool_ids:
                        response.tool_ids += (block.id,)
        self.changed[response.id] = response
        if usage.iterations:
            self._take_advisors(response, usage.iterations)

    def take_model_call(self, line: Line) -> None:
        """A compaction is in no assistant line: its model and its usage are on two lines here."""
        call = line.attachment or Attachment()
        if call.sent:
            self.memory.sent_model = call.sent.model or ""
        if call.came and call.came.usage:
            id, counts = call.came.request_id or f"call/{line.uuid}", _counts(call.came.usage)
            self.changed[id] = self._start(id, line, self.memory.sent_model, counts)
            self.changed[id].subagent, self.changed[id].request_id = "", call.came.request_id

    def _take_total(self, line: Line) -> None:
        memory = self.memory
        if memory.session and line.total_cost_usd and not line.has_unknown_model_cost:
            cost = round(line.total_cost_usd * NANO)
            memory.total = ClientTotal(memory.at, FOREVER, line.start_time, cost)
            self.totals.append(memory.total)

    def _take_advisors(self, response: Response, iterations: tuple[Usage, ...]) -> None:
        """Unlike the other iterations, an advisor's is not in the response's own counts."""
        advisors = (usage for usage in iterations if usage.type == "advisor_message")
        for number, usage in enumerate(advisors):
            id, model = f"{response.id}/advisor{number}", usage.model or UNKNOWN_MODEL
            self.changed[id] = msgspec.structs.replace(
                response, id=id, model=model, counts=_counts(usage), tool_ids=()
            )

    def _start(self, id: str, line: Line, model: str | None, counts: Counts) -> Response:
        memory = self.memory
        session = line.session_id or session_of(self.path)
        if session != memory.session:
            memory.session, memory.cwd = session, line.cwd or ""
            memory.is_subagent = bool(line.is_sidechain)
        memory.at = self.tail.instant(line.timestamp, memory.at)
        if memory.total:
            self.totals.append(memory.total._replace(until=memory.at))
            memory.total = None
        return Response(
            id,
            line.request_session_id or session,
            subagent_of(line.agent_id, line.is_sidechain),
            line.git_branch or "",
            model or UNKNOWN_MODEL,
            memory.at,
            counts,
            line.request_id,
            line.parent_uuid,
        )


def _mark(message_id: str, line: Line, counts: Counts, previous: Response | None) -> object:
    """What tells a response from others of the same message id, and is the same in its copies."""
    if previous is None and _ISSUED_ID.fullmatch(message_id):
        return counts[0] + counts[2] + counts[3]
    return line.request_id or line.uuid or line.timestamp


def _continues(response: Response, line: Line, usage: Usage) -> bool:
    """Whether a line that repeats a response's message id is more of that response."""
    if line.request_id and line.request_id == response.request_id:
        return True
    if line.api_block_index or line.uuid == response.last_uuid is not None:
        return True
    if line.parent_uuid and line.parent_uuid in (response.last_uuid, response.parent_uuid):
        return True
    counts = _counts(usage)
    if (counts[0], counts[2:4]) != (response.counts[0], response.counts[2:4]):
        return False
    is_replay = bool(line.is_sidechain) and (line.request_id is not None or not response.subagent)
    is_same_request = line.request_id == response.request_id
    return is_replay or (is_same_request and (response.awaits_results or not line.parent_uuid))


def _counts(usage: Usage) -> Counts:
    write, write_1h = usage.cache_creation_input_tokens or 0, 0
    if split := usage.cache_creation:
        write_1h = split.ephemeral_1h_input_tokens or 0
        if write < (parts := write_1h + (split.ephemeral_5m_input_tokens or 0)):
            write = parts
    tools = usage.server_tool_use
    return (
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        usage.cache_read_input_tokens or 0,
        write,
        write_1h,
        (tools.web_search_requests or 0) if tools else 0,
        1 if usage.speed == "fast" else 0,
        1 if usage.inference_geo == "us" else 0,
    )


def _row(response: Response, prices: Prices) -> UsageRow:
    request = (response.model, response.at) + response.counts  # noqa: RUF005 (twice as fast)
    origin = (response.id, response.session, response.subagent, response.branch)
    return (*origin, len(response.tool_ids)) + request + prices.cost(*request)  # noqa: RUF005
