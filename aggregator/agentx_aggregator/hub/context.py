"""What a page is built from."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from aiohttp import web

from agentx_aggregator.fleet.fleet import READ_SECONDS, Fleet, Missing
from agentx_aggregator.fleet.latest import Latest
from agentx_aggregator.fleet.machine import OWN, Reply, Request, State
from agentx_aggregator.fleet.records import Place, Records, Scope
from agentx_aggregator.hub.people import People, Role
from agentx_core.build import Build
from agentx_core.calendar import Calendar
from agentx_core.errors import AgentXError
from agentx_proto.share import Level
from agentx_proto.v1 import mesh_pb2 as pb

T = TypeVar("T")

# A page waits no longer than this for a machine. What takes longer loads into it afterwards.
PAGE_PATIENCE_SECONDS = 0.06


@dataclass(frozen=True, slots=True)
class Hub:
    fleet: Fleet
    latest: Latest
    own_intake: Callable[[], str]
    people: People
    zone: dt.tzinfo | None
    base_path: str
    own_hosts: frozenset[str]
    allowed_hosts: frozenset[str]
    """Names that a proxy serves the Hub under, so its forms may come from them too."""
    viewer_level: Level
    build: Build
    started_at: int
    start_problems: Sequence[str]
    accepts_machines: bool
    is_demo: bool


HUB = web.AppKey("hub", Hub)


class Visit:
    """One request, at one moment."""

    def __init__(self, request: web.Request, patience_seconds: float = READ_SECONDS) -> None:
        self.request, self.hub, self.patience_seconds = request, request.app[HUB], patience_seconds
        self.fleet = self.hub.fleet
        self.now = self.fleet.clock()
        self.calendar = Calendar(self.hub.zone, self.now)
        self.is_owner = self.hub.people.role_of(request, self.now) is Role.OWNER
        self.level = pb.FULL if self.is_owner else self.hub.viewer_level
        chosen = self.text("machine")
        self.machine = None if chosen is None else self.fleet.id_of(chosen)

    async def read(self, build: Callable[[Records], T]) -> T:
        machines = self.fleet.machines.values()
        present = {machine.id for machine in machines if machine.state is not State.UNREACHABLE}
        scope = Scope(self.calendar, self.level, self.machine, present)
        return await self.fleet.store.read(lambda db: build(Records(db, scope, self.fleet.history)))

    async def ask_own_node(self, method: str, request: Request, reply: type[Reply]) -> Reply:
        if OWN not in self.fleet.machines:
            raise web.HTTPNotFound(text="This Hub has no node, so it has no such page.")
        answer = await self.fleet.ask(OWN, method, request, reply, READ_SECONDS)
        if isinstance(answer, Missing):
            raise AgentXError(f"This machine's node does not answer. {answer.reason}")
        return answer

    def part(self, name: str) -> str:
        return self.request.match_info[name]

    def text(self, name: str) -> str | None:
        return self.request.query.get(name) or None

    def choice(self, name: str, choices: Collection[str], default: str) -> str:
        chosen = self.text(name) or default
        if chosen not in choices:
            raise web.HTTPBadRequest(text=f"`{name}` must be one of: {', '.join(choices)}.")
        return chosen

    def number(self, name: str) -> int | None:
        text = self.text(name)
        return None if text is None else _whole_number(name, text)

    def before(self) -> Place:
        if (text := self.text("before")) is None:
            return Place()
        at, _, id = text.partition("-")
        return Place(_whole_number("before", at), id)


def page_of(
    found: list[T], size: int, place: Callable[[T], tuple[int, str]]
) -> tuple[list[T], str | None]:
    """From up to `size + 1` items: the page, and the `before` of the next one if there is any."""
    return found[:size], "{}-{}".format(*place(found[size - 1])) if len(found) > size else None


def _whole_number(name: str, text: str) -> int:
    if not text.isdecimal() or len(text) > 18:
        raise web.HTTPBadRequest(text=f"`{name}` must be a whole number.")
    return int(text)
