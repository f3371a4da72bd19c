"""How Gemini CLI's tools are shown, and one call's whole input, output and diff."""

from agentx_node.collectors.base import ToolDetail
from agentx_node.collectors.gemini_cli.lines import Call, lines_at, responses_in
from agentx_node.collectors.tools import categories, compare, detail_of, hunks_of, summary_of

_CATEGORIES = categories(
    read="read_file read_many_files list_directory glob grep_search search_file_content",
    edit="replace write_file",
    shell="run_shell_command read_background_output list_background_processes",
    web="web_fetch google_web_search",
    subagent="invoke_agent",
)


def category_of(tool: str) -> str:
    return "mcp" if tool.startswith("mcp_") else _CATEGORIES.get(tool, "other")


def summary_of_call(call: Call) -> str:
    match call.name, call.arguments:
        case ("invoke_agent", {"agent_name": str(name)}) | ("update_topic", {"title": str(name)}):
            return name
    return summary_of(call.arguments)


def read_tool_call(
    path: str, call_id: str, call_offset: int, result_offset: int
) -> ToolDetail | None:
    try:
        offsets = sorted({call_offset, result_offset or call_offset})
        lines = [line for offset in offsets for line in lines_at(path, offset)]
    except OSError:
        return None
    versions = [call for line in lines for call in line.calls if call.id == call_id]
    if not versions:
        return None
    call = versions[-1]
    # A call that was refused has its result only in the next message.
    answers = {id: text for line in lines for id, (text, _) in responses_in(line.content).items()}
    return detail_of(call.arguments, call.output or answers.get(call_id, ""), _diff(call))


def _diff(call: Call) -> str:
    match call.name, call.arguments, call.result_display:
        case _, _, {"fileDiff": patch} if hunks := hunks_of(patch):
            return hunks
        case "write_file", {"content": str(content)}, _:
            return compare("", content)
        case "replace", {"old_string": str(old), "new_string": str(new)}, _:
            return compare(old, new)
    return ""
