"""Setup: how Claude Code is configured on the hub's own machine. For its owner only."""

from collections import Counter
from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.hub.context import Visit
from agentx_proto.v1 import mesh_pb2 as pb

PROJECT_TABS = (
    *("instructions", "agents", "skills", "commands", "mcp"),
    *("hooks", "permissions", "memory", "sessions"),
)
GLOBAL_TABS = (*PROJECT_TABS, "plugins")


@dataclass(frozen=True, slots=True)
class SetupPage:
    projects: list[pb.SetupProject]
    project: pb.SetupProject | None
    """None for the global setup."""
    tab: str
    counts: dict[str, int]
    """For each tab that this setup has."""
    items: list[pb.SetupItem]
    problems: list[str]


async def setup(visit: Visit) -> SetupPage:
    tab, id = visit.choice("tab", GLOBAL_TABS, GLOBAL_TABS[0]), visit.text("project") or ""
    answer = await visit.ask_own_node("ReadSetup", pb.ReadSetupRequest(project=id), pb.Setup)
    project = next((each for each in answer.projects if each.id == id), None)
    if id and project is None:
        raise web.HTTPNotFound(text="Claude Code knows no such project on this machine.")
    tabs = PROJECT_TABS if project else GLOBAL_TABS
    # Choosing another project keeps the tab, where the project has it.
    tab = tab if tab in tabs else tabs[0]
    found = Counter(item.kind for item in answer.items)
    if project:
        found["sessions"] = project.sessions
    else:
        found["sessions"] = max(found["sessions"], sum(each.sessions for each in answer.projects))
    return SetupPage(
        list(answer.projects),
        project,
        tab,
        {name: found[name] for name in tabs},
        [item for item in answer.items if item.kind == tab],
        list(answer.problems),
    )
