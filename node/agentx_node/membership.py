"""The hub that this machine has joined, and on what terms. No call from a hub writes this file."""

from pathlib import Path

import msgspec

from agentx_core.addresses import Address
from agentx_core.home import Home
from agentx_core.json_file import read_json_file
from agentx_core.words import Grant, LevelName
from agentx_keys.secret_files import write_private


class Membership(msgspec.Struct, frozen=True, kw_only=True):
    hub: str
    fingerprint: str
    name: str = ""
    joined_at: int = 0
    share: LevelName = "metadata"
    grants: tuple[Grant, ...] = ()
    listen: str = ""
    """Where the hub dials this machine. Empty when the machine dials the hub."""

    def __post_init__(self) -> None:
        for address in (self.hub, self.listen or self.hub):
            Address.parse(address)


def membership_file(home: Home) -> Path:
    return home.path / "mesh.json"


def read_membership(home: Home) -> Membership | None:
    return read_json_file(membership_file(home), Membership)


def save_membership(home: Home, membership: Membership) -> None:
    write_private(membership_file(home), msgspec.json.format(msgspec.json.encode(membership)))
