"""Carries parcels from one machine's outbox to another machine. Nodes never call each other."""

from collections.abc import Iterable

from agentx_aggregator.fleet.fleet import READ_SECONDS, Fleet, Missing
from agentx_aggregator.fleet.machine import OWN, Machine
from agentx_aggregator.team.keys_file import ANY_MACHINE
from agentx_proto.v1 import mesh_pb2 as pb

MAX_AT_ONCE = 20
MAX_BYTES = 100_000


class Relay:
    """Keeps nothing: a parcel stays in its outbox until the sender has its receipt."""

    def __init__(self, fleet: Fleet, sender: Machine) -> None:
        self._fleet, self._sender = fleet, sender
        self._carrying: set[str] = set()

    def take(self, outbox: Iterable[pb.Parcel], settled: Iterable[pb.Outcome]) -> None:
        receipts = self._sender.receipts
        for receipt in settled:
            del receipts[receipt.id]
        for parcel in outbox:
            is_new = parcel.id not in self._carrying and parcel.id not in receipts
            if is_new and len(self._carrying) < MAX_AT_ONCE:
                self._carrying.add(parcel.id)
                self._fleet.tasks.start(self._carry(parcel))

    async def _carry(self, parcel: pb.Parcel) -> None:
        try:
            if (refusal := await self._deliver(parcel)) is not None:
                self._sender.receipts[parcel.id] = pb.Outcome(id=parcel.id, refusal=refusal)
        finally:
            self._carrying.discard(parcel.id)

    async def _deliver(self, parcel: pb.Parcel) -> str | None:
        """Why it was refused, "" if it was delivered, or None to try again later."""
        sender, addressee = self._sender, self._fleet.id_of(parcel.machine)
        if sender.id != OWN and not {parcel.machine, ANY_MACHINE} & {*sender.sends_to}:
            return (
                f"The hub's keys file does not list {parcel.machine} under this machine's sendsTo."
            )
        if addressee not in self._fleet.machines:
            return f"No machine in the mesh is named {parcel.machine}."
        if parcel.ByteSize() > MAX_BYTES:
            return "It is too long."
        # The sender is who the connection says, and its ids cannot collide with another's.
        signed = pb.Parcel(id=parcel.id, machine=sender.name, text=parcel.text)
        command = pb.Command(id=f"{sender.fingerprint}/{parcel.id}", deliver=signed)
        outcome = await self._fleet.ask(addressee, "Do", command, pb.Outcome, READ_SECONDS)
        return None if isinstance(outcome, Missing) else outcome.refusal
