"""The machines that the hub follows, and how pages ask them for detail."""

import asyncio
import logging
from dataclasses import dataclass

from agentx_aggregator.fleet.history import History
from agentx_aggregator.fleet.machine import OWN, Machine, Reply, Request, State
from agentx_core.changes import Changes
from agentx_core.clock import Clock
from agentx_core.store.threaded import ThreadedStore
from agentx_core.tasks import Tasks
from agentx_keys.tls import TOO_SLOW, LinkError
from agentx_proto.share import Level
from agentx_proto.v1 import mesh_pb2 as pb

log = logging.getLogger(__name__)

READ_SECONDS = 6.0
# After Refresh, a machine that has not answered by now is shown as "checking…".
PROMPT_SECONDS = 0.4


@dataclass(frozen=True, slots=True)
class Missing:
    """A machine that did not answer a read."""

    machine: str
    reason: str
    may_answer: bool = False
    """It is only slower than this reader cared to wait."""


@dataclass(frozen=True, slots=True)
class Former:
    """A machine that has left the mesh, and whose history still counts."""

    name: str
    is_retired: bool
    level: Level
    heard_at: int


class Fleet:
    def __init__(self, store: ThreadedStore, clock: Clock, tasks: Tasks, own_name: str) -> None:
        self.store, self.clock, self.tasks, self.own_name = store, clock, tasks, own_name
        self.machines: dict[str, Machine] = {}
        """Replaced, never changed, since pages read it from other threads."""
        self.former: dict[str, Former] = {}
        self.agent_names: dict[str, str] = {}
        """Of the agents that report themselves."""
        self.problems: list[str] = []
        self.changes, self.history = Changes(), History()
        self._probed: set[Machine] = set()

    def name_of(self, id: str) -> str:
        return self.own_name if id == OWN else id

    def id_of(self, name: str) -> str:
        return OWN if name == self.own_name else name

    def last_word_from(self, id: str) -> tuple[Level, int]:
        """The level of a machine's copy, and when it was last heard from."""
        known = self.machines.get(id) or self.former.get(id)
        return (known.level, known.heard_at) if known else (pb.FULL, 0)

    def set_state(self, machine: Machine, state: State, reason: str = "") -> None:
        if (state, reason) == (machine.state, machine.reason):
            return
        if state is not machine.state:
            machine.since = self.clock()
            if state is State.UNREACHABLE:
                log.warning("%s is unreachable. %s", machine.name, reason)
            elif machine.state is State.UNREACHABLE:
                log.warning("%s answers.", machine.name)
        machine.state, machine.reason = state, reason
        self.changes.announce()

    def doubt(self, machine: Machine) -> None:
        """Slow is not down."""
        if machine.state is State.UP:
            self.set_state(machine, State.CHECKING)

    async def ask(
        self, id: str, method: str, request: Request, reply: type[Reply], seconds: float
    ) -> Reply | Missing:
        machine = self.machines.get(id)
        if machine is None:
            return Missing(self.name_of(id), "It is no longer in the mesh.")
        if machine.state is State.UNREACHABLE:
            return Missing(machine.name, machine.reason)
        is_hurried = seconds < READ_SECONDS
        if is_hurried and (machine.state is not State.UP or machine.round_trip_ms > seconds * 1000):
            return Missing(machine.name, TOO_SLOW, may_answer=True)
        try:
            return await machine.ask(method, request, reply, seconds)
        except LinkError as error:
            return Missing(machine.name, str(error), is_hurried and str(error) == TOO_SLOW)

    def refresh(self) -> None:
        """Ask every machine whether it is there, without waiting for any."""
        for machine in self.machines.values():
            if machine.state is State.UP and machine not in self._probed:
                self._probed.add(machine)
                self.tasks.start(self._probe(machine))

    async def _probe(self, machine: Machine) -> None:
        doubting = asyncio.get_running_loop().call_later(PROMPT_SECONDS, self.doubt, machine)
        answer = await self.ask(machine.id, "Follow", pb.FollowRequest(), pb.Update, READ_SECONDS)
        doubting.cancel()
        self._probed.discard(machine)
        if not isinstance(answer, Missing) and machine.state is State.CHECKING:
            self.set_state(machine, State.UP)
        if not self._probed:
            self.changes.announce()
