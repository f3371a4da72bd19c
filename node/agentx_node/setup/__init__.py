"""How Claude Code is set up on this machine: globally, and in each project that it knows."""

import asyncio
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from agentx_core.home import user_folder
from agentx_node.collectors.claude_code import ClaudeCode
from agentx_node.collectors.folders import project_of
from agentx_node.node import Node
from agentx_node.setup import documents, settings
from agentx_node.setup.files import Folder, JsonPart
from agentx_node.setup.history import Project, Uses, known_projects, latest_sessions
from agentx_node.setup.items import NAME_CHARS, line, within_bounds
from agentx_proto.v1 import mesh_pb2 as pb

MAX_PROJECTS = 500
MAX_PROBLEMS = 20


async def read_setup(node: Node, request: pb.ReadSetupRequest) -> pb.Setup:
    """An id that no known project has gives the list of projects, and no items."""
    problems: list[str] = []
    user = user_folder(node.home.env)
    roots = [Folder(Path(root), problems) for root in node.collectors[ClaudeCode.agent].roots]
    # It lies beside the usual root, and inside one that CLAUDE_CONFIG_DIR names.
    paths = [folder / ".claude.json" for folder in (user, *(root.path for root in roots))]
    states = await asyncio.to_thread(lambda: [settings.read_state(at, problems) for at in paths])
    remembered = [folder for state in states for folder in state.part("projects").values]
    projects = (await node.store.read(lambda db: known_projects(db, remembered)))[:MAX_PROJECTS]
    project = next((each for each in projects if each.id == request.project), None)
    if request.project and project is None:
        return pb.Setup(projects=[_listed(each, user) for each in projects])
    sessions, uses = await node.store.read(
        lambda db: (latest_sessions(db, project), Uses(db, project))
    )

    def read() -> pb.Setup:
        if project is None:
            found = _global_items(roots, states)
        else:
            found = _project_items(Folder(Path(project.path), problems), roots, states)
        items = within_bounds(chain(sessions, found), problems)
        for each in items:
            each.path = _from_home(each.path, user)
            if (count := uses.of(each)) is not None:
                each.uses = count
        return pb.Setup(
            projects=[_listed(each, user) for each in projects],
            items=items,
            problems=map(line, list(dict.fromkeys(problems))[:MAX_PROBLEMS]),
        )

    return await asyncio.to_thread(read)


def _global_items(roots: list[Folder], states: list[JsonPart]) -> Iterator[pb.SetupItem]:
    for state in states:
        yield from settings.mcp_servers(state)
    # One root is often a link to another.
    for root in {os.path.realpath(root.path): root for root in reversed(roots)}.values():
        chosen = root.json(root.path / "settings.json")
        yield from settings.hooks(chosen)
        yield from settings.permissions(chosen)
        yield from settings.plugins(root, chosen)
        yield from documents.documents_in(root, root.path)


def _project_items(
    project: Folder, roots: list[Folder], states: list[JsonPart]
) -> Iterator[pb.SetupItem]:
    # A transcript from another system names a folder that means nothing here.
    if not project.path.is_absolute():
        return
    # Memory and private servers belong to the whole repository, wherever in it a session began.
    upwards = (project.path, *project.path.parents)
    repository = next((path for path in upwards if os.path.exists(path / ".git")), project.path)
    owners = dict.fromkeys((project.path, repository))
    for state in states:
        for owner in owners:
            yield from settings.mcp_servers(state.part("projects").part(owner.as_posix()))
    yield from settings.mcp_servers(project.json(project.path / ".mcp.json"))
    yield from documents.project_instructions(project)

    config = project.path / ".claude"
    # In the user's own folder, all but the local settings are the global setup.
    is_global = any(root.path == config for root in roots)
    for name in ("settings.local.json",) if is_global else ("settings.json", "settings.local.json"):
        chosen = project.json(config / name)
        yield from settings.hooks(chosen)
        yield from settings.permissions(chosen)
    if not is_global:
        yield from documents.documents_in(project, config)
    for root in roots:
        for owner in owners:
            yield from documents.auto_memory(root, owner)


def _listed(project: Project, user: Path) -> pb.SetupProject:
    return pb.SetupProject(
        id=project.id,
        name=line(project_of(project.path) or project.path, NAME_CHARS),
        path=line(_from_home(project.path, user)),
        sessions=project.sessions,
        moved_at=project.moved_at,
    )


def _from_home(path: str, user: Path) -> str:
    return "~" + path.removeprefix(str(user)) if Path(path).is_relative_to(user) else path
