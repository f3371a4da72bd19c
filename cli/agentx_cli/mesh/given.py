"""A node started by `agentx report --to` reports on its options' terms, whatever mesh.json says."""

import msgspec

from agentx_cli.running import find
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_node.membership import Membership, read_membership


def membership_in_force(home: Home) -> Membership | None:
    return _given(home) or read_membership(home)


def refuse_while_given(home: Home) -> None:
    if given := _given(home):
        raise AgentXError(
            f"Nothing was changed: `agentx report --to` is reporting to {given.hub} · "
            f"{given.share}, and follows only its own options. Stop it (`agentx daemon stop`), "
            "or start it again with others."
        )


def _given(home: Home) -> Membership | None:
    announced = (find(home, "node") or {}).get("given")
    return msgspec.convert(announced, Membership) if announced else None
