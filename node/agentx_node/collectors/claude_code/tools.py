"""How Claude Code's tools are shown."""

from agentx_node.collectors.tools import categories, describe, subject_of, summary_of

__all__ = ["category_of", "describe", "subject_of", "summary_of"]

_CATEGORIES = categories(
    read="Read Grep Glob LS NotebookRead LSP",
    edit="Edit MultiEdit Write NotebookEdit",
    shell="Bash BashOutput KillShell PowerShell Monitor",
    web="WebFetch WebSearch",
    subagent="Agent Task Workflow",
)


def category_of(tool: str) -> str:
    return "mcp" if tool.startswith("mcp__") else _CATEGORIES.get(tool, "other")
