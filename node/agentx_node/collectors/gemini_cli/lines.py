"""The records of a transcript: messages, and edits to the messages before them.

Only the token counts have a fixed shape, so that an odd value elsewhere never costs a request.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from agentx_node.collectors.base import Cursor
from agentx_node.collectors.counts import Count
from agentx_node.collectors.tail import MAX_LINE_BYTES, Records, Tail
from agentx_node.collectors.timeline import LINE_CHARS

T = TypeVar("T")

_UNFINISHED = ("validating", "scheduled", "awaiting_approval", "executing")
_CLIENTS_OWN = ("<session_context>", "<hook_context>")
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.M)


class Tokens(Struct):
    input: Count = 0
    """Includes `cached`."""
    cached: Count = 0
    output: Count = 0
    thoughts: Count = 0


class Call(Struct, rename="camel"):
    id: str
    name: str
    args: Any = None
    status: Any = None
    timestamp: Any = None
    result: Any = None
    result_display: Any = None

    @property
    def arguments(self) -> dict[str, Any]:
        return self.args if isinstance(self.args, dict) else {}

    @property
    def is_finished(self) -> bool:
        return self.status not in (None, *_UNFINISHED)

    @property
    def output(self) -> str:
        answers = responses_in(self.result)
        return answers[self.id][0] if self.id in answers else text_of(self.result)


class Line(Struct, rename="camel"):
    id: str = ""
    type: Any = None
    timestamp: Any = None
    content: Any = None
    display_content: Any = None
    thoughts: Any = None
    model: Any = None
    tokens: Tokens | None = None
    tool_calls: Any = None
    # An old one-object session has these two, and so may a `$set`.
    messages: Any = None
    summary: Any = None
    set: "Line | None" = field(default=None, name="$set")
    patch: Any = field(default=None, name="$patch")
    rewind_to: Any = field(default=None, name="$rewindTo")

    @property
    def calls(self) -> list[Call]:
        return _each(self.tool_calls, Call)

    @property
    def model_name(self) -> str:
        return self.model[:LINE_CHARS] if isinstance(self.model, str) else ""

    @property
    def is_response(self) -> bool:
        """The client also writes in the model's name, when it copies history."""
        is_original = self.model or self.tokens or self.tool_calls or isinstance(self.content, str)
        return self.type == "gemini" and bool(self.id and is_original)

    @property
    def is_snapshot(self) -> bool:
        """The summary with which `/compress` starts the history again."""
        text = text_of(self.content) if self.type == "user" else ""
        return text.startswith("<state_snapshot>") or text.endswith("</state_snapshot>")

    @property
    def prompt(self) -> str:
        if self.type != "user" or responses_in(self.content):
            return ""
        # What was typed, before the client added the files that it mentions.
        text = text_of(self.display_content) or text_of(self.content)
        return "" if text.startswith(_CLIENTS_OWN) else text

    @property
    def ends_turn(self) -> bool:
        is_cancel = self.type == "info" and text_of(self.content).startswith("Request cancelled")
        return is_cancel or self.type == "error"

    def removes(self, id: str) -> bool:
        match self.patch:
            case {"removeIds": list(ids)}:
                return id in ids
        return False


class _Lines(Records[Line]):
    _START = re.compile(r'\{\s*"(?:id":\s*"[^"]{1,99}",\s*"timestamp|\$set|\$patch|\$rewindTo)"')


_LINES = _Lines(Line, frozenset({"gemini", "user"}))


def open_transcript(path: str, after: Cursor | None) -> Tail:
    """An old session is one object that is written anew each time, so it is always read whole."""
    return Tail(path, None if path.endswith(".json") else after)


def read_lines(path: str, tail: Tail, holding: bytes = b"") -> Iterator[tuple[int, Line]]:
    """Each record with its offset. A list of messages is given as those messages."""
    texts = [(0, _text_at(path, 0))] if path.endswith(".json") else tail.lines(holding)
    for offset, text in texts:
        lines, lost = _LINES.of(text)
        tail.skipped += lost
        yield from ((offset, line) for line in _unpacked(lines))


def lines_at(path: str, offset: int) -> Iterator[Line]:
    return _unpacked(_LINES.of(_text_at(path, offset))[0])


def _text_at(path: str, offset: int) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(offset)
        return (file.read if path.endswith(".json") else file.readline)(MAX_LINE_BYTES)


def _unpacked(lines: list[Line]) -> Iterator[Line]:
    for line in (line.set or line for line in lines):
        yield from _each(line.messages, Line)
        yield line


def _each(values: object, shape: type[T]) -> list[T]:
    found = []
    for value in values if isinstance(values, list) else ():
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(value, shape, strict=False))
    return found


def text_of(content: object) -> str:
    texts = []
    for part in content if isinstance(content, list) else [content]:
        match part:
            case {"thought": True}:
                pass
            case str(text) | {"text": str(text)}:
                texts.append(text.strip())
            case {"inlineData": _}:
                texts.append("[image]")
    return "\n\n".join(filter(None, texts))


def responses_in(content: object) -> dict[str, tuple[str, bool]]:
    """The output of each call that is answered here, and whether it failed."""
    found = {}
    for part in content if isinstance(content, list) else ():
        match part:
            case {"functionResponse": {"id": str(id), "response": {"error": error}}}:
                found[id] = str(error), True
            case {"functionResponse": {"id": str(id), "response": dict(response)} as answer}:
                output = str(response.get("output", "")).removeprefix("<untrusted_context>\n")
                # A command that fails is a success to the client.
                is_command = answer.get("name") == "run_shell_command"
                failed = is_command and bool(_EXIT_CODE.search(output[-300:]))
                found[id] = output.removesuffix("\n</untrusted_context>"), failed
    return found
