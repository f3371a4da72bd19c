"""Paid requests that an agent reported, rather than left in a transcript."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from agentx_core.prices.table import Prices
from agentx_core.store.database import Db, fact
from agentx_node.collectors.base import Spending, UsageRow
from agentx_node.index.spend import SpendStage


class Request(NamedTuple):
    id: str
    session: str
    agent: str
    project: str
    # These are the arguments of `Prices.cost`.
    model: str
    at: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int = 0
    web_searches: int = 0
    fast: int = 0
    us_only: int = 0


def save_requests(db: Db, requests: Iterable[Request]) -> None:
    prices = prices_stamped(fact(db, "prices"))
    by_agent: dict[str, dict[int, Spending]] = {}
    for number, request in enumerate(requests):
        priced = request[4:]
        row: UsageRow = (request.id, request.session, "", "", 0, *priced, *prices.cost(*priced))
        # A report knows less about a session than its own transcript, as a subagent's does.
        spending = Spending([row], request.session, request.project, is_subagent=True)
        by_agent.setdefault(request.agent, {})[number] = spending
    for agent, batches in by_agent.items():
        SpendStage(prices).save(db, agent, batches)


@lru_cache(maxsize=1)
def prices_stamped(stamp: str | None) -> Prices:
    """Those that the store's history is priced at."""
    return Prices.from_stamp(stamp) if stamp else Prices({})
