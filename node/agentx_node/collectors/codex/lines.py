"""The shape of a rollout's line. Spend reads the brief one, and the timeline the whole."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field

from agentx_node.collectors.counts import Count
from agentx_node.collectors.tail import UNDECODABLE, Records, Tail

CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call", "web_search_call"})
OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output"})


class Usage(Struct, gc=False):
    """Input includes what was cached, and output includes reasoning."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0
    total_tokens: Count = 0


class RunningTotal(Struct, gc=False):
    input_tokens: int | None = 0
    output_tokens: int | None = 0


class TokenInfo(Struct, gc=False):
    total_token_usage: RunningTotal | None = None
    last_token_usage: Usage | None = None
    model_context_window: Count = 0


class BriefPayload(Struct, gc=False):
    type: str | None = None
    turn_id: str | None = None
    response_id: str | None = None
    model: str | None = None
    usage: Usage | None = None
    info: TokenInfo | None = None
    # The rest is read from `session_meta`.
    id: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: Any = None
    git: Any = None
    source: Any = None
    forked_from_id: str | None = None
    history_base: Any = None
    subagent_history_start_ordinal: int | None = None


class BriefLine(Struct, gc=False):
    timestamp: Any = None
    ordinal: int | None = None
    type: Any = None
    payload: BriefPayload = field(default_factory=BriefPayload)


class Payload(BriefPayload, gc=False):
    # Events
    item: dict[str, Any] | None = None
    started_at_ms: int | None = None
    message: Any = None
    text: Any = None
    phase: Any = None
    error: Any = None
    rate_limits: Any = None
    model_context_window: Count = 0
    # What the model saw. Most `content` is instructions, so it is decoded only on demand.
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    content: Raw = Raw()
    # A subagent's `session_meta`
    agent_role: str | None = None
    agent_nickname: str | None = None
    agent_path: str | None = None


class Line(BriefLine, gc=False):
    payload: Payload = field(default_factory=Payload)


_TYPES = frozenset(
    {"session_meta", "turn_context", "event_msg", "response_item", "token_usage_record"}
)
BRIEF_LINES = Records(BriefLine, _TYPES)
LINES = Records(Line, _TYPES)


def brief_lines(tail: Tail, clues: tuple[bytes, ...]) -> Iterator[BriefLine]:
    decode = BRIEF_LINES.decode
    for text in tail.lines_with_any(clues):
        try:
            yield decode(text)
        except UNDECODABLE:
            rescued, lost = BRIEF_LINES.rescue(text)
            tail.skipped += lost
            yield from rescued
