"""Repeats a peer's advertisement with its own address, and answers there with another key.

    impostor.py FINGERPRINT ADDRESS

Prints `advertising`, then `dialled` for each handshake and `received` for anything sent after one.
"""

import asyncio
import socket
import ssl
import sys
from contextlib import suppress
from pathlib import Path

from zeroconf import IPVersion
from zeroconf.asyncio import AsyncZeroconf

from agentx_core.discovery import SERVICE
from agentx_keys.identity import Identity, new_key

LIFE_SECONDS = 120


async def answer(reader, writer):
    with suppress(OSError):
        if await reader.read(1):
            print("received", flush=True)
    writer.close()


def another_key():
    identity, pem = Identity.of(new_key()), Path("impostor.pem")
    pem.write_bytes(identity.key_pem + identity.certificate_pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    context.set_alpn_protocols(["h2"])
    context.sni_callback = lambda *_: print("dialled", flush=True)
    return context


async def pose(fingerprint, address):
    async with asyncio.timeout(LIFE_SECONDS), AsyncZeroconf(ip_version=IPVersion.V4Only) as mdns:
        copy = await mdns.async_get_service_info(SERVICE, f"{fingerprint[:32]}.{SERVICE}", 10_000)
        copy.addresses = [socket.inet_aton(address)]
        await asyncio.start_server(answer, address, copy.port, ssl=another_key())
        await mdns.async_register_service(copy, cooperating_responders=True)
        print("advertising", flush=True)
        # Again and again, so that it is heard before the real one.
        while True:
            await (await mdns.async_update_service(copy))


if __name__ == "__main__":
    asyncio.run(pose(*sys.argv[1:]))
