"""How large an update a link can carry, so that a slow one still answers before its deadline."""

from agentx_proto.protocol import MAX_UPDATE_BYTES

MIN_UPDATE_BYTES = 16_000
QUICK_MS, SLOW_MS = 1000, 2000


class Pace:
    def __init__(self, latency_ms: int) -> None:
        """`latency_ms` is what an answer with no records took. A far link need not be narrow."""
        self._latency_ms, self.max_bytes = latency_ms, MIN_UPDATE_BYTES

    def note(self, size: int, round_trip_ms: int) -> None:
        """Only an answer that used its allowance shows that the link could take more."""
        self._latency_ms = min(self._latency_ms, round_trip_ms)
        carrying_ms = round_trip_ms - self._latency_ms
        if carrying_ms > SLOW_MS:
            self.max_bytes = max(self.max_bytes // 2, MIN_UPDATE_BYTES)
        elif carrying_ms < QUICK_MS and size > self.max_bytes // 2:
            self.max_bytes = min(self.max_bytes * 2, MAX_UPDATE_BYTES)
