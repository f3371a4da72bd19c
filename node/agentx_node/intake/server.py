"""Takes events and OTLP from programs on this machine, each with a token."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import parse_json
from agentx_core.tasks import in_background
from agentx_keys.secret_files import write_private
from agentx_node.events import entities, envelope, threads
from agentx_node.events.log import Result, Sender, append
from agentx_node.index.reported import save_requests
from agentx_node.node import Node
from agentx_proto.protocol import MAX_INTAKE_BYTES

log = logging.getLogger(__name__)

MAX_BATCH = 1000
SILENCE_CHECK_SECONDS = 60

Identify = Callable[[str], Sender | None]
"""What a token may do, or None for one that is not known."""

_SENDER = web.RequestKey("sender", Sender)


@asynccontextmanager
async def taking_in(node: Node, identify: Identify) -> AsyncIterator[int]:
    """Yields the port."""
    intake = _Intake(node, identify)
    app = web.Application(middlewares=[intake.guard], client_max_size=MAX_INTAKE_BYTES)
    app.router.add_post("/api/events", intake.events)
    app.router.add_get("/api/events/schema", intake.schema)
    app.router.add_get("/api/entities/{type}/{id}", intake.entity)
    app.router.add_post("/v1/{signal:logs|traces|metrics}", intake.otlp)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener := _listener(node.home)).start()
        async with in_background(_end_silent_runs(node)):
            yield listener.getsockname()[1]
    finally:
        await runner.cleanup()


class _Intake:
    def __init__(self, node: Node, identify: Identify) -> None:
        self._node, self._identify = node, identify

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        sender = self._identify(token.strip()) if scheme.lower() == "bearer" else None
        if sender is None:
            return _json(401, {"error": "Send `Authorization: Bearer` and a token for agents."})
        if not sender.may_send:
            return _json(403, {"error": "This needs a token with the scope agent:ID."})
        request[_SENDER] = sender
        try:
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            return _json(413, {"error": f"The body is over {MAX_INTAKE_BYTES // 2**20} MiB."})
        except ValueError as error:
            return _json(400, {"error": str(error)})
        except AgentXError as error:
            log.warning("%s", error)
            return _json(503, {"error": "The node cannot write to its store. Send it again later."})

    async def events(self, request: web.Request) -> web.Response:
        body, node = await request.read(), self._node
        try:
            checked, is_batch = await asyncio.to_thread(_checked, body, now := node.clock())
        except AgentXError as error:
            return _json(400, {"error": str(error)})
        valid = [event for event in checked if not isinstance(event, Result)]
        appending = partial(append, events=valid, sender=request[_SENDER], now=now)
        taken = iter(await node.store.write(appending))
        node.changes.announce()
        results = [each if isinstance(each, Result) else next(taken) for each in checked]
        if not is_batch:
            return _json(results[0].status, results[0])
        return _json(207 if any(result.error for result in results) else 202, {"results": results})

    async def entity(self, request: web.Request) -> web.Response:
        key = (request.match_info["type"], envelope.safe_id(request.match_info["id"]))
        for found in await self._node.store.read(
            lambda db: entities.read(db, "(type, id) = (?, ?)", key)
        ):
            fields = msgspec.Raw(found.fields_json)
            return _json(200, {"name": found.name, "version": found.version, "fields": fields})
        return _json(404, {"error": "No event has named this entity."})

    async def schema(self, _: web.Request) -> web.Response:
        return _json(200, envelope.schema())

    async def otlp(self, request: web.Request) -> web.Response:
        from agentx_node.intake.otlp import answer_to, requests_in

        signal, is_json = request.match_info["signal"], "json" in request.content_type
        faults: list[str] = []
        # Metrics only restate what the request events say.
        if signal != "metrics":
            body, only, now = await request.read(), request[_SENDER].agent, self._node.clock()
            found, faults = await asyncio.to_thread(requests_in, signal, body, is_json, now)
            if others := [each.agent for each in found if only not in (None, each.agent)]:
                return _json(
                    403, {"error": f"This token is for the agent {only}, not {others[0]}."}
                )
            await self._node.store.write(partial(save_requests, requests=found))
            self._node.changes.announce()
        kind = "application/json" if is_json else "application/x-protobuf"
        return web.Response(body=answer_to(signal, faults, is_json), content_type=kind)


def _checked(body: bytes, now: int) -> tuple[list[envelope.Envelope | Result], bool]:
    """Each event or its refusal, and whether they came as a batch."""

    def check(given: object) -> envelope.Envelope | Result:
        try:
            return envelope.parse(given, now)
        except envelope.Invalid as error:
            return Result(400, error=str(error))

    match parse_json(body, "The body", object):
        case list(batch) | {"events": list(batch)}:
            if len(batch) > MAX_BATCH:
                raise AgentXError(f"A batch may have at most {MAX_BATCH:,} events.")
            return [check(given) for given in batch], True
        case single:
            return [check(single)], False


def _json(status: int, answer: object) -> web.Response:
    return web.Response(
        status=status, body=msgspec.json.encode(answer), content_type="application/json"
    )


def _listener(home: Home) -> socket.socket:
    """The port is picked once, since clients' settings name it."""
    with suppress(FileNotFoundError, ValueError):
        port = int(home.intake_port.read_text())
        try:
            return socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError):
            log.warning("The intake port %s is taken, so it moves. Update what sends to it.", port)
    listener = socket.create_server(("127.0.0.1", 0))
    with suppress(OSError):
        write_private(home.intake_port, b"%d" % listener.getsockname()[1])
    return listener


async def _end_silent_runs(node: Node) -> None:
    while True:
        with suppress(AgentXError):
            await node.store.write(partial(threads.end_silent, now=node.clock()))
        await asyncio.sleep(SILENCE_CHECK_SECONDS)
