"""What the store knows of Claude Code: its projects, their sessions, and what those used."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentx_core.figures import counted
from agentx_core.store.database import Db
from agentx_node.collectors.claude_code import ClaudeCode
from agentx_node.setup.items import item
from agentx_proto.v1 import mesh_pb2 as pb

MAX_SESSIONS = 100

_WORKTREE = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\].*", re.S)
_SESSIONS = """sessions.agent = :agent AND sessions.runs > 0
    AND (:folders IS NULL OR sessions.cwd IN (SELECT value FROM json_each(:folders)))"""
# A fork's copies of earlier runs are not uses.
_RUNS = f"""WITH own AS NOT MATERIALIZED (
    SELECT runs.* FROM sessions CROSS JOIN runs ON runs.session = sessions.id
    WHERE {_SESSIONS} AND NOT runs.inherited)"""
_USES = f"""{_RUNS}
    SELECT 'agent', subagent_type FROM own WHERE subagent != ''
    UNION ALL SELECT 'skill', substr(prompt, 1, 200) FROM own
        WHERE subagent = '' AND prompt GLOB '/*'
    UNION ALL SELECT iif(category = 'mcp', 'mcp', 'skill'), iif(category = 'mcp', tool, subject)
        FROM own CROSS JOIN steps ON steps.run = own.id
        WHERE category = 'mcp' OR tool IN ('Skill', 'SlashCommand')"""


@dataclass(slots=True)
class Project:
    path: str
    sessions: int = 0
    moved_at: int = 0
    folders: list[str] = field(default_factory=list)
    """Where its sessions ran: the project itself, and its worktrees."""

    @property
    def id(self) -> str:
        return hashlib.blake2b(self.path.encode(errors="replace"), digest_size=8).hexdigest()


def known_projects(db: Db, remembered: Iterable[str]) -> list[Project]:
    """The latest first. The client remembers folders whose transcripts it has long deleted."""
    rows = db.execute(
        "SELECT cwd, sum(runs > 0), max(moved_at) FROM sessions WHERE agent = ? GROUP BY cwd",
        (ClaudeCode.agent,),
    )
    projects: dict[str, Project] = {}
    for folder, sessions, moved_at in (*rows, *((folder, 0, 0) for folder in remembered)):
        if path := _WORKTREE.sub("", folder):
            project = projects.setdefault(path, Project(path))
            project.sessions += sessions
            project.moved_at = max(project.moved_at, moved_at)
            project.folders.append(folder)
    return sorted(projects.values(), key=lambda project: (-project.moved_at, project.path))


def latest_sessions(db: Db, project: Project | None) -> list[pb.SetupItem]:
    """A session has no file to open, so its `path` is the id of its post."""
    rows = db.execute(
        f"""SELECT id, title, request, project, branch, runs, moved_at FROM sessions
            WHERE {_SESSIONS} ORDER BY moved_at DESC LIMIT {MAX_SESSIONS}""",
        _scope(project),
    )
    items = []
    for id, title, request, name, branch, runs, moved_at in rows:
        about = " · ".join(filter(None, ("" if project else name, branch, counted(runs, "run"))))
        items.append(item("sessions", title or request or "Untitled", id, about))
        items[-1].changed_at = moved_at
    return items


class Uses:
    """How often each name was used in a project, or in all of them."""

    def __init__(self, db: Db, project: Project | None) -> None:
        self._counts = Counter[tuple[str, str]]()
        for kind, text in db.execute(_USES, _scope(project)):
            if kind == "mcp":
                text = text.removeprefix("mcp__").partition("__")[0]
            elif kind == "skill":
                text = re.split(r"\s", text.removeprefix("/"), maxsplit=1)[0]
            self._counts[kind, text] += 1

    def of(self, each: pb.SetupItem) -> int | None:
        match each.kind:
            case "agents":
                return self._counts["agent", each.name]
            # Either can be typed after a slash, or be called by the model.
            case "skills" | "commands":
                return self._counts["skill", each.name.removeprefix("/")]
            case "mcp":
                return self._counts["mcp", re.sub(r"[^A-Za-z0-9_-]", "_", each.name)]
            case "plugins":
                plugin = each.name.partition("@")[0]
                own = (f"{plugin}:", f"plugin_{plugin}_")
                return sum(n for (_, name), n in self._counts.items() if name.startswith(own))
        return None


def _scope(project: Project | None) -> dict[str, str | None]:
    return {"agent": ClaudeCode.agent, "folders": json.dumps(project.folders) if project else None}
