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


def subject_of(arguments: dict[str, Any], cwd: str) -> str:
    """What the call acts on: its command, its file, its pattern."""
    match arguments:
        case {"questions": [{"question": str(question)}, *_]}:
            return question
    subject = _first(arguments, _TELLING)
    return subject.replace(f"{cwd}/", "").replace(f"{cwd}\\", "") if len(cwd) > 1 else subject


def summary_of(arguments: dict[str, Any]) -> str:
    """What may be said of the call at a level that withholds tool input and paths."""
    file = _first(arguments, ("file_path", "notebook_path")).replace("\\", "/").rpartition("/")[2]
    return file or _first(arguments, ("subject", "description", "skill"))


def _first(arguments: dict[str, Any], names: tuple[str, ...]) -> str:
    for name in names:
        if isinstance(value := arguments.get(name), str) and value:
            return value
    return ""


def describe(arguments: dict[str, Any]) -> str:
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in arguments.items()
    )
