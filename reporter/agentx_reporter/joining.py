"""Trades an invite for a place in the hub's keys file."""

from agentx_core.addresses import Address
from agentx_keys.identity import Identity
from agentx_keys.invite import Invite
from agentx_keys.tls import dial, explained
from agentx_proto.protocol import PROTOCOL
from agentx_proto.v1 import mesh_pb2 as pb
from agentx_proto.v1.mesh_pb2_grpc import HubStub

JOIN_SECONDS = 20


async def join(invite: Invite, identity: Identity, listen: Address | None) -> str:
    """Returns the machine's name on the hub. The secret goes only to the pinned hub."""
    request = pb.JoinRequest(
        protocol=PROTOCOL, invite_secret=invite.secret.hex(), listen_address=str(listen or "")
    )
    async with await dial(identity, invite.address, invite.hub_fingerprint.hex()) as channel:
        with explained():
            joined: pb.Joined = await HubStub(channel).Join(request, timeout=JOIN_SECONDS)
    return joined.name
