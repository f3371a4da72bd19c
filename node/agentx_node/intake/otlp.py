"""Finds paid requests in OpenTelemetry data: Claude Code's request events, and GenAI spans."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from agentx_core.clock import DAY_MS
from agentx_core.store.doubles import TELEMETRY
from agentx_core.words import REPORTED
from agentx_node.collectors.counts import MAX_TOKENS
from agentx_node.index.reported import Request
from agentx_node.redaction import safe

# A span for a whole agent restates what the spans of its requests say.
_MODEL_CALLS = ("chat", "text_completion", "generate_content", "embeddings", "")

Attributes = dict[str, Any]


def requests_in(
    signal: str, body: bytes, is_json: bool, now: int
) -> tuple[list[Request], list[str]]:
    """The requests, and the fault in each record that was skipped."""
    data = (
        logs.ExportLogsServiceRequest() if signal == "logs" else traces.ExportTraceServiceRequest()
    )
    try:
        if is_json:
            json_format.Parse(body, data, ignore_unknown_fields=True)
        else:
            data.ParseFromString(body)
    except (DecodeError, json_format.ParseError, RecursionError, UnicodeError) as error:
        raise ValueError(f"This is not OTLP for {signal}: {str(error)[:300]}") from error
    requests, faults = [], []
    for resource, record in _records(data, signal):
        said = resource | _attributes(record.attributes)
        try:
            found = _in_log(record, said) if signal == "logs" else _in_span(record, said, is_json)
        except ValueError as error:
            faults.append(str(error))
            continue
        if found:
            is_dated = now - 3650 * DAY_MS < found.at < now + 2 * DAY_MS
            requests.append(found if is_dated else found._replace(at=now))
    return requests, faults


def answer_to(signal: str, faults: list[str], is_json: bool) -> bytes:
    answer: Any = (
        logs.ExportLogsServiceResponse()
        if signal == "logs"
        else traces.ExportTraceServiceResponse()
    )
    if faults:
        rejected = "rejected_log_records" if signal == "logs" else "rejected_spans"
        setattr(answer.partial_success, rejected, len(faults))
        answer.partial_success.error_message = faults[0]
    return json_format.MessageToJson(answer).encode() if is_json else answer.SerializeToString()


def _records(data: Any, signal: str) -> Iterator[tuple[Attributes, Any]]:
    """Each log record or span, with what its resource says."""
    is_logs = signal == "logs"
    for resource in data.resource_logs if is_logs else data.resource_spans:
        common = _attributes(resource.resource.attributes)
        for scope in resource.scope_logs if is_logs else resource.scope_spans:
            yield from ((common, each) for each in (scope.log_records if is_logs else scope.spans))


def _in_log(record: Any, said: Attributes) -> Request | None:
    names = (said.get("event.name"), record.event_name, record.body.string_value)
    if not {"api_request", "claude_code.api_request"} & {*names}:
        return None
    session = _text(said, "session.id") or f"{REPORTED}claude-code"
    at = (record.time_unix_nano or record.observed_time_unix_nano) // 1_000_000
    unnamed = f"{session}/{at}/{_text(said, 'event.sequence')}"
    write = _count(said, "cache_creation_tokens")
    return Request(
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


def _in_span(span: Any, said: Attributes, is_json: bool) -> Request | None:
    prompt = _count(said, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
    output = _count(said, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens")
    if _text(said, "gen_ai.operation.name") not in _MODEL_CALLS or not prompt + output:
        return None
    read, write = (
        _count(said, f"gen_ai.usage.{kind}.input_tokens", f"gen_ai.usage.{kind}_input_tokens")
        for kind in ("cache_read", "cache_creation")
    )
    # OTLP's JSON writes ids in hexadecimal, which protobuf has just read as base64.
    trace, id = (
        base64.b64encode(each).decode().lower() if is_json else each.hex()
        for each in (span.trace_id, span.span_id)
    )
    return Request(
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
    return next((safe(str(said[name]), 200) for name in names if said.get(name)), "")


def _count(said: Attributes, *names: str) -> int:
    """Some numbers arrive as strings."""
    text = _text(said, *names) or "0"
    try:
        if 0 <= (count := int(float(text))) <= MAX_TOKENS:
            return count
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"`{names[0]}` is not a count of tokens: {text!r}")
