"""gRPC over mutual TLS, where a caller is its key and every method is denied unless allowed."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc

from agentx_keys.identity import TLS_NAME, Identity, fingerprint_of

Admit = Callable[[str, str], str | None]
"""Given a method's name and the caller's fingerprint: why it is refused, or None to let it in."""

Context = grpc.aio.ServicerContext[Any, Any]

# With these, a frozen or cut-off peer is noticed in seconds rather than minutes.
_KEEPALIVE = (
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
)


def listen(
    address: str, identity: Identity, trusted_pem: bytes, admit: Admit
) -> tuple[grpc.aio.Server, int]:
    """A server that is yet to be started, and its port."""
    # Otherwise two servers would share a port in silence.
    options = (*_KEEPALIVE, ("grpc.so_reuseport", 0))
    server = grpc.aio.server(interceptors=[_Guard(admit)], options=options)
    credentials = grpc.ssl_server_credentials(
        [(identity.key_pem, identity.certificate_pem)], trusted_pem, require_client_auth=True
    )
    return server, server.add_secure_port(address, credentials)


def dial(address: str, identity: Identity, trusted_pem: bytes) -> grpc.aio.Channel:
    credentials = grpc.ssl_channel_credentials(
        trusted_pem, identity.key_pem, identity.certificate_pem
    )
    options = (
        *_KEEPALIVE,
        ("grpc.ssl_target_name_override", TLS_NAME),
        # gRPC would obey http_proxy even for 127.0.0.1.
        ("grpc.enable_http_proxy", 0),
        ("grpc.initial_reconnect_backoff_ms", 500),
        ("grpc.max_reconnect_backoff_ms", 3000),
    )
    return grpc.aio.secure_channel(address, credentials, options)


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
