"""Remembers sums over past days, so that a page adds up only the latest ones."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from agentx_core.clock import DAY_MS, HOUR_MS
from agentx_core.store.database import Db, fact
from agentx_core.store.spend import Sums

S = TypeVar("S", bound=Sums)
Key = tuple[str, ...]

MAX_REMEMBERED = 200


def settled_before(now: int) -> int:
    """Far enough back that work in progress seldom changes anything earlier."""
    return (now - 6 * HOUR_MS) // DAY_MS * DAY_MS


def forget_history(db: Db) -> None:
    """A write that touches anything from before `settled_before` must call this."""
    db.execute("UPDATE facts SET value = value + 1 WHERE name = 'history'")


class History:
    def __init__(self) -> None:
        self._sums: OrderedDict[tuple[int, Hashable], Any] = OrderedDict()
        self._lock = threading.Lock()

    def sums(
        self,
        db: Db,
        question: Hashable,
        ask: Callable[[int, int], dict[Key, S]],
        period: tuple[int, int],
        now: int,
    ) -> dict[Key, S]:
        """What `ask(*period)` would give. Equal questions must get equal answers from it."""
        since, until = period
        cut = min(max(settled_before(now), since), until)
        key = (fact(db, "history"), (question, since, cut))
        with self._lock:
            settled = self._sums.pop(key, None)
        if settled is None:
            settled = ask(since, cut)
        with self._lock:
            self._sums[key] = settled
            while len(self._sums) > MAX_REMEMBERED or next(iter(self._sums))[0] < key[0]:
                self._sums.popitem(last=False)
        recent = ask(cut, until) if cut < until else {}
        return {**settled, **{k: settled[k] + v if k in settled else v for k, v in recent.items()}}
