"""AI programs in the process list. A command line can hold secrets, so none leaves this file."""

import re
from collections.abc import Sequence
from contextlib import suppress

import psutil

from agentx_core.clock import SECOND_MS
from agentx_proto.v1 import mesh_pb2 as pb

# Whole names, and case counts: `claude` is Claude Code, and `Copilot` is a part of Windows.
_EXECUTABLES = {
    "Cursor": r"[Cc]ursor|cursor-agent",
    "Windsurf": r"[Ww]indsurf",
    "Copilot CLI": r"copilot",
    "Codex CLI": r"codex(?:-(?:x86_64|aarch64)-[\w-]+)?",
    "Gemini CLI": r"gemini",
    "Aider": r"aider",
    "opencode": r"\.?opencode",
    "Goose": r"[Gg]oose|goosed",
    "Claude Desktop": r"Claude|claude-desktop",
    "Ollama": r"[Oo]llama(?: app)?",
    "LM Studio": r"LM Studio|lm-studio",
}
# The launcher or the package of what an interpreter runs. Someone's own `gemini.js` is neither.
_SCRIPTS = {
    "Copilot CLI": r"copilot|node_modules/@github/copilot/.+",
    "Codex CLI": r"codex|node_modules/@openai/codex/.+",
    "Gemini CLI": r"gemini|node_modules/@google/gemini-cli/.+",
    "Aider": r"aider(?:\.main|\.exe)?",
    "opencode": r"opencode|node_modules/opencode-ai/.+",
}
_BY_EXECUTABLE = {
    tool: re.compile(rf"(?:{names})(?: Helper(?: \(\w+\))?)?(?:\.exe)?")
    for tool, names in _EXECUTABLES.items()
}
_BY_SCRIPT = {tool: re.compile(rf"(?:.*/)?(?:{paths})") for tool, paths in _SCRIPTS.items()}
_INTERPRETER = re.compile(r"(?:node(?:js)?|bun|[Pp]ython[\d.]*)(?:\.exe)?")
_RUNS_NO_SCRIPT = {"-c", "-e", "-p", "--eval", "--print", "-"}
_TAKES_A_VALUE = {"-r", "--require", "--import", "--loader", "-W", "-X"}


def list_ai_tools() -> pb.AiTools:
    found: dict[str, pb.AiTool] = {}
    for process in psutil.process_iter():
        # It may end meanwhile, or be closed to this user.
        with suppress(psutil.Error, OSError), process.oneshot():
            name = _tool_of(process)
            if name is None or process.status() == psutil.STATUS_ZOMBIE:
                continue
            memory, started_at = process.memory_info().rss, int(process.create_time() * SECOND_MS)
            tool = found.setdefault(name, pb.AiTool(name=name, started_at=started_at))
            tool.processes += 1
            tool.memory_bytes += memory
            tool.started_at = min(tool.started_at, started_at)
    return pb.AiTools(tools=[found[name] for name in _EXECUTABLES if name in found])


def _tool_of(process: psutil.Process) -> str | None:
    if tool := _first_match(_BY_EXECUTABLE, process.name()):
        return tool
    # Node.js renames its process, so only the first word tells that it is an interpreter.
    program, *arguments = [word.replace("\\", "/") for word in process.cmdline()] or [""]
    if _INTERPRETER.fullmatch(program.rpartition("/")[2]):
        return _first_match(_BY_SCRIPT, _script_of(arguments))
    # On Windows, only its folder tells the desktop app from Claude Code.
    return "Claude Desktop" if "/AnthropicClaude/app-" in program else None


def _script_of(arguments: Sequence[str]) -> str:
    """The file or module that an interpreter runs. What follows it is the script's own business."""
    words = iter(arguments)
    for word in words:
        if word in _RUNS_NO_SCRIPT:
            break
        if word in _TAKES_A_VALUE:
            next(words, None)
        elif not word.startswith("-"):
            return word
    return ""


def _first_match(patterns: dict[str, re.Pattern[str]], text: str) -> str | None:
    return next((tool for tool, pattern in patterns.items() if pattern.fullmatch(text)), None)
