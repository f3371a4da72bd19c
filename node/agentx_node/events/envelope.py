"""An event as it is sent, and the checks that it must pass."""

import datetime as dt
import json
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from agentx_core.clock import DAY_MS, YEAR_2000_MS
from agentx_node.collectors.counts import Tokens
from agentx_node.collectors.tail import whole_characters
from agentx_node.redaction import safe, safe_tree

MAX_EVENT_BYTES = 128 * 1024
MAX_DEPTH = 16
MAX_MESSAGE_CHARS = 100_000

EventType = Literal[
    "agent.registered",
    "agent.heartbeat",
    "agent.capability_verified",
    "agent.started",
    "agent.progress",
    "agent.completed",
    "agent.error",
    "agent.status_changed",
    "memory.created",
    "memory.updated",
    "memory.deleted",
    "project.updated",
    "project.created",
    "skill.updated",
    "routine.started",
    "routine.completed",
    "routine.error",
    "application.connected",
    "application.disconnected",
    "task.queued",
    "task.claimed",
    "task.started",
    "task.progress",
    "task.completed",
    "task.error",
    "task.cancelled",
    "approval.requested",
    "approval.resolved",
    "system.health",
]
RUN_EVENTS = frozenset(
    {f"agent.{verb}" for verb in ("started", "progress", "completed", "error")}
    | {f"routine.{verb}" for verb in ("started", "completed", "error")}
)

Id = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Name = Annotated[str, Meta(max_length=500)]


class Invalid(ValueError):
    """Its message names the field."""


class Named(Struct, omit_defaults=True):
    type: Id
    id: Id
    name: Name | None = None


class Envelope(Struct, rename="camel", omit_defaults=True):
    """One event. Unknown fields are ignored."""

    event_id: Annotated[Id, Meta(description="Unique. An event that is sent again is ignored.")]
    event_type: EventType
    occurred_at: Annotated[dt.datetime, Meta(tz=True)]
    actor: Named
    entity: Named | None = None
    project_id: Name | None = None
    status: Name | None = None
    title: Name | None = None
    message: str | None = None
    correlation_id: Annotated[Id | None, Meta(description="Names the run.")] = None
    patch: Annotated[dict[str, Any] | None, Meta(description="Needs entity and version.")] = None
    version: Annotated[int, Meta(ge=0, le=2**53)] | None = None
    metadata: dict[str, Any] | None = None

    @property
    def at(self) -> int:
        return round(self.occurred_at.timestamp() * 1000)

    @property
    def verb(self) -> str:
        return self.event_type.partition(".")[2]


class Usage(Struct, rename="camel"):
    """`metadata.usage`: one model request. `input` excludes cached tokens."""

    model: Name = "unknown"
    input: Tokens = 0
    output: Tokens = 0
    cache_read: Tokens = 0
    cache_write: Tokens = 0


# Agents pass on what their SDK gave them.
_USAGE_FIELDS = {
    "model": "model",
    "input": "input",
    "prompt": "input",
    "output": "output",
    "completion": "output",
    "cacheread": "cacheRead",
    "cachereadinput": "cacheRead",
    "cachewrite": "cacheWrite",
    "cachecreationinput": "cacheWrite",
}
_decode = msgspec.json.Decoder(Envelope).decode


def parse(given: object, now: int) -> Envelope:
    """A checked envelope, with its secrets redacted."""
    try:
        data = whole_characters(
            json.dumps(given, ensure_ascii=False, separators=(",", ":"))
        ).encode()
        if len(data) > MAX_EVENT_BYTES:
            raise Invalid(f"The event is larger than the limit of {MAX_EVENT_BYTES // 1024} KiB.")
        event = _decode(data)
        _redact(event)
    except RecursionError:
        raise Invalid(f"`patch` and `metadata` may be nested at most {MAX_DEPTH} deep.") from None
    except msgspec.MsgspecError as error:
        raise Invalid(f"{error}.") from error
    _check(event, now)
    return event


def _redact(event: Envelope) -> None:
    for name in ("project_id", "status", "title", "message", "patch", "metadata"):
        setattr(event, name, safe_tree(getattr(event, name), MAX_MESSAGE_CHARS, MAX_DEPTH))
    for named in filter(None, (event.actor, event.entity)):
        named.id, named.name = safe_id(named.id), named.name and safe(named.name, MAX_MESSAGE_CHARS)


def safe_id(id: str) -> str:
    """An address can serve as an id, and hold a password."""
    return safe(id, MAX_MESSAGE_CHARS)


def usage_of(event: Envelope) -> Usage | None:
    metadata = event.metadata or {}
    if (given := metadata.get("usage")) is None:
        return None
    if not isinstance(given, dict):
        raise Invalid("`metadata.usage` must be an object.")
    named = {key.lower().replace("_", "").removesuffix("tokens"): v for key, v in given.items()}
    fields = {_USAGE_FIELDS[k]: v for k, v in named.items() if k in _USAGE_FIELDS and v is not None}
    if not fields.keys() - {"model"}:
        raise Invalid("`metadata.usage` needs a count of tokens, such as `input` or `output`.")
    # OpenAI's prompt includes its cached part.
    match named.get("prompttokensdetails") or named.get("inputtokensdetails"), fields.get("input"):
        case {"cached_tokens": int(cached)}, int(prompt):
            fields |= {"input": prompt - cached, "cacheRead": cached}
    try:
        return msgspec.convert({"model": metadata.get("model", "unknown")} | fields, Usage)
    except msgspec.ValidationError as error:
        raise Invalid(f"In `metadata.usage`: {error}.") from error


def schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(
        Envelope
    )


def _check(event: Envelope, now: int) -> None:
    if not YEAR_2000_MS <= event.at <= now + 2 * DAY_MS:
        raise Invalid("`occurredAt` is before the year 2000, or more than two days ahead.")
    if event.event_type in RUN_EVENTS and not event.correlation_id:
        raise Invalid(f"{event.event_type} needs a `correlationId`, which names its run.")
    if event.event_type.startswith("task.") and not (event.entity or event.correlation_id):
        raise Invalid(f"{event.event_type} needs an `entity` that names its task.")
    if event.patch and (event.entity is None or event.version is None):
        raise Invalid(f"A `patch` needs {'a `version`' if event.entity else 'an `entity`'}.")
    usage_of(event)
