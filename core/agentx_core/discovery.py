"""Finds hubs and listening nodes on the local network, by mDNS.

What is found here is only a place to try. Trust comes from the fingerprint that TLS proves.
"""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, NamedTuple

from agentx_core.addresses import Address
from agentx_core.tasks import in_background

if TYPE_CHECKING:
    from zeroconf.asyncio import AsyncServiceInfo, AsyncZeroconf

log = logging.getLogger(__name__)

SERVICE = "_agentx._tcp.local."
LOOKUP_MS = 1500
CHECK_ADDRESSES_SECONDS = 3.0


class Sighting(NamedTuple):
    role: str
    name: str
    fingerprint: str
    addresses: list[Address]


@asynccontextmanager
async def advertising(role: str, name: str, fingerprint: str, at: Address) -> AsyncIterator[None]:
    async def keep_advertising() -> None:
        while not at.is_loopback:
            addresses = at.from_outside()
            try:
                async with _mdns() as mdns:
                    sighting = Sighting(role, name, fingerprint, addresses)
                    await mdns.async_register_service(_info(sighting), cooperating_responders=True)
                    await _moved(at, addresses)
            except (OSError, RuntimeError, ValueError) as error:
                log.info("Cannot advertise on %s: %s", at, error)
                await _moved(at, addresses)

    async with in_background(keep_advertising()):
        yield


async def locate(fingerprint: str, last: Address) -> list[Address]:
    """Where a peer says it is now. Loopback never moves, so it is never asked after."""
    if last.is_loopback:
        return []
    try:
        async with _mdns() as mdns:
            found = await _resolve(mdns, _instance(fingerprint))
    except (OSError, RuntimeError):
        return []
    return found.addresses[:4] if found else []


async def browse(seconds: float) -> list[Sighting]:
    from zeroconf.asyncio import AsyncServiceBrowser

    names: set[str] = set()
    async with _mdns() as mdns:
        async with AsyncServiceBrowser(mdns.zeroconf, SERVICE, [lambda name, **_: names.add(name)]):
            await asyncio.sleep(seconds)
        found = await asyncio.gather(*(_resolve(mdns, name) for name in names))
    return sorted(sighting for sighting in found if sighting)


async def _moved(at: Address, addresses: list[Address]) -> None:
    while at.from_outside() == addresses:  # noqa: ASYNC110 (no portable event says so)
        await asyncio.sleep(CHECK_ADDRESSES_SECONDS)


def _mdns() -> "AsyncZeroconf":
    """Made anew each time, since it binds to the addresses that the machine has at that moment."""
    from zeroconf import IPVersion
    from zeroconf.asyncio import AsyncZeroconf

    return AsyncZeroconf(ip_version=IPVersion.V4Only)


def _instance(fingerprint: str) -> str:
    return f"{fingerprint[:32]}.{SERVICE}"


def _info(sighting: Sighting) -> "AsyncServiceInfo":
    from zeroconf.asyncio import AsyncServiceInfo

    role, name, fingerprint, addresses = sighting
    if not addresses:
        raise OSError("this machine is on no network")
    return AsyncServiceInfo(
        SERVICE,
        _instance(fingerprint),
        port=addresses[0].port,
        addresses=[socket.inet_aton(address.host) for address in addresses],
        server=f"agentx-{fingerprint[:16]}.local.",
        properties={"role": role, "name": name[:60], "fingerprint": fingerprint},
    )


async def _resolve(mdns: "AsyncZeroconf", instance: str) -> Sighting | None:
    info = await mdns.async_get_service_info(SERVICE, instance, LOOKUP_MS)
    if info is None or not info.port:
        return None
    said = (info.decoded_properties.get(key) or "" for key in ("role", "name", "fingerprint"))
    role, name, fingerprint = said
    addresses = [Address(host, info.port) for host in info.parsed_addresses()]
    return Sighting(role, name, fingerprint, addresses)
