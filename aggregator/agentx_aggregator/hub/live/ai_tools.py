"""Other AI tools: the programs that machines find in their process lists."""

from dataclasses import dataclass

from agentx_aggregator.fleet.machine import OWN, State
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.machines.lines import machines_in_scope
from agentx_proto.v1 import mesh_pb2 as pb

MAX_MACHINES = 16
MAX_TOOLS_OF_A_MACHINE = 32
NAME_CHARS = 40
# A slower machine's answer serves the next load.
PATIENCE_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class RunningTool:
    name: str
    machine: str
    processes: int
    memory_bytes: int
    started_at: int
    """Of its oldest process, by the hub's clock."""


@dataclass(frozen=True, slots=True)
class AiToolsPart:
    tools: list[RunningTool]
    machines_left_out: int


async def ai_tools(visit: Visit) -> AiToolsPart:
    # The demo's machines are all this computer, whose processes are the user's real ones.
    if visit.hub.is_demo:
        return AiToolsPart([], 0)
    up = [machine for machine in machines_in_scope(visit) if machine.state is State.UP]
    up.sort(key=lambda machine: (machine.id != OWN, machine.name))
    asked = {machine.id: machine for machine in up[:MAX_MACHINES]}
    request = pb.ListAiToolsRequest(cap=visit.level)
    answers, _ = await visit.hub.latest.ask(
        asked, "ListAiTools", request, pb.AiTools, PATIENCE_SECONDS
    )
    tools = [
        RunningTool(
            tool.name[:NAME_CHARS],
            asked[id].name,
            tool.processes,
            tool.memory_bytes,
            min(max(0, tool.started_at - asked[id].clock_skew_ms), visit.now),
        )
        for id, answer in answers.items()
        for tool in answer.tools[:MAX_TOOLS_OF_A_MACHINE]
    ]
    return AiToolsPart(tools, len(up) - len(asked))
