"""The provider's own figures for an account's usage windows."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agentx_node.collectors.timeline import Quota

Seconds = Annotated[int, Meta(ge=0, le=4_000_000_000)]


class _Window(Struct):
    used_percent: Annotated[float, Meta(ge=0, le=1000)]
    window_minutes: Annotated[int, Meta(gt=0, le=1_000_000)]
    resets_at: Seconds | None = None
    resets_in_seconds: Seconds | None = None


def quotas_of(rate_limits: object, at: int) -> Iterator[Quota]:
    # Some models have a limit of their own, which must not stand in for the account's.
    if not isinstance(rate_limits, dict) or rate_limits.get("limit_id") not in (None, "codex"):
        return
    for name in ("primary", "secondary"):
        try:
            window = msgspec.convert(rate_limits.get(name), _Window)
        except msgspec.ValidationError:
            continue
        resets_at = (window.resets_at or 0) * 1000
        if window.resets_in_seconds:
            resets_at = at + window.resets_in_seconds * 1000
        yield Quota(window.window_minutes, window.used_percent, resets_at, at)
