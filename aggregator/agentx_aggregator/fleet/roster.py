"""Keeps the fleet in step with the keys file."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from agentx_aggregator.fleet.copies import (
    Copy,
    agent_names,
    all_copies,
    enrol,
    follow_renames,
    note_heard,
    withhold,
)
from agentx_aggregator.fleet.dialled import DialledLink
from agentx_aggregator.fleet.fleet import Fleet, Former
from agentx_aggregator.fleet.following import Follower
from agentx_aggregator.fleet.machine import NEVER_CONNECTED, OWN, Link, Machine, State
from agentx_aggregator.fleet.tunnel import TunnelLink
from agentx_aggregator.team.keys_file import Entry, KeysFile
from agentx_core.addresses import Address
from agentx_core.errors import AgentXError
from agentx_core.json_file import Watched
from agentx_core.peers import Peer
from agentx_core.store.database import Db, StoreError
from agentx_keys.identity import Identity
from agentx_keys.tls import dial
from agentx_proto.share import level_named, limit

log = logging.getLogger(__name__)

CHECK_SECONDS = 0.4
SAVE_EVERY_CHECKS = 60
UNLISTED = "The hub does not list this machine's key. Ask its owner for an invite."


class Roster:
    def __init__(self, fleet: Fleet, keys: KeysFile, identity: Identity, is_open: bool) -> None:
        """A hub that is not open follows its own machine alone."""
        self._fleet, self._identity, self._is_open = fleet, identity, is_open
        self._file = Watched(keys.path, keys.entries)
        self._applied: object = None
        self._entries: dict[str, Entry] = {}
        self._following: dict[str, asyncio.Task[None]] = {}
        self._applying = asyncio.Lock()
        self.by_fingerprint: dict[str, Machine] = {}

    async def start(self, own: Link | None) -> None:
        fleet = self._fleet
        if own:
            await fleet.store.write(partial(enrol, machine=OWN, fingerprint=""))
            copies = await fleet.store.read(all_copies)
            self._start(Machine(OWN, fleet.own_name, "", own), copies[OWN])
        fleet.agent_names = await fleet.store.read(agent_names)
        await self._note_former()
        if self._is_open:
            await self.apply()
            fleet.tasks.start(self._watch())

    async def _watch(self) -> None:
        while True:
            for _ in range(SAVE_EVERY_CHECKS):
                before = self._file.current()
                await asyncio.sleep(CHECK_SECONDS)
                # An editor empties or moves the file while it saves, and that must cut no link.
                if self._file.current() is before:
                    await self.apply()
            await self._save()

    async def apply(self) -> None:
        """A file that is broken changes nothing: no new machine, no cut link, no purge."""
        async with self._applying:
            if (entries := self._file.current()) is self._applied:
                return
            try:
                if isinstance(entries, AgentXError):
                    self._applied = entries
                    raise entries
                await self._change_to(entries)
                self._applied, problems = entries, []
            except AgentXError as error:
                problems = [f"{error} Until that is fixed, no machine is added or removed."]
                if problems != self._fleet.problems:
                    log.warning(problems[0])
            self._fleet.problems = problems
            self._fleet.changes.announce()

    async def _note_former(self) -> None:
        fleet, copies = self._fleet, await self._fleet.store.read(all_copies)
        fleet.former = {
            id: Former(fleet.name_of(id), id in self._entries, copy.cursor.level, copy.heard_at)
            for id, copy in copies.items()
            if id not in fleet.machines and copy.heard_at
        }

    async def _save(self) -> None:
        """So that "as of" outlasts a restart."""
        machines = [machine for machine in self._fleet.machines.values() if machine.heard_at]
        heard = [(m.heard_at, m.status.SerializeToString(), m.id) for m in machines]
        with suppress(StoreError):
            await self._fleet.store.write(partial(note_heard, heard=heard))

    async def close(self) -> None:
        await self._save()
        for machine in self._fleet.machines.values():
            await self._stop(machine, "The hub is shutting down.")

    async def _change_to(self, entries: dict[str, Entry]) -> None:
        fleet = self._fleet
        # Links are cut first, since that must not depend on the disk.
        for machine in [machine for machine in fleet.machines.values() if machine.id != OWN]:
            entry, old = entries.get(machine.id), self._entries[machine.id]
            if entry is None or entry.retired or _link_of(entry) != _link_of(old):
                await self._stop(machine, UNLISTED)
            else:
                machine.cap, machine.sends_to = level_named(entry.share), entry.sends_to
                limit(machine.status, machine.cap)

        copies = await fleet.store.write(partial(_enrol_all, entries=entries), erases=True)
        self._entries = entries
        for machine in fleet.machines.values():
            # A purge or a cap moves cursors.
            machine.cursor = copies[machine.id].cursor
        for name, entry in entries.items():
            if name not in fleet.machines and not entry.retired:
                self._start(self._machine_for(entry), copies[name])
        await self._note_former()

    def _machine_for(self, entry: Entry) -> Machine:
        link: Link = TunnelLink()
        if entry.address:
            peer = Peer(Address.parse(entry.address), entry.sha256, partial(dial, self._identity))
            link = DialledLink(peer.connect, lambda: f"listens on {peer.address}")
        cap = level_named(entry.share)
        return Machine(entry.name, entry.name, entry.sha256, link, cap, entry.sends_to)

    def _start(self, machine: Machine, copy: Copy) -> None:
        fleet = self._fleet
        machine.cursor, machine.status, machine.heard_at = copy
        machine.since = fleet.clock()
        if not machine.heard_at and isinstance(machine.link, TunnelLink):
            machine.state, machine.reason = State.UNREACHABLE, NEVER_CONNECTED
        fleet.machines = fleet.machines | {machine.id: machine}
        if machine.id != OWN:
            self.by_fingerprint[machine.fingerprint] = machine
        self._following[machine.id] = fleet.tasks.start(Follower(fleet, machine).run())

    async def _stop(self, machine: Machine, reason: str) -> None:
        fleet = self._fleet
        fleet.machines = {id: other for id, other in fleet.machines.items() if other is not machine}
        self.by_fingerprint.pop(machine.fingerprint, None)
        self._following.pop(machine.id).cancel()
        await machine.link.close(reason)


def _link_of(entry: Entry) -> tuple[str, str]:
    return entry.sha256, entry.address


def _enrol_all(db: Db, entries: dict[str, Entry]) -> dict[str, Copy]:
    follow_renames(db, {entry.sha256: name for name, entry in entries.items()})
    for entry in entries.values():
        enrol(db, entry.name, entry.sha256)
    for id, copy in all_copies(db).items():
        if id in entries and (cap := level_named(entries[id].share)) < copy.cursor.level:
            withhold(db, id, cap)
    return all_copies(db)
