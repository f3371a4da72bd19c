"""Reads one tool call's whole input, output and diff back from the rollout."""

from agentx_node.collectors.base import ToolDetail
from agentx_node.collectors.codex.compressed import line_at
from agentx_node.collectors.codex.lines import LINES, Payload
from agentx_node.collectors.codex.tools import action_of, call_of, outcome_of
from agentx_node.collectors.tools import DETAIL_CHARS
from agentx_node.redaction import safe


def read_tool_call(
    path: str, call_id: str, call_offset: int, result_offset: int
) -> ToolDetail | None:
    try:
        called = _find(path, call_offset, call_id)
        answered = _find(path, result_offset, call_id) if result_offset else None
    except OSError:
        return None
    if called is None or (result_offset and answered is None):
        return None

    call = action_of(called.item) if called.item else call_of(called)
    # The patch that was applied has line numbers, unlike the one that the model wrote.
    applied = action_of(answered.item).diff if answered and answered.item else ""
    texts = (call.describe(), outcome_of(answered).output if answered else "", applied or call.diff)
    return ToolDetail(*(safe(text, DETAIL_CHARS) for text in texts))


def _find(path: str, offset: int, call_id: str) -> Payload | None:
    lines, _ = LINES.of(line_at(path, offset))
    for payload in (line.payload for line in lines):
        if call_id in (payload.call_id, (payload.item or {}).get("id")):
            return payload
    return None
