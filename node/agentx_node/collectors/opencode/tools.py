"""How opencode's tools are shown, and one call's whole input, output and diff."""

import re

from agentx_node.collectors.base import ToolDetail
from agentx_node.collectors.opencode.database import open_database
from agentx_node.collectors.opencode.rows import Part
from agentx_node.collectors.tools import (
    categories,
    compare,
    detail_of,
    hunks_of,
    subject_of,
    summary_of,
)

_CATEGORIES = categories(
    read="read list glob grep lsp",
    edit="edit multiedit write patch apply_patch",
    shell="bash",
    web="webfetch websearch codesearch",
    subagent="task",
    other="plan_enter plan_exit",
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)


def category_of(tool: str) -> str:
    """A server's tools are named `<server>_<tool>`."""
    return _CATEGORIES.get(tool, "mcp" if "_" in tool else "other")


def summary_and_subject(call: Part, cwd: str) -> tuple[str, str]:
    arguments = call.state.arguments
    if patched := _PATCHED_FILE.search(str(arguments.get("patchText", ""))):
        arguments = {"filePath": patched[1]}
    # `read` also lists folders, and only its output tells which it was given.
    may_name_folder = call.tool == "read" and "<type>file</type>" not in call.state.result[:5000]
    return "" if may_name_folder else summary_of(arguments), subject_of(arguments, cwd)


def read_tool_call(path: str, part_id: str) -> ToolDetail | None:
    try:
        with open_database(path) as database:
            call = database.part(part_id)
    except OSError:
        return None
    return detail_of(call.state.arguments, call.state.result, _diff(call)) if call else None


def _diff(call: Part) -> str:
    match call.tool, call.state.arguments, call.state.metadata:
        case _, _, {"files": [_, _, *_], "diff": str(patches)}:
            return patches
        case _, _, {"diff": patch} if hunks := hunks_of(patch):
            return hunks
        case "write", {"content": str(content)}, _:
            return compare("", content)
        case "edit", {"oldString": str(old), "newString": str(new)}, _:
            return compare(old, new)
        case _, {"patchText": str(patch)}, _:
            return patch
    return ""
