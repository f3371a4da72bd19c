"""The states and kinds that records carry, spelt as they are stored and sent."""

from enum import StrEnum


class SessionState(StrEnum):
    WORKING = "working"
    NEEDS_YOU = "needs_you"
    IDLE = "idle"
    ENDED = "ended"


class RunStatus(StrEnum):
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


_AGENT_NAMES = {"claude-code": "Claude Code"}


def agent_name(agent: str) -> str:
    return _AGENT_NAMES.get(agent, agent)
