"""Runs the stages over every collector, and keeps track of what could not be read."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.prices.table import Prices, read_custom_prices
from agentx_core.settings import Settings
from agentx_core.store.database import Store, fact
from agentx_node.collectors import all_collectors
from agentx_node.collectors.base import Collector, Transcript, Unreadable
from agentx_node.index.spend import SpendStage, reprice
from agentx_node.index.stage import Progress, Stage, catch_up

Found = list[tuple[Collector, list[Transcript]]]

_NAMED_FILES = 3


class Indexer:
    def __init__(self, home: Home, settings: Settings, store: Store) -> None:
        self.home, self.store = home, store
        self.collectors = all_collectors(home, settings)
        self.unreadable: dict[str, str] = {}
        self.price_problems: list[str] = []

    def find(self, paths: Iterable[str] | None = None) -> Found:
        """Every transcript, or those at or below these paths."""
        if paths is None:
            self.unreadable.clear()
        found: Found = []
        for collector in self.collectors:
            transcripts = {}
            for under in [None] if paths is None else paths:
                for item in collector.find(under):
                    if isinstance(item, Unreadable):
                        self.unreadable[item.path] = item.reason
                    else:
                        transcripts[item.path] = item
                        self.unreadable.pop(item.path, None)
            found.append((collector, list(transcripts.values())))
        return found

    def spend(self, found: Found) -> Iterator[Progress]:
        return self._run(SpendStage(self.settle_prices()), found)

    def timeline(self, found: Found) -> Iterator[Progress]:
        from agentx_node.index.timeline import TimelineStage  # `agentx cost` never needs it.

        return self._run(TimelineStage(), found)

    def settle_prices(self) -> Prices:
        """Today's prices, with all of history repriced if they changed."""
        with self.store.reading() as db:
            stamp = fact(db, "prices")
        try:
            prices, self.price_problems = Prices(read_custom_prices(self.home.custom_prices)), []
        except AgentXError as error:
            prices = Prices.from_stamp(stamp) if stamp else Prices({})
            self.price_problems = [f"{error} The last good prices apply until you fix the file."]
        if prices.stamp != stamp:
            with self.store.writing() as db:
                reprice(db, prices)
        return prices

    def problems(self) -> list[str]:
        files = [
            f"Cannot read {printable(path)}: {reason}. It is left out until it can be read."
            for path, reason in sorted(self.unreadable.items())
        ]
        if (more := len(files) - _NAMED_FILES) > 1:
            files[_NAMED_FILES:] = [
                f"{more} more files cannot be read; `agentx doctor` lists them."
            ]
        return self.price_problems + files

    def _run(self, stage: Stage[Any], found: Found) -> Iterator[Progress]:
        for collector, transcripts in found:
            for event in catch_up(self.store, stage, collector, transcripts):
                if isinstance(event, Unreadable):
                    self.unreadable[event.path] = event.reason
                else:
                    yield event


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
