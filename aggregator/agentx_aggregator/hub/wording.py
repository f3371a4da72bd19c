"""How pages write times, lengths of time and large numbers."""

import zlib

from agentx_core.calendar import Calendar
from agentx_core.clock import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS

_AVATAR_HUES = 6


def ago(calendar: Calendar, at: int) -> str:
    passed = calendar.now - at
    if passed >= 30 * DAY_MS:
        day = calendar.day_of(at)
        return f"{day.day} {day:%b}" + ("" if day.year == calendar.today.year else f" {day.year}")
    units = ((DAY_MS, "d"), (HOUR_MS, "h"), (MINUTE_MS, "m"))
    return next((f"{passed // size}{unit}" for size, unit in units if passed >= size), "now")


def exact_time(calendar: Calendar, at: int) -> str:
    text = calendar.time_of(at).isoformat(" ", "minutes")
    return f"{text[:16]} UTC{text[16:]}".removesuffix("+00:00")


def duration(ms: int) -> str:
    """As `js/timers.js` writes it."""
    seconds = max(0, ms) // SECOND_MS
    if seconds < 60:
        return f"{seconds}s"
    if seconds < 3600:
        return f"{seconds // 60}m {seconds % 60:02}s"
    return f"{seconds // 3600:,}h {seconds // 60 % 60:02}m"


def compact(number: float) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.9995:
            return f"{float(f'{number / size:.3g}'):g}{unit}"
    return f"{number:g}"


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:200]


def initials(name: str) -> str:
    return "".join(word[0] for word in name.replace("-", " ").split()[:2]).upper()


def hue(name: str) -> int:
    return zlib.crc32(name.encode()) % _AVATAR_HUES
