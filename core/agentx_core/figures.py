"""How money and counts are written, on pages and in the terminal alike."""

from typing import Protocol

NANO = 1_000_000_000


class Costed(Protocol):
    """Spend, a session or a run."""

    @property
    def requests(self) -> int: ...
    @property
    def unpriced_requests(self) -> int: ...
    @property
    def cost_nanousd(self) -> int: ...


def cost_usd(costed: Costed) -> float | None:
    """The cost of the priced requests. Unknown, not zero, when none of them has a price."""
    if costed.requests and costed.requests == costed.unpriced_requests:
        return None
    return costed.cost_nanousd / NANO


def dollars(usd: float | None) -> str:
    if usd is None:
        return "–"
    if 0 < usd < 0.005:
        return "<$0.01"
    return f"{'−' if usd <= -0.005 else ''}${abs(usd):,.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
