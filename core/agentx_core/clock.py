"""Time as AgentX keeps it: UTC milliseconds, from a clock that tests can replace."""

import time
from collections.abc import Callable

Clock = Callable[[], int]

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
YEAR_2000_MS = 946_684_800_000


def system_clock() -> int:
    return time.time_ns() // 1_000_000
