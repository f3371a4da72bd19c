"""What a page is built from."""

import datetime as dt
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from aiohttp import web

from agentx_aggregator.fleet.fleet import Fleet
from agentx_aggregator.fleet.records import Place, Records
from agentx_core.calendar import Calendar
from agentx_core.clock import Clock
from agentx_keys.owner import Owner

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Hub:
    fleet: Fleet
    owner: Owner
    clock: Clock
    zone: dt.tzinfo | None
    cookie_name: str
    allowed_hosts: frozenset[str]
    is_demo: bool


HUB = web.AppKey("hub", Hub)


class Visit:
    """One request, at one moment."""

    def __init__(self, request: web.Request) -> None:
        self.request, self.hub = request, request.app[HUB]
        self.fleet = self.hub.fleet
        self.now = self.hub.clock()
        self.calendar = Calendar(self.hub.zone, self.now)

    async def read(self, build: Callable[[Records], T]) -> T:
        return await self.fleet.store.read(lambda db: build(Records(db, self.calendar)))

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
