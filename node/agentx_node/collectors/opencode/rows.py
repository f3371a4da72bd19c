"""The shapes of opencode's rows. Only what counting needs is strict."""

from typing import Any, NamedTuple

from msgspec import Struct, field

from agentx_node.collectors.counts import Count
from agentx_node.collectors.timeline import LINE_CHARS

_REFUSALS = ("The user rejected permission", "The user dismissed")


class Cache(Struct):
    read: Count = 0
    write: Count = 0


class Tokens(Struct):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache | None = None

    @property
    def counts(self) -> tuple[int, int, int, int]:
        """Fresh input, output with reasoning, cache read and cache write."""
        cache, output = self.cache or Cache(), (self.output or 0) + (self.reasoning or 0)
        return self.input or 0, output, cache.read or 0, cache.write or 0


class CallState(Struct):
    status: Any = None
    input: Any = None
    output: Any = None
    error: Any = None
    metadata: Any = None
    time: Any = None

    @property
    def arguments(self) -> dict[str, Any]:
        return self.input if isinstance(self.input, dict) else {}

    @property
    def result(self) -> str:
        return str(self.error or self.output or "")

    @property
    def has_failed(self) -> bool:
        """A command that fails is `completed` all the same."""
        exit_code = self.metadata.get("exit") if isinstance(self.metadata, dict) else 0
        return self.status == "error" or bool(exit_code)


class Part(Struct):
    type: Any = None
    text: Any = None
    synthetic: Any = None
    time: Any = None
    tool: str = ""
    state: CallState = field(default_factory=CallState)
    # These two are columns of the row.
    id: str = field(default="", name="$id")
    at: int = field(default=0, name="$at")

    @property
    def is_streaming(self) -> bool:
        if self.type == "tool":
            return bool(self.state.status == "pending")
        return isinstance(self.time, dict) and "start" in self.time and "end" not in self.time


class Message(Struct):
    """A prompt, or one request to the model."""

    role: Any = None
    model_id: Any = field(default=None, name="modelID")
    tokens: Tokens | None = None
    time: Any = None
    finish: Any = None
    error: Any = None
    summary: Any = None
    # These two are columns of the row, and its parts are rows of their own.
    id: str = field(default="", name="$id")
    at: int = field(default=0, name="$at")
    parts: list[Part] = field(default_factory=list, name="$parts")

    @property
    def model(self) -> str:
        return self.model_id[:LINE_CHARS] if isinstance(self.model_id, str) else ""

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return (self.tokens or Tokens()).counts

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if part.type == "tool"]

    @property
    def completed_at(self) -> object:
        return self.time.get("completed") if isinstance(self.time, dict) else None

    @property
    def was_refused(self) -> bool:
        """A refusal ends the turn, unless it tells the model what to do instead."""
        errors = (str(call.state.error) for call in self.calls)
        return any(error.startswith(_REFUSALS) and "feedback" not in error for error in errors)

    @property
    def ends_turn(self) -> bool:
        goes_on = self.finish in ("tool-calls", "unknown") and not self.was_refused
        return self.role == "assistant" and bool(self.error or (self.completed_at and not goes_on))


class Session(NamedTuple):
    id: str
    root: str
    """The session at the top, for a subagent. Otherwise the same as `id`."""
    cwd: str
    title: str
    permission: str
    created_at: int
    updated_at: int

    @property
    def subagent(self) -> str:
        return "" if self.id == self.root else self.id
