"""Reads one tool call's whole input, output and diff back from the transcript."""

import os
from contextlib import suppress
from typing import Any

import msgspec

from agentx_node.collectors.base import ToolDetail
from agentx_node.collectors.claude_code.files import session_folder
from agentx_node.collectors.claude_code.lines import LINES, Block, Line
from agentx_node.collectors.tail import MAX_LINE_BYTES, UNDECODABLE
from agentx_node.collectors.tools import DETAIL_CHARS, compare, detail_of


class _Hunk(msgspec.Struct, rename="camel"):
    old_start: int
    new_start: int
    lines: list[str]


class _Outcome(msgspec.Struct, rename="camel"):
    structured_patch: list[_Hunk] = []
    persisted_output_path: str = ""


def read_tool_call(
    path: str, call_id: str, call_offset: int, result_offset: int
) -> ToolDetail | None:
    try:
        called = _find(path, call_offset, call_id, "id")
        answered = _find(path, result_offset, call_id, "tool_use_id") if result_offset else None
    except OSError:
        return None
    if called is None or (result_offset and answered is None):
        return None

    call, output, outcome = called[1], "", _Outcome()
    if answered:
        with suppress(*UNDECODABLE):
            outcome = msgspec.json.decode(answered[0].tool_use_result, type=_Outcome)
        output = _spilled_output(path, outcome.persisted_output_path) or answered[1].output
    diff = _patch(outcome.structured_patch) or _diff(call.name, call.arguments)
    return detail_of(call.arguments, output, diff)


def _find(path: str, offset: int, call_id: str, field: str) -> tuple[Line, Block] | None:
    with open(path, "rb") as file:
        file.seek(offset)
        lines, _ = LINES.of(file.readline(MAX_LINE_BYTES))
    blocks = ((line, block) for line in lines for block in line.blocks)
    return next((found for found in blocks if getattr(found[1], field) == call_id), None)


def _spilled_output(transcript: str, named: str) -> str:
    # Only the file's name is trusted: a transcript must not point us at any file it likes.
    path = os.path.join(session_folder(transcript), "tool-results", os.path.basename(named))
    if os.path.islink(path) or not os.path.isfile(path):
        return ""
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read(2 * DETAIL_CHARS)
    return ""


def _patch(hunks: list[_Hunk]) -> str:
    return "\n".join(
        line
        for hunk in hunks
        for line in (f"@@ -{hunk.old_start} +{hunk.new_start} @@", *hunk.lines)
    )


def _diff(tool: str | None, arguments: dict[str, Any]) -> str:
    """For calls that have no patch on record: pending, refused, or made by a subagent."""
    match tool, arguments:
        case "Write", {"content": str(content)}:
            return compare("", content)
        case "Edit", {"old_string": str(old), "new_string": str(new)}:
            return compare(old, new)
        case "MultiEdit", {"edits": list(edits)}:
            return "\n@@\n".join(_diff("Edit", edit) for edit in edits)
    return ""
