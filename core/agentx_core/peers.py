"""Dials a peer where it last was or, failing that, where the local network says it is."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from agentx_core.addresses import Address
from agentx_core.discovery import locate
from agentx_core.tasks import Tasks

Channel = TypeVar("Channel")

# Anyone can name places, so there is a bound on how many one attempt dials.
MAX_PLACES = 64


class Peer(Generic[Channel]):
    def __init__(
        self, address: Address, fingerprint: str, dial: Callable[[str, str], Awaitable[Channel]]
    ) -> None:
        """`dial` takes an address and the fingerprint that must be proved there."""
        self.address = self._listed = address
        """Where it is listed, until it has proved itself elsewhere."""
        self._fingerprint, self._dial = fingerprint, dial
        self._has_failed = False

    async def connect(self) -> Channel:
        """Each call makes one attempt. After a failure, the next one looks around as well."""
        # Loopback never moves, so it is never asked after.
        looks_around, self._has_failed = self._has_failed and not self._listed.is_loopback, True
        self.address, channel = await self._first_to_prove_itself(looks_around)
        self._has_failed = False
        return channel

    async def _first_to_prove_itself(self, looks_around: bool) -> tuple[Address, Channel]:
        """All places at once, so that a false or dead one cannot hold up the real one."""
        dials: dict[Address, asyncio.Future[Channel]] = {}
        sighted: set[Address] = set()
        news = asyncio.Event()

        def try_at(place: Address) -> None:
            if (dial := dials.get(place)) is None or (dial.done() and dial.exception()):
                dials[place] = asyncio.ensure_future(self._dial(str(place), self._fingerprint))
                dials[place].add_done_callback(lambda _: news.set())

        def heard_of(place: Address) -> None:
            # Even a place that has just refused, since a peer announces itself as it starts.
            if place not in sighted and len(sighted) < MAX_PLACES:
                sighted.add(place)
                try_at(place)

        try_at(self.address)
        try_at(self._listed)
        try:
            async with Tasks() as looking:
                if looks_around:
                    search = looking.start(locate(self._fingerprint, heard_of))
                    search.add_done_callback(lambda _: news.set())
                while len(looking) or not all(dial.done() for dial in dials.values()):
                    await news.wait()
                    news.clear()
                    for place, dial in dials.items():
                        if dial.done() and not dial.exception():
                            return place, dial.result()
            # The failure worth telling is at the peer's own address, not at a stranger's.
            return self.address, dials[self.address].result()
        finally:
            for dial in dials.values():
                dial.cancel()
            await asyncio.gather(*dials.values(), return_exceptions=True)
