"""Finds hubs and listening nodes on the local network, by mDNS.

What is found here is only a place to try. Trust comes from the fingerprint that TLS proves.
"""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from agentx_core.addresses import Address
from agentx_core.tasks import in_background

if TYPE_CHECKING:
    from zeroconf import DNSRecord  # type: ignore[attr-defined]
    from zeroconf.asyncio import AsyncServiceInfo, AsyncZeroconf

log = logging.getLogger(__name__)

SERVICE = "_agentx._tcp.local."
# A peer that has only just answered holds its next answer back for over a second.
LOOKUP_SECONDS = 2.0
# Multicast gets lost. A question that is repeated within a second is ignored.
ASK_AGAIN_SECONDS = 1.1
MAX_ADDRESSES = 8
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


async def locate(fingerprint: str, found: Callable[[Address], None]) -> None:
    """Tells of each place where anyone says that a peer is now, as soon as it is heard."""

    def heard(sighting: Sighting) -> None:
        if sighting.fingerprint == fingerprint:
            for address in sighting.addresses:
                found(address)

    with suppress(OSError, RuntimeError):
        await _ask(_instance(fingerprint), LOOKUP_SECONDS, heard)


async def browse(seconds: float) -> list[Sighting]:
    found: list[Sighting] = []
    await _ask(SERVICE, seconds, found.append)
    return sorted({str(sighting): sighting for sighting in found}.values())


async def _ask(name: str, seconds: float, heard: Callable[[Sighting], None]) -> None:
    """zeroconf's own lookups keep one answer to a name, so a false one would hide the true one."""
    from zeroconf import (  # type: ignore[attr-defined]
        DNSOutgoing,
        DNSQuestion,
        RecordUpdate,
        RecordUpdateListener,
        Zeroconf,
    )
    from zeroconf.const import _CLASS_IN, _FLAGS_QR_QUERY, _TYPE_ANY, _TYPE_PTR

    class Listener(RecordUpdateListener):
        def async_update_records(
            self, zc: Zeroconf, now: float, records: list[RecordUpdate]
        ) -> None:
            for sighting in _sightings([r.new for r in records if not r.new.is_expired(now)]):
                heard(sighting)

    query = DNSOutgoing(_FLAGS_QR_QUERY)
    query.add_question(DNSQuestion(name, _TYPE_PTR if name == SERVICE else _TYPE_ANY, _CLASS_IN))
    async with _mdns() as mdns:
        await mdns.zeroconf.async_wait_for_start()
        mdns.zeroconf.async_add_listener(Listener(), None)
        while seconds > 0:
            mdns.zeroconf.async_send(query)
            await asyncio.sleep(min(seconds, ASK_AGAIN_SECONDS))
            seconds -= ASK_AGAIN_SECONDS


async def _moved(at: Address, addresses: list[Address]) -> None:
    while at.from_outside() == addresses:  # noqa: ASYNC110 (no portable event says so)
        await asyncio.sleep(CHECK_ADDRESSES_SECONDS)


def _mdns() -> "AsyncZeroconf":
    """Made anew each time, since it binds to the addresses that the machine has at that moment."""
    from zeroconf import IPVersion
    from zeroconf.asyncio import AsyncZeroconf

    # It would log a traceback whenever the network goes away.
    logging.getLogger("zeroconf").setLevel(logging.ERROR)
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


def _sightings(packet: "list[DNSRecord]") -> Iterator[Sighting]:
    """Each packet is read alone, so that no sender can add to or take from another's words."""
    from zeroconf import DNSAddress, DNSService, DNSText  # type: ignore[attr-defined]
    from zeroconf.asyncio import AsyncServiceInfo

    texts = {record.key: record.text for record in packet if isinstance(record, DNSText)}
    hosts = [r for r in packet if isinstance(r, DNSAddress) and len(r.address) == 4]
    for service in packet:
        if isinstance(service, DNSService) and service.key.endswith(f".{SERVICE}"):
            # Only to decode the text. The sender's own name for it may not be a valid one.
            info = AsyncServiceInfo(SERVICE, SERVICE, properties=texts.get(service.key, b""))
            role, name, fingerprint = (
                info.decoded_properties.get(key) or "" for key in ("role", "name", "fingerprint")
            )
            addresses = sorted(
                Address(socket.inet_ntoa(host.address), service.port)
                for host in hosts
                if host.key == service.server_key
            )
            if fingerprint and addresses:
                yield Sighting(role, name, fingerprint, addresses[:MAX_ADDRESSES])
