"""The shape of a transcript line, as far as the timeline reads it."""

from typing import Any

from msgspec import Raw, Struct

from agentx_node.collectors.counts import Count
from agentx_node.collectors.tail import Records


class ResultPart(Struct):
    type: Any = None
    text: str | None = None


class Block(Struct):
    type: Any = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: str | list[ResultPart] | dict[str, Any] | None = None
    is_error: bool | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return self.input if isinstance(self.input, dict) else {}

    @property
    def output(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text or f"[{part.type}]" for part in self.content)
        return str(self.content or "")


class Prompted(Struct):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0

    @property
    def tokens(self) -> int:
        cached = (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        return (self.input_tokens or 0) + cached


class Message(Struct):
    model: str | None = None
    content: list[Block] | str | None = None
    stop_reason: Any = None
    usage: Prompted | None = None


class Origin(Struct):
    kind: Any = None


class Attachment(Struct):
    type: Any = None
    prompt: list[Block] | str | None = None
    origin: Origin | None = None


class Compaction(Struct, rename="camel"):
    post_tokens: Count = 0


class Line(Struct, rename="camel"):
    type: Any = None
    subtype: Any = None
    message: Message | None = None
    attachment: Attachment | None = None
    uuid: str | None = None
    timestamp: Any = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    cwd: str | None = None
    git_branch: str | None = None
    origin: Origin | None = None
    prompt_source: Any = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    tool_use_result: Raw = Raw()
    compact_metadata: Compaction | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    pr_url: str | None = None
    pr_number: Any = None
    pr_repository: Any = None

    @property
    def blocks(self) -> list[Block]:
        return blocks_of(self.message.content if self.message else None)


def blocks_of(content: list[Block] | str | None) -> list[Block]:
    return [Block("text", content)] if isinstance(content, str) else content or []


LINES = Records(Line, frozenset({"user", "assistant"}))
