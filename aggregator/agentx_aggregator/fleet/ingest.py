"""The port that machines dial: to join, and to report."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from urllib.parse import unquote

import grpc

from agentx_aggregator.fleet.fleet import Fleet
from agentx_aggregator.fleet.machine import State
from agentx_aggregator.fleet.roster import UNLISTED, Roster
from agentx_aggregator.fleet.tunnel import Cloned, TunnelLink
from agentx_aggregator.team.invites import InviteRefused, redeem
from agentx_aggregator.team.keys_file import KeysFile
from agentx_core.addresses import Address
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_keys.identity import Identity
from agentx_keys.tls import Context, LinkError, caller_of, listening
from agentx_proto.protocol import PROTOCOL_HEADER, protocol_refusal
from agentx_proto.v1 import mesh_pb2 as pb

log = logging.getLogger(__name__)

# Who may call what. A method that is missing here is refused.
OPEN_TO_ANY_KEY = frozenset({"Join"})
OPEN_TO_LISTED_KEYS = frozenset({"Report"})
# Anyone can try to join, so tries are served one at a time and few may wait.
MAX_WAITING_JOINS = 50

_REFUSED = grpc.StatusCode.PERMISSION_DENIED


class Ingest:
    def __init__(self, home: Home, keys: KeysFile, fleet: Fleet, roster: Roster) -> None:
        self._home, self._keys, self._fleet, self._roster = home, keys, fleet, roster
        self._joining, self._joins = asyncio.Lock(), 0

    def listening(self, address: Address, identity: Identity) -> AbstractAsyncContextManager[int]:
        handlers = {
            "Join": grpc.unary_unary_rpc_method_handler(
                self._join, pb.JoinRequest.FromString, pb.Joined.SerializeToString
            ),
            "Report": grpc.stream_stream_rpc_method_handler(
                self._report, pb.Answer.FromString, pb.Call.SerializeToString
            ),
        }
        name = pb.DESCRIPTOR.services_by_name["Hub"].full_name
        service = grpc.method_handlers_generic_handler(name, handlers)  # type: ignore[arg-type]
        return listening(str(address), identity, service, self._admit)

    def _admit(self, method: str, caller: str) -> str | None:
        if method in OPEN_TO_ANY_KEY:
            return None
        if caller not in self._roster.by_fingerprint:
            return UNLISTED
        return None if method in OPEN_TO_LISTED_KEYS else f"Machines may not call {method}."

    async def _join(self, request: pb.JoinRequest, context: Context) -> pb.Joined:
        if refusal := protocol_refusal(request.protocol):
            await context.abort(_REFUSED, refusal)
        if self._joins >= MAX_WAITING_JOINS:
            await context.abort(_REFUSED, "Too many machines are joining at once. Try again.")
        self._joins += 1
        try:
            async with self._joining:
                address = _dial_address(request.listen_address, context)
                proof = (request.invite_secret, caller_of(context), address, self._fleet.clock())
                name = await asyncio.to_thread(redeem, self._home, self._keys, *proof)
        except (InviteRefused, ValueError) as error:
            await context.abort(_REFUSED, str(error))
        except (AgentXError, OSError) as error:
            log.warning("A machine could not join. %s", error)
            await context.abort(_REFUSED, "The hub cannot update its keys file; its log says why.")
        finally:
            self._joins -= 1
        await self._roster.apply()
        return pb.Joined(name=name)

    async def _report(
        self, answers: AsyncIterator[pb.Answer], context: Context
    ) -> AsyncIterator[pb.Call]:
        machine = self._roster.by_fingerprint[caller_of(context)]
        said = str(dict(context.invocation_metadata() or ()).get(PROTOCOL_HEADER, ""))
        if refusal := protocol_refusal(int(said) if said.isdecimal() and len(said) < 9 else 0):
            if machine.state is not State.UP:
                self._fleet.set_state(machine, State.UNREACHABLE, refusal)
            await context.abort(_REFUSED, refusal)
        if not isinstance(machine.link, TunnelLink):
            await context.abort(_REFUSED, "The hub's keys file says that it dials this machine.")
        try:
            async for call in machine.link.serve(answers, _host(context)):
                yield call
        except LinkError as error:
            if isinstance(error, Cloned):
                if not machine.cloned_at:
                    log.warning("%s's key is also in use at %s.", machine.name, _host(context))
                machine.cloned_at = self._fleet.clock()
                self._fleet.changes.announce()
            await context.abort(_REFUSED, str(error))


def _host(context: Context) -> str:
    """gRPC writes a peer as ipv4:HOST:PORT or ipv6:[HOST]:PORT."""
    return unquote(context.peer()).partition(":")[2].rpartition(":")[0].strip("[]")


def _dial_address(listens: str, context: Context) -> str:
    if not listens:
        return ""
    address = Address.parse(listens)
    return str(address._replace(host=_host(context)) if address.is_everywhere else address)
