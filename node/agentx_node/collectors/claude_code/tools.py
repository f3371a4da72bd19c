"""How Claude Code's tools are shown."""

from typing import Any

import msgspec

_CATEGORIES = {
    tool: category
    for category, tools in {
        "read": "Read Grep Glob LS NotebookRead LSP",
        "edit": "Edit MultiEdit Write NotebookEdit",
        "shell": "Bash BashOutput KillShell PowerShell Monitor",
        "web": "WebFetch WebSearch",
        "subagent": "Agent Task Workflow",
    }.items()
    for tool in tools.split()
}
# The first of these that a call has says best what it does.
_TELLING = (
    *("command", "file_path", "notebook_path", "pattern", "url", "query"),
    *("subject", "skill", "description", "status", "path"),
)


def category_of(tool: str) -> str:
    return "mcp" if tool.startswith("mcp__") else _CATEGORIES.get(tool, "other")


def summary_of(arguments: dict[str, Any], cwd: str) -> str:
    """One line, which may be shared at a level that withholds full paths."""
    match arguments:
        case {"questions": [{"question": str(question)}, *_]}:
            return question
    for name in _TELLING:
        if isinstance(value := arguments.get(name), str) and value:
            if len(cwd) > 1:
                value = value.replace(cwd + "/", "").replace(cwd + "\\", "").replace(cwd, ".")
            is_outside = name.endswith("path") and (value[:1] in "/\\" or value[1:2] == ":")
            return value.replace("\\", "/").rpartition("/")[2] if is_outside else value
    return ""


def describe(arguments: dict[str, Any]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in arguments.items()
    )
