import asyncio
import random
from contextlib import suppress


class Changes:
    """Lets any number of tasks wait for "something changed" without missing a change."""

    def __init__(self) -> None:
        # A version that a browser kept from before a restart must not match by chance.
        self.version = random.getrandbits(40)
        self._next = asyncio.Event()

    def announce(self) -> None:
        self.version += 1
        self._next.set()
        self._next = asyncio.Event()

    async def after(self, version: int, patience_seconds: float) -> None:
        """Return once there is a change past `version`, or when patience runs out."""
        if self.version == version:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience_seconds):
                    await self._next.wait()
