"""What a hub may make this machine do: each under a grant, and each id only once."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from agentx_core.clock import DAY_MS
from agentx_core.store.database import Db
from agentx_core.words import Grant
from agentx_node import parcels
from agentx_node.node import Node
from agentx_proto.v1 import mesh_pb2 as pb

REMEMBERED_MS = 90 * DAY_MS


class Action(NamedTuple):
    needs: Grant
    run: Callable[[Node, Db, pb.Command], None]


# An action that is missing here is refused.
ACTIONS = {
    "deliver": Action("control", lambda node, db, c: parcels.receive(db, c.deliver, node.clock())),
    "rescan": Action("admin", lambda node, _, __: node.collecting.scan_now()),
}


async def carry_out(node: Node, command: pb.Command, grants: Collection[str]) -> pb.Outcome:
    action = ACTIONS.get(command.WhichOneof("action") or "")
    if action is None or not command.id:
        return pb.Outcome(id=command.id, refusal="The machine does not know that command.")
    if action.needs not in grants:
        refusal = f"The machine has not granted this. Its user can, with --allow-{action.needs}."
        return pb.Outcome(id=command.id, refusal=refusal)

    def once(db: Db) -> None:
        now = node.clock()
        db.execute("DELETE FROM commands WHERE at < ?", (now - REMEMBERED_MS,))
        if db.execute("INSERT OR IGNORE INTO commands VALUES (?, ?)", (command.id, now)).rowcount:
            action.run(node, db, command)

    await node.store.write(once)
    return pb.Outcome(id=command.id)
