"""The machines that the hub admits, by the hashes of their keys."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from agentx_aggregator.team.lists import Item, editing
from agentx_core.addresses import Address
from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_core.json_file import parse_json, read_json_file
from agentx_core.settings import Settings
from agentx_core.words import LEVELS
from agentx_keys.identity import check_fingerprint

VARIABLE = "AGENTX_MACHINES"
ANY_MACHINE = "*"


def check_name(name: str) -> str:
    """Returns it composed, as some keyboards type an accent apart from its letter."""
    name = unicodedata.normalize("NFC", name)
    if not re.fullmatch(r"\w(?:[\w .@'-]{0,61}\w)?", name):
        raise ValueError(f"{name!r} is no name for a machine; use letters, digits and dashes")
    return name


# A misspelt `share` must not pass as "no cap", so unknown keys in an entry are refused.
class Entry(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    name: str
    sha256: str
    share: str = "full"
    """The most that the hub takes from it, whatever it offers."""
    address: str = ""
    """Where the hub dials it. Empty when it dials the hub."""
    sends_to: tuple[str, ...] = ()
    retired: bool = False
    note: str = ""

    def __post_init__(self) -> None:
        self.name = check_name(self.name)
        self.sends_to = tuple(unicodedata.normalize("NFC", name) for name in self.sends_to)
        if self.share not in LEVELS:
            raise ValueError(f"share is {self.share!r}, not one of {', '.join(LEVELS)}")
        self.sha256 = check_fingerprint(self.sha256)
        if self.address:
            Address.parse(self.address)


def entry_named(entries: list[Item], name: str) -> Item | None:
    """Among the entries as they are written in the file."""
    return next((entry for entry in entries if check_name(entry["name"]) == name), None)


class Listing(msgspec.Struct):
    machines: list[Entry]


class KeysFile:
    def __init__(self, home: Home, settings: Settings) -> None:
        self.path = home.path / Path(settings.mesh.keysFile).expanduser()
        self._variable, self.own_name = home.env.get(VARIABLE, ""), settings.machine_name

    def entries(self) -> dict[str, Entry]:
        """By name: the file's, and those of the variable, for a container that mounts no file."""
        entries: dict[str, Entry] = {}
        names: dict[str, str] = {}
        for source, entry in self._listed():
            if entry.name in entries or entry.name == self.own_name:
                raise AgentXError(f"{source}: another machine is already named {entry.name}.")
            if (other := names.setdefault(entry.sha256, entry.name)) != entry.name:
                raise AgentXError(f"{source}: {other} and {entry.name} have the same key.")
            entries[entry.name] = entry
        return entries

    def editing(self, name: str) -> AbstractContextManager[list[Item]]:
        """The file's entries, to change the one of this name."""
        if any(source == VARIABLE and entry.name == name for source, entry in self._listed()):
            raise AgentXError(f"{name} is listed in ${VARIABLE}. Change it there.")
        return editing(self.path, "machines", Listing)

    def _listed(self) -> Iterator[tuple[str, Entry]]:
        if self._variable:
            pasted = parse_json(self._variable, VARIABLE, Listing)
            yield from ((VARIABLE, entry) for entry in pasted.machines)
        # Asked first, since the file may be created between the two.
        exists = self.path.is_file()
        if listing := read_json_file(self.path, Listing):
            yield from ((str(self.path), entry) for entry in listing.machines)
        elif exists:
            # A full disk or a failed save leaves this, and that must cut no link.
            raise AgentXError(f'{self.path} is empty. Restore it, or write {{"machines": []}}.')
