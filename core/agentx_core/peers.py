"""Dials a peer where it last was or, failing that, where the local network says it is."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from agentx_core.addresses import Address
from agentx_core.discovery import locate

Channel = TypeVar("Channel")


class Peer(Generic[Channel]):
    def __init__(
        self, address: Address, fingerprint: str, dial: Callable[[str, str], Awaitable[Channel]]
    ) -> None:
        """`dial` takes an address and the fingerprint that must be proved there."""
        self.address = self._listed = address
        self._fingerprint, self._dial = fingerprint, dial
        self._has_failed = False

    async def connect(self) -> Channel:
        """Each call makes one attempt. After a failure, the next one looks around first."""
        if self._has_failed:
            places = [self._listed, *await locate(self._fingerprint, self._listed)]
            # In turn, so that a false sighting cannot hide the real address.
            places = list(dict.fromkeys(places))
            tried = places.index(self.address) if self.address in places else -1
            self.address = places[(tried + 1) % len(places)]
        self._has_failed = True
        channel = await self._dial(str(self.address), self._fingerprint)
        self._has_failed = False
        return channel
