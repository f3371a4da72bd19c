"""Follows every machine's feed, and asks machines for detail."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import tenacity
from google.protobuf.message import Message

from agentx_aggregator.fleet.machine import LinkError, Machine, Reply, State
from agentx_aggregator.fleet.merge import cursor_of, merge
from agentx_core.changes import Changes
from agentx_core.store.database import StoreError
from agentx_core.store.threaded import ThreadedStore
from agentx_proto.share import limit
from agentx_proto.v1 import mesh_pb2 as pb

log = logging.getLogger(__name__)

READ_DEADLINE_SECONDS = 5.0


@dataclass(frozen=True, slots=True)
class Missing:
    """A machine that did not answer a read."""

    machine: str
    reason: str


class Fleet:
    def __init__(self, store: ThreadedStore) -> None:
        self.store = store
        self.machines: dict[str, Machine] = {}
        self.changes = Changes()

    def name_of(self, id: str) -> str:
        return self.machines[id].name if id in self.machines else id

    async def follow(self, machine: Machine) -> None:
        """Runs until cancelled, reconnecting for ever."""
        self.machines[machine.id] = machine
        retrying = tenacity.AsyncRetrying(
            wait=tenacity.wait_random_exponential(0.2, max=3),
            before_sleep=partial(self._note_failure, machine),
        )
        await retrying(self._take_feed, machine)

    async def ask(
        self, id: str, method: str, request: Message, reply: type[Reply]
    ) -> Reply | Missing:
        machine = self.machines.get(id)
        if machine is None:
            return Missing(id, "it has left the mesh")
        try:
            answer = await machine.link.ask(method, request, reply, READ_DEADLINE_SECONDS)
        except LinkError as error:
            return Missing(machine.name, str(error))
        return limit(answer, machine.level)

    async def ask_each(
        self, ids: Iterable[str], method: str, request: Message, reply: type[Reply]
    ) -> tuple[list[Reply], list[Missing]]:
        answers = await asyncio.gather(*(self.ask(id, method, request, reply) for id in ids))
        missing = [answer for answer in answers if isinstance(answer, Missing)]
        return [answer for answer in answers if not isinstance(answer, Missing)], missing

    async def _take_feed(self, machine: Machine) -> None:
        cursor = await self.store.read(partial(cursor_of, machine=machine.id))
        async for update in machine.link.follow(pb.FollowRequest(after=cursor)):
            limit(update, machine.level)
            if has_moved := update.cursor != cursor:
                await self.store.write(partial(merge, machine=machine.id, update=update))
                cursor = update.cursor
            heard = (State.UP, "", update.status, update.behind)
            if has_moved or heard != (
                machine.state,
                machine.reason,
                machine.status,
                machine.is_behind,
            ):
                machine.state, machine.reason, machine.status, machine.is_behind = heard
                self.changes.announce()
        raise LinkError("it closed the link")

    def _note_failure(self, machine: Machine, attempt: tenacity.RetryCallState) -> None:
        error = attempt.outcome.exception() if attempt.outcome else None
        if str(error) != machine.reason:
            is_expected = isinstance(error, LinkError | StoreError)
            log.warning(
                "Not following %s: %s", machine.name, error, exc_info=None if is_expected else error
            )
            machine.state, machine.reason = State.UNREACHABLE, str(error)
            self.changes.announce()
