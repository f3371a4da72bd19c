"""Finds paid requests in OpenTelemetry data: Claude Code's request events, and GenAI spans."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentx_core.clock import DAY_MS
from agentx_core.store.spend import TELEMETRY
from agentx_core.words import REPORTED
from agentx_node.index.reported import Request

MAX_TOKENS = 100_000_000
# A span for a whole agent restates what the spans of its requests say.
_MODEL_CALLS = ("chat", "text_completion", "generate_content", "embeddings", "")

Attributes = dict[str, Any]


def requests_in(signal: str, body: bytes, is_json: bool, now: int) -> list[Request]:
    data = ExportLogsServiceRequest() if signal == "logs" else ExportTraceServiceRequest()
    try:
        if is_json:
            json_format.Parse(body, data, ignore_unknown_fields=True)
        else:
            data.ParseFromString(body)
    except (DecodeError, json_format.ParseError, RecursionError, UnicodeError) as error:
        raise ValueError(f"This is not OTLP for {signal}: {str(error)[:300]}") from error
    found = _in_logs(data) if signal == "logs" else _in_spans(data, is_json)
    return [
        request if now - 3650 * DAY_MS < request.at < now + 2 * DAY_MS else request._replace(at=now)
        for request in found
    ]


def _in_logs(data: Any) -> Iterator[Request]:
    for resource in data.resource_logs:
        common = _attributes(resource.resource.attributes)
        for record in (record for scope in resource.scope_logs for record in scope.log_records):
            said = common | _attributes(record.attributes)
            names = (said.get("event.name"), record.event_name, record.body.string_value)
            if not {"api_request", "claude_code.api_request"} & {*names}:
                continue
            session = _text(said, "session.id") or f"{REPORTED}claude-code"
            at = (record.time_unix_nano or record.observed_time_unix_nano) // 1_000_000
            unnamed = f"{session}/{at}/{_text(said, 'event.sequence')}"
            write = _count(said, "cache_creation_tokens")
            yield Request(
                TELEMETRY + (_text(said, "request_id") or unnamed),
                session,
                "claude-code",
                "",
                _text(said, "model") or "unknown",
                at,
                input=_count(said, "input_tokens"),
                output=_count(said, "output_tokens"),
                cache_read=_count(said, "cache_read_tokens"),
                cache_write=write,
                cache_write_1h=min(write, _count(said, "cache_creation_1h_tokens")),
                fast=int(said.get("speed") == "fast"),
            )


def _in_spans(data: Any, is_json: bool) -> Iterator[Request]:
    def hexadecimal(id: bytes) -> str:
        # OTLP's JSON writes ids in hexadecimal, which protobuf has just read as base64.
        return base64.b64encode(id).decode().lower() if is_json else id.hex()

    for resource in data.resource_spans:
        common = _attributes(resource.resource.attributes)
        for span in (span for scope in resource.scope_spans for span in scope.spans):
            said = common | _attributes(span.attributes)
            prompt = _count(said, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
            output = _count(said, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
            if _text(said, "gen_ai.operation.name") not in _MODEL_CALLS or not prompt + output:
                continue
            read, write = (
                _count(
                    said, f"gen_ai.usage.{kind}.input_tokens", f"gen_ai.usage.{kind}_input_tokens"
                )
                for kind in ("cache_read", "cache_creation")
            )
            trace, id = hexadecimal(span.trace_id), hexadecimal(span.span_id)
            yield Request(
                TELEMETRY + (_text(said, "gen_ai.response.id") or f"{trace}-{id}"),
                REPORTED + (_text(said, "gen_ai.conversation.id") or trace),
                _text(said, "gen_ai.agent.id", "gen_ai.agent.name", "service.name") or "unknown",
                "",
                _text(said, "gen_ai.response.model", "gen_ai.request.model") or "unknown",
                (span.end_time_unix_nano or span.start_time_unix_nano) // 1_000_000,
                # The convention counts cached tokens as input, but not every library follows it.
                prompt - read - write if prompt >= read + write else prompt,
                output,
                read,
                write,
            )


def _attributes(pairs: Iterable[Any]) -> Attributes:
    kinds = ("string_value", "int_value", "double_value")
    found = ((pair, pair.value.WhichOneof("value")) for pair in pairs)
    return {pair.key: getattr(pair.value, kind) for pair, kind in found if kind in kinds}


def _text(said: Attributes, *names: str) -> str:
    return next((str(said[name])[:200] for name in names if said.get(name)), "")


def _count(said: Attributes, *names: str) -> int:
    """Some numbers arrive as strings."""
    text = _text(said, *names) or "0"
    try:
        if 0 <= (count := int(float(text))) <= MAX_TOKENS:
            return count
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"`{names[0]}` is not a count of tokens: {text!r}")
