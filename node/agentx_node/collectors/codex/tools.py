"""How Codex's tools are shown, from a model's call or from the item that reports its action."""

import re
import shlex
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from agentx_node.collectors.codex.lines import Payload
from agentx_node.collectors.tail import UNDECODABLE
from agentx_node.collectors.tools import as_text, categories, describe, file_name, relative_to

# In code mode the model calls this tool alone, with JavaScript that calls the others.
SCRIPT = "exec"

_CATEGORIES = categories(
    read="view_image read_file list_dir grep_files",
    edit="apply_patch",
    shell="exec_command write_stdin shell shell_command local_shell",
    web="web_search",
    subagent="spawn_agent wait_agent send_input send_message followup_task close_agent",
)
# The first of these that a call has says best what it does.
_TELLING = ("cmd", "command", "path", "file_path", "pattern", "url", "query", "task_name")
_PATCHED = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+)")
_FAILED = re.compile(
    r"^(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed|aborted by user"
    r'|apply_patch verification failed|\w+ (?:command )?(?:failed|rejected))|"exit_code": ?-?[1-9]',
    re.M,
)
_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)"""
_SCRIPTED_TOOL = re.compile(r"\btools\.(\w+)\(")
_SCRIPTED_COMMAND = re.compile(rf"""\bcmd["']?\s*:\s*({_STRING})""")
_SCRIPTED_STEP = re.compile(rf"""\bstep["']?\s*:\s*({_STRING})\s*,\s*\W?status\W+(\w+)""")
_SCANNED_CHARS = 20_000


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    diff: str = ""
    files: tuple[str, ...] = ()

    @property
    def category(self) -> str:
        tool = self.tool
        if tool == SCRIPT and (found := _SCRIPTED_TOOL.search(self._script)):
            tool = found[1]
        return "mcp" if tool.startswith("mcp__") else _CATEGORIES.get(tool, "other")

    @property
    def summary(self) -> str:
        """What may be said of the call at a level that withholds tool input and paths."""
        if self.tool == "spawn_agent":
            return str(self.arguments.get("task_name") or "")
        return ", ".join(map(file_name, self.files))

    @property
    def plan(self) -> list[tuple[str, str]] | None:
        """Each step and its status, if the call sets the plan."""
        if self.tool == "update_plan" and isinstance(plan := self.arguments.get("plan"), list):
            steps = (step for step in plan if isinstance(step, dict))
            return [(str(step.get("step", "")), str(step.get("status", ""))) for step in steps]
        found = _SCRIPTED_STEP.findall(self._script.rpartition("tools.update_plan(")[2])
        has_plan = found and "tools.update_plan(" in self._script
        return [(_unquoted(text), status) for text, status in found] if has_plan else None

    def subject(self, cwd: str) -> str:
        """What the call acts on: its command, its files, its query."""
        if found := _SCRIPTED_COMMAND.search(self._script):
            subject = _unquoted(found[1])
        else:
            values = (_command(self.arguments.get(name)) for name in _TELLING)
            subject = next(filter(None, values), "") or ", ".join(self.files) or self._script
        return relative_to(cwd, subject)

    def describe(self) -> str:
        return describe(self.arguments) or "\n".join(self.files)

    @property
    def _script(self) -> str:
        return str(self.arguments.get("script", ""))[:_SCANNED_CHARS] if self.tool == SCRIPT else ""


class Outcome(NamedTuple):
    output: str
    failed: bool


def call_of(payload: Payload) -> Call:
    tool = payload.name or (payload.type or "").removesuffix("_call")
    if (payload.namespace or "").startswith("mcp__"):
        tool = f"{(payload.namespace or '').removesuffix('__')}__{tool}"
    if isinstance(payload.input, str):
        arguments = {"script" if tool == SCRIPT else "input": payload.input}
    else:
        arguments = _as_arguments(payload.arguments or payload.action)
    if tool == "apply_patch" and isinstance(patch := arguments.get("input"), str):
        return Call(tool, {}, patch, tuple(_PATCHED.findall(patch)))
    return Call(tool, arguments)


def action_of(item: dict[str, Any]) -> Call:
    match item:
        case {"type": "CommandExecution"}:
            arguments = {"cmd": _command(item.get("command"))}
            return Call("exec_command", arguments, files=_files_read(item.get("parsed_cmd")))
        case {"type": "FileChange", "changes": dict(changes)}:
            diff = "\n".join(f"@@ {path} @@\n{_diff(change)}" for path, change in changes.items())
            return Call("apply_patch", {}, diff, tuple(changes))
        case {"type": "McpToolCall", "server": str(server), "tool": str(tool)}:
            return Call(f"mcp__{server}__{tool}", _as_arguments(item.get("arguments")))
        case {"type": "WebSearch"}:
            return Call("web_search", {"query": item.get("query")})
    tool = str(item.get("tool") or item.get("type"))
    return Call(tool, _as_arguments(item.get("arguments") or {"path": item.get("path")}))


def outcome_of(payload: Payload) -> Outcome:
    if item := payload.item:
        names = ("aggregated_output", "stdout", "stderr", "result", "content_items", "error")
        output = item.get(names[0]) or "\n".join(
            filter(None, (text_of(item.get(n)) for n in names))
        )
        return Outcome(text_of(output), item.get("status") in ("failed", "declined"))
    # An output has no flag for failure, so its heading must tell.
    output = text_of(payload.output)
    is_json = output.startswith('{"output"')
    heading = output[-200:] if is_json else output[:300].partition("Output:")[0]
    return Outcome(output, bool(_FAILED.search(heading)))


def text_of(content: object) -> str:
    """A string, or the text in a list of parts."""
    match content:
        case list():
            return "\n".join(filter(None, map(text_of, content)))
        case {"text": str(text)} | {"message": str(text)}:
            return text
        case {"content": parts}:
            return text_of(parts)
        case {"type": str(kind)}:
            return "[image]" if "image" in kind.lower() else ""
    return as_text(content) if content else ""


def _as_arguments(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        with suppress(*UNDECODABLE):
            value = msgspec.json.decode(value)
    if isinstance(value, dict):
        return {name: part for name, part in value.items() if part is not None}
    return {"input": value} if value else {}


def _command(value: object) -> str:
    match value:
        case [_, "-lc" | "-c" | "-Command", str(command)] | str(command):
            return command
        case list():
            return shlex.join(map(str, value))
    return ""


def _files_read(parsed: object) -> tuple[str, ...]:
    match parsed:
        case [{"type": "read", "name": str(name)}]:
            return (name,)
    return ()


def _diff(change: object) -> str:
    match change:
        case {"unified_diff": str(diff)}:
            return diff.removesuffix("\n")
        case {"type": kind, "content": str(content)}:
            sign = "-" if kind == "delete" else "+"
            return sign + content.removesuffix("\n").replace("\n", "\n" + sign)
    return ""


def _unquoted(literal: str) -> str:
    return re.sub(r"\\(.)", lambda found: "\n" if found[1] == "n" else found[1], literal[1:-1])
