"""How a tool call is shown, whichever client made it."""

import difflib
from collections.abc import Mapping
from typing import Any

import msgspec

from agentx_node.collectors.base import ToolDetail
from agentx_node.redaction import safe

DETAIL_CHARS = 200_000
# difflib is quadratic at worst; longer edits are shown as all old, then all new.
_MAX_COMPARED_LINES = 2000
_FILES = ("file_path", "filePath", "absolute_path", "notebook_path")
# The first of these that a call has says best what it does.
_TELLING = (
    *("command", *_FILES, "pattern", "url", "query"),
    *("subject", "skill", "description", "status", "path", "dir_path"),
)
_IN_THE_DIFF = (
    *("old_string", "new_string", "oldString", "newString"),
    *("edits", "content", "patchText"),
)


def categories(**tools: str) -> Mapping[str, str]:
    """Each tool's category, from each category's tools with spaces between them."""
    return {tool: category for category, names in tools.items() for tool in names.split()}


def subject_of(arguments: dict[str, Any], cwd: str) -> str:
    """What the call acts on: its command, its file, its pattern."""
    match arguments:
        case {"questions": [{"question": str(question)}, *_]}:
            return question
    return relative_to(cwd, _first(arguments, _TELLING))


def relative_to(cwd: str, subject: str) -> str:
    return subject.replace(f"{cwd}/", "").replace(f"{cwd}\\", "") if len(cwd) > 1 else subject


def summary_of(arguments: dict[str, Any]) -> str:
    """What may be said of the call at a level that withholds tool input and paths."""
    file = file_name(_first(arguments, _FILES))
    return file or _first(arguments, ("subject", "description", "skill"))


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _first(arguments: dict[str, Any], names: tuple[str, ...]) -> str:
    for name in names:
        if isinstance(value := arguments.get(name), str) and value:
            return value
    return ""


def describe(arguments: dict[str, Any]) -> str:
    return "\n".join(f"{name}: {as_text(value)}" for name, value in arguments.items())


def as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def detail_of(arguments: dict[str, Any], output: str, diff: str) -> ToolDetail:
    """A whole call, redacted, without the arguments that its diff already shows."""
    shown = {k: v for k, v in arguments.items() if not (diff and k in _IN_THE_DIFF)}
    return ToolDetail(*(safe(text, DETAIL_CHARS) for text in (describe(shown), output, diff)))


def compare(old: str, new: str) -> str:
    before, after = (text[: 2 * DETAIL_CHARS].splitlines() for text in (old, new))
    if max(len(before), len(after)) > _MAX_COMPARED_LINES:
        return "\n".join([f"-{line}" for line in before] + [f"+{line}" for line in after])
    _, _, _, *lines = [*difflib.unified_diff(before, after, lineterm="")] or [""] * 3
    return "\n".join(lines)


def hunks_of(patch: object) -> str:
    """A unified diff of one file, without the lines that name the file."""
    _, mark, rest = f"\n{patch}".partition("\n@@") if isinstance(patch, str) else ("", "", "")
    return (mark + rest).strip("\n")
