"""Running now: a card for each machine."""

import secrets
from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.fleet import READ_SECONDS, Former, Missing
from agentx_aggregator.fleet.machine import OWN, State
from agentx_aggregator.fleet.records import Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.machines.lines import MachineLine, line_of, machines_in_scope
from agentx_aggregator.hub.posts import Post, as_posts
from agentx_proto.v1 import mesh_pb2 as pb

CARDS_PER_PAGE = 30
POSTS_PER_CARD = 6


@dataclass(frozen=True, slots=True)
class MachinesPage:
    machines: list[MachineLine]
    """All of them: the hub's own, then those that do not answer, then the rest."""
    answering: int
    former: list[Former]
    cards: tuple[int, int]
    """Which of `machines` this page shows."""
    running: dict[str, list[Post]]
    accepts_machines: bool
    may_command: bool
    problems: list[str]
    """With the keys file. Only the owner sees them."""


async def machines(visit: Visit) -> MachinesPage:
    listed = sorted(
        machines_in_scope(visit), key=lambda m: (m.id != OWN, m.state is not State.UNREACHABLE)
    )
    first = visit.number("before") or 0
    cards = (first, first + CARDS_PER_PAGE)

    def build(records: Records) -> MachinesPage:
        shown = [machine.id for machine in listed[slice(*cards)]]
        running: dict[str, list[Post]] = {}
        sessions = records.live_sessions(len(shown) * POSTS_PER_CARD, shown)
        for post in as_posts(visit, records, sessions):
            if post.status != "done":
                running.setdefault(post.machine, []).append(post)
        live = records.count_live()
        return MachinesPage(
            machines=[line_of(visit, machine, live) for machine in listed],
            answering=sum(machine.state is State.UP for machine in listed),
            former=[gone for id, gone in visit.fleet.former.items() if visit.machine in (None, id)],
            cards=cards,
            running=running,
            accepts_machines=visit.hub.accepts_machines,
            may_command=visit.is_owner,
            problems=visit.fleet.problems if visit.is_owner else [],
        )

    return await visit.read(build)


async def refresh(visit: Visit) -> dict[str, str]:
    visit.fleet.refresh()
    return {}


async def rescan(visit: Visit) -> dict[str, str]:
    name = visit.part("name")
    id = visit.request.headers.get("Idempotency-Key") or secrets.token_hex(16)
    command = pb.Command(id=id, rescan=pb.Rescan())
    outcome = await visit.fleet.ask(
        visit.fleet.id_of(name), "Do", command, pb.Outcome, READ_SECONDS
    )
    if isinstance(outcome, Missing):
        raise web.HTTPConflict(text=f"{name} does not answer. {outcome.reason}")
    if outcome.refusal:
        raise web.HTTPForbidden(text=outcome.refusal)
    return {"message": f"{name} is looking through its files."}
