"""The states and kinds that records carry, spelt as they are stored and sent."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal


class SessionState(StrEnum):
    QUEUED = "queued"
    WORKING = "working"
    NEEDS_YOU = "needs_you"
    IDLE = "idle"
    ENDED = "ended"
    OFFLINE = "offline"
    """Never stored: how a hub shows a live session whose machine does not answer."""


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


class StepKind(StrEnum):
    PROMPT = "prompt"
    THOUGHT = "thought"
    REPLY = "reply"
    TOOL = "tool"
    NOTE = "note"
    ERROR = "error"


LevelName = Literal["metadata", "activity", "full"]
Grant = Literal["control", "admin", "send"]

# What each level adds to those before it.
LEVELS: dict[LevelName, str] = {
    "metadata": "status, project folder name, model, tokens, cost, tool names and timings",
    "activity": "titles, branches, plans, subagent tasks, PR links and one-line tool summaries",
    "full": "prompts, replies, tool input and output, and full paths",
}
GRANTS: dict[Grant, str] = {
    "control": "hand this machine work, and relay what other machines send it",
    "admin": "change what AgentX does here",
    "send": "send messages to terminal sessions here",
}

# Starts the id of a session that an agent reported, rather than left in a transcript.
REPORTED = "reported-"

_AGENT_NAMES = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini-cli": "Gemini CLI",
}


def agent_name(agent: str, reported: Mapping[str, str] = {}) -> str:
    return _AGENT_NAMES.get(agent) or reported.get(agent) or agent
