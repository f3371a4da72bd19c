"""Follows one machine's feed, for ever."""

import asyncio
import logging
import time
from functools import partial
from typing import NamedTuple

from agentx_aggregator.fleet.bounds import bound
from agentx_aggregator.fleet.fleet import Fleet
from agentx_aggregator.fleet.machine import NEVER_CONNECTED, Machine, Reply, State
from agentx_aggregator.fleet.merge import merge
from agentx_aggregator.fleet.pace import MIN_UPDATE_BYTES, Pace
from agentx_aggregator.fleet.relay import Relay
from agentx_aggregator.fleet.tunnel import Away
from agentx_core.store.database import StoreError
from agentx_core.tasks import keep_trying
from agentx_keys.tls import LinkError
from agentx_proto.protocol import HEARTBEAT_SECONDS, MAX_UPDATE_RECORDS, protocol_refusal
from agentx_proto.v1 import mesh_pb2 as pb

log = logging.getLogger(__name__)

SLOW_SECONDS = HEARTBEAT_SECONDS + 3
SILENT_SECONDS = 30.0
# What all machines together may have on its way. It bounds memory, and everyone's wait.
IN_FLIGHT_BYTES = 1_000_000
# However fast a machine answers, others get their turn.
PAUSE_SECONDS = 0.02


class _Answered(NamedTuple):
    version: int
    is_behind: bool
    size: int


class Follower:
    def __init__(self, fleet: Fleet, machine: Machine) -> None:
        self._fleet, self._machine = fleet, machine
        self._relay, self._has_opened = Relay(fleet, machine), False

    async def run(self) -> None:
        await keep_trying(self._follow, self._failed)

    async def _follow(self) -> None:
        await self._machine.link.open()
        if not self._has_opened:
            self._fleet.set_state(self._machine, State.CHECKING)
        self._has_opened = True
        # The first answer is only a status, so that a slow link shows as up before its backlog.
        answer = await self._next(version=0, max_bytes=0)
        pace = Pace(self._machine.round_trip_ms)
        while True:
            await asyncio.sleep(PAUSE_SECONDS)
            max_bytes = min(pace.max_bytes, self._share_of_bytes(answer.is_behind))
            answer = await self._next(answer.version, max_bytes)
            pace.note(answer.size, self._machine.round_trip_ms)

    def _share_of_bytes(self, is_behind: bool) -> int:
        if not is_behind:
            return 4 * MIN_UPDATE_BYTES
        machines = self._fleet.machines.values()
        behind = sum(each.is_behind and each.state is State.UP for each in machines)
        return max(IN_FLIGHT_BYTES // max(behind, 1), MIN_UPDATE_BYTES)

    async def _next(self, version: int, max_bytes: int) -> _Answered:
        fleet, machine = self._fleet, self._machine
        after, receipts = machine.cursor, list(machine.receipts.values())
        request = pb.FollowRequest(
            after=after, version=version, max_bytes=max_bytes, receipts=receipts
        )
        doubting = asyncio.get_running_loop().call_later(SLOW_SECONDS, fleet.doubt, machine)
        asked_at = time.monotonic()
        try:
            update = await machine.ask("Follow", request, pb.Update, SILENT_SECONDS)
        finally:
            doubting.cancel()
        _check(update, machine)
        machine.heard_at = now = fleet.clock()
        machine.round_trip_ms = max(0, round((time.monotonic() - asked_at) * 1000) - update.held_ms)
        machine.clock_skew_ms = update.now + machine.round_trip_ms // 2 - now

        if has_moved := update.cursor != after:
            merging = partial(merge, machine=machine.id, after=after, update=update, now=now)
            cursor = await fleet.store.write(merging, erases=update.cursor.level < after.level)
            if cursor is None:
                raise LinkError("It has been removed.")
            if cursor != update.cursor:
                update.version, update.behind = 0, True
            machine.cursor = _detached(cursor)
            fleet.agent_names |= {
                s.agent: s.agent_name[:100] for s in update.sessions if s.agent_name
            }
        if has_moved or (update.status, update.behind) != (machine.status, machine.is_behind):
            machine.status, machine.is_behind = _detached(update.status), update.behind
            fleet.changes.announce()
        fleet.set_state(machine, State.UP)
        self._relay.take(update.outbox, settled=receipts)
        return _Answered(update.version, update.behind, update.ByteSize())

    def _failed(self, error: BaseException) -> None:
        machine, reason = self._machine, str(error)
        if isinstance(error, Away) and machine.state is State.UNREACHABLE:
            return
        if not isinstance(error, LinkError | StoreError):
            reason = "The hub failed to take its records. The hub's log says why."
            if reason != machine.reason:
                log.error("Following %s failed", machine.name, exc_info=error)
        elif not machine.heard_at and not self._has_opened and machine.id:
            reason = f"{NEVER_CONNECTED} {reason}"
        self._fleet.set_state(machine, State.UNREACHABLE, reason)


def _check(update: pb.Update, machine: Machine) -> None:
    if refusal := protocol_refusal(update.protocol):
        raise LinkError(refusal)
    if len(update.sessions) + len(update.runs) + len(update.usage) > MAX_UPDATE_RECORDS:
        raise LinkError(f"It sent more than {MAX_UPDATE_RECORDS:,} records at once.")
    bound(update.status)
    update.cursor.level = min(max(update.cursor.level, pb.METADATA), machine.cap)


def _detached(part: Reply) -> Reply:
    """A part of a message keeps the whole of it in memory."""
    return type(part).FromString(part.SerializeToString())
