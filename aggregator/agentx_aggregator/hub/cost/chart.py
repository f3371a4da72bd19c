"""Where the Cost page's bars and lines go, in percent of their boxes."""

import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

SHADES = 5


@dataclass(frozen=True, slots=True)
class Bar:
    day: dt.date
    name: str
    usd: float
    shade: int
    """From 0 for the biggest spender; `SHADES` stands for all the others."""
    left: float
    top: float
    height: float


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    bar_width: float
    top_usd: float
    legend: list[str]
    labelled_days: list[dt.date]
    line: str


def chart_of(
    total_usd: Mapping[dt.date, float],
    usd: Mapping[dt.date, Mapping[str, float]],
    ranked: Sequence[str],
) -> Chart:
    """Stack each day's spend by name. The first names in `ranked` get a shade of their own."""
    days, totals = list(total_usd), list(total_usd.values())
    top, pitch = _round_up(max(totals)), 100 / len(days)
    legend = [*ranked[:SHADES], *(["Others"] if len(ranked) > SHADES else [])]
    bars = []
    for index, (day, total) in enumerate(zip(days, totals, strict=True)):
        named = [usd.get(day, {}).get(name, 0) for name in ranked[:SHADES]]
        stacked, left = 0.0, round((index + 0.14) * pitch, 3)
        for shade, (name, amount) in enumerate(
            zip(legend, [*named, total - sum(named)], strict=False)
        ):
            if (height := amount * 100 / top) > 0.001:
                stacked += height
                place = (left, round(100 - stacked, 2), round(height, 2))
                bars.append(Bar(day, name, amount, shade, *place))
    labelled = list(dict.fromkeys([days[0], days[len(days) // 2], days[-1]]))
    return Chart(bars, round(pitch * 0.72, 3), top, legend, labelled, line_of(totals, top))


def line_of(amounts: Sequence[float], top: float) -> str:
    """The `points` of an SVG polyline."""
    pitch = 100 / max(len(amounts) - 1, 1)
    return " ".join(
        f"{index * pitch:.2f},{100 - amount * 100 / (top or 1):.2f}"
        for index, amount in enumerate(amounts)
    )


def _round_up(usd: float) -> float:
    """To a figure whose half is round too."""
    usd = max(usd, 0.02)
    size = 10.0 ** math.floor(math.log10(usd))
    return next(size * step for step in (1, 2, 3, 4, 5, 6, 8, 10) if size * step >= usd * 0.9999)
