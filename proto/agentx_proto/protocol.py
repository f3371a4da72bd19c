"""What both ends of a link must agree on, beyond the messages."""

from google.protobuf import message_factory
from google.protobuf.message import Message

from agentx_proto.v1 import mesh_pb2 as pb

# Raised only for a change that an older peer would misread. Adding fields needs none.
PROTOCOL = 1
PROTOCOL_HEADER = "agentx-protocol"

HEARTBEAT_SECONDS = 3.0
# gRPC ends a whole stream on a message over 4 MiB.
MAX_UPDATE_BYTES = 500_000
MAX_UPDATE_RECORDS = 1000

MAX_INTAKE_BYTES = 4 * 1024 * 1024
EVENTS_PER_PAGE = 20

NODE = pb.DESCRIPTOR.services_by_name["Node"]


def request_type(method: str) -> type[Message]:
    return message_factory.GetMessageClass(NODE.methods_by_name[method].input_type)


def protocol_refusal(machines: int) -> str | None:
    """The hub's words for a machine that speaks another version."""
    if machines == PROTOCOL:
        return None
    older = "machine" if machines < PROTOCOL else "hub"
    return (
        f"The machine speaks protocol {machines} and the hub protocol {PROTOCOL}. "
        f"Upgrade AgentX on the {older}."
    )
