"""The cost figures that scripts rely on, as JSON and CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agentx_core.figures import NANO, cost_usd
from agentx_core.store.spend import Spend

CSV_COLUMNS = ("requests", "input", "output", "cache_read", "cache_write", "cost_usd")


def cost_row(spend: Spend) -> dict[str, Any]:
    return {
        "input": spend.input,
        "output": spend.output,
        "cache_read": spend.cache_read,
        "cache_write": spend.cache_write,
        "cost_usd": cost_usd(spend),
        "requests": spend.requests,
        "unpriced_requests": spend.unpriced_requests,
    }


def cost_rows(spend: Mapping[str, Spend]) -> dict[str, Any]:
    return {name: cost_row(amount) for name, amount in spend.items()}


def cost_json(
    models: Mapping[str, Spend], days: Mapping[str, Spend], other_nanousd: int
) -> dict[str, Any]:
    total = sum(models.values(), Spend())
    return {
        "total": cost_row(total) | {"tool_calls": total.tool_calls},
        "models": cost_rows(models),
        "days": cost_rows(days),
        "other_requests": {"cost_usd": other_nanousd / NANO},
    }


def csv_cells(spend: Spend) -> list[Any]:
    row = cost_row(spend)
    return [row[column] for column in CSV_COLUMNS]


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in rows)
    return out.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run a project or branch named like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return f"{cell:.6f}" if isinstance(cell, float) else cell
