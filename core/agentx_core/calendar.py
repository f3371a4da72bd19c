"""Days, weeks and months in one time zone."""

import datetime as dt
from dataclasses import dataclass

MAX_RANGE_DAYS = 3660


def zone_named(name: str) -> dt.tzinfo | None:
    """An empty name gives None, which `datetime` reads as the system's own zone."""
    if not name:
        return None
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"{name!r} is not a time zone; use a name such as UTC or Europe/Paris"
        ) from None


def parse_range(text: str) -> int | None:
    """A number of days, or None for all of history."""
    if text == "all":
        return None
    days = text.removesuffix("d")
    if days.isdecimal() and len(days) < 5 and 1 <= int(days) <= MAX_RANGE_DAYS:
        return int(days)
    raise ValueError(f"The range must be 'all' or a number of days from 1 to {MAX_RANGE_DAYS}.")


@dataclass(frozen=True, slots=True)
class Calendar:
    zone: dt.tzinfo | None
    now: int

    @property
    def today(self) -> dt.date:
        return self.day_of(self.now)

    def day_of(self, at: int) -> dt.date:
        return dt.datetime.fromtimestamp(at // 1000, self.zone).date()

    def time_of(self, at: int) -> dt.datetime:
        return dt.datetime.fromtimestamp(at // 1000, dt.UTC).astimezone(self.zone)

    def start_of(self, day: dt.date) -> int:
        return int(dt.datetime.combine(day, dt.time(), self.zone).timestamp()) * 1000

    def start_of_last(self, days: int | None) -> int:
        """When the last `days` days began, counting today as one."""
        return 0 if days is None else self.start_of(self.today - dt.timedelta(days - 1))

    @property
    def utc_month_start(self) -> int:
        utc = Calendar(dt.UTC, self.now)
        return utc.start_of(utc.today.replace(day=1))
