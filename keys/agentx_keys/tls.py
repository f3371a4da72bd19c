"""gRPC over mutual TLS, where a caller is its key and every method is denied unless allowed."""

import asyncio
import logging
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from typing import Any

import grpc

from agentx_keys.identity import TLS_NAME, Identity, fingerprint_of, issuer_pem

Admit = Callable[[str, str], str | None]
"""Given a method's name and the caller's fingerprint: why it is refused, or None to let it in."""

Context = grpc.aio.ServicerContext[Any, Any]

CONNECT_SECONDS = 6.0
TOO_SLOW = "It did not answer in time."
LOST = "The connection was lost."

_TRANSPORT_FAILURES = {
    grpc.StatusCode.DEADLINE_EXCEEDED: TOO_SLOW,
    grpc.StatusCode.UNAVAILABLE: LOST,
    grpc.StatusCode.CANCELLED: LOST,
    grpc.StatusCode.INTERNAL: LOST,
}
# With these, a frozen or cut-off peer is noticed in seconds rather than minutes.
_KEEPALIVE = (
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    # Its pings are answered behind the data, so on a slow link they would cut every large update.
    ("grpc.http2.bdp_probe", 0),
)


class LinkError(Exception):
    """Why a peer gave no answer, in words for a person."""


@asynccontextmanager
async def listening(
    address: str, identity: Identity, service: grpc.GenericRpcHandler, admit: Admit
) -> AsyncIterator[int]:
    """Serve until the block ends. Yields the port. Anyone can finish TLS, so `admit` decides."""
    logging.getLogger("grpc._cython.cygrpc").addFilter(_is_worth_logging)
    # Without the last, two servers would share a port in silence.
    options = (*_KEEPALIVE, ("grpc.max_concurrent_streams", 64), ("grpc.so_reuseport", 0))
    server = grpc.aio.server(handlers=[service], interceptors=[_Guard(admit)], options=options)
    credentials = grpc.ssl_server_credentials(
        [(identity.key_pem, identity.certificate_pem)], issuer_pem(), require_client_auth=True
    )
    try:
        port = server.add_secure_port(address, credentials)
    except RuntimeError as error:
        raise LinkError(
            f"Cannot listen on {address}: the port is taken, or the address is not this machine's."
        ) from error
    await server.start()
    try:
        yield port
    finally:
        await server.stop(grace=None)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """gRPC logs a traceback when a caller goes away in the middle of a reply."""
    return not record.exc_info or type(record.exc_info[1]).__name__ != "ExecuteBatchError"


async def dial(identity: Identity, address: str, fingerprint: str) -> grpc.aio.Channel:
    """A channel to the holder of one key. After a failure, dial again: certificates change."""
    certificate = await _certificate_at(address)
    if (found := fingerprint_of(certificate)) != fingerprint:
        raise LinkError(
            f"{address} has the fingerprint {found[:16]}…, not the expected {fingerprint[:16]}…. "
            "It is another machine, or its key was replaced."
        )
    credentials = grpc.ssl_channel_credentials(
        certificate, identity.key_pem, identity.certificate_pem
    )
    options = (
        *_KEEPALIVE,
        ("grpc.ssl_target_name_override", TLS_NAME),
        # gRPC would obey http_proxy even for 127.0.0.1.
        ("grpc.enable_http_proxy", 0),
        # Or a new channel would inherit an older one's back-off.
        ("grpc.use_local_subchannel_pool", 1),
    )
    return grpc.aio.secure_channel(f"dns:///{address}", credentials, options)


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failed call into a LinkError."""
    try:
        yield
    except grpc.aio.AioRpcError as error:
        reason = _TRANSPORT_FAILURES.get(error.code()) or error.details() or error.code().name
        raise LinkError(reason[:400]) from error


async def _certificate_at(address: str) -> bytes:
    """gRPC cannot pin a key. So the certificate is fetched, checked, and made the only root."""
    host, _, port = address.rpartition(":")
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            _, peer = await asyncio.open_connection(host.strip("[]"), int(port), ssl=_any_peer())
    except TimeoutError:
        raise LinkError(f"Nothing answers at {address}.") from None
    except ssl.SSLError as error:
        raise LinkError(f"{address} is not an AgentX mesh port.") from error
    except (OSError, ValueError, OverflowError) as error:
        code = getattr(error, "errno", None) or 0
        reason = os.strerror(code) if code > 0 else getattr(error, "strerror", None) or error
        raise LinkError(f"Cannot connect to {address}: {reason or 'it hung up'}.") from error
    der = peer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    peer.transport.abort()
    return ssl.DER_cert_to_PEM_cert(der).encode()


@cache
def _any_peer() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    return context


def caller_of(context: Context) -> str:
    (certificate,) = context.auth_context()["x509_pem_cert"]
    return fingerprint_of(certificate)


class _Guard(grpc.aio.ServerInterceptor):
    """An interceptor cannot see the connection, so it wraps each handler in the check."""

    def __init__(self, admit: Admit) -> None:
        self._admit = admit

    async def intercept_service(
        self, continuation: Callable[[Any], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        if handler is None:
            return None
        kind = "_".join(
            "stream" if streams else "unary"
            for streams in (handler.request_streaming, handler.response_streaming)
        )
        serve = getattr(handler, kind)

        async def check(context: Context) -> None:
            if reason := self._admit(details.method.rpartition("/")[2], caller_of(context)):
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, reason)

        async def answer(request: Any, context: Context) -> Any:
            await check(context)
            return await serve(request, context)

        async def stream(request: Any, context: Context) -> AsyncIterator[Any]:
            await check(context)
            async for reply in serve(request, context):
                yield reply

        return handler._replace(**{kind: stream if handler.response_streaming else answer})
