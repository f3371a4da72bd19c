"""Which sessions are running: each client in the process list has the newest of its folder.

The state is that of the session's latest run. A call that waits for approval is written exactly
like one that runs, so only a question shows as needing someone.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agentx_core.words import RunStatus, SessionState
from agentx_node.collectors.base import Cursor, Presence, Transcript
from agentx_node.collectors.gemini_cli.files import cwd_of, origin_of
from agentx_node.collectors.gemini_cli.timeline import read_timeline
from agentx_node.collectors.running import ClientFinder, RunningClient
from agentx_node.collectors.timeline import TimelineBuilder


class LiveSessions:
    def __init__(self, roots: list[str]) -> None:
        self._roots = roots
        self._clients = ClientFinder(r"gemini(?:\.m?js)?|gemini-cli[/\\]dist[/\\]index\.js")
        self._cursors: dict[str, Cursor] = {}
        self._cwds: dict[Path, str] = {}

    def read(self) -> list[Presence]:
        live: dict[str, Presence] = {}
        for client in self._clients.running():
            written = (
                file
                for file in self._sessions_in(client.cwd)
                if file.changed_ns // 1_000_000 >= client.started_at and file.path not in live
            )
            if newest := max(written, key=lambda file: file.changed_ns, default=None):
                with suppress(OSError):
                    live[newest.path] = self._presence(newest, client)
        self._cursors = {path: self._cursors[path] for path in live}
        return list(live.values())

    def _sessions_in(self, cwd: str) -> Iterable[Transcript]:
        for project in (each for root in self._roots for each in Path(root).glob("tmp/*")):
            if not self._cwds.get(project):
                self._cwds[project] = (named := cwd_of(project)) and os.path.realpath(named)
            for path in project.glob("chats/*.json*") if self._cwds[project] == cwd else ():
                with suppress(OSError):
                    found = path.stat()
                    yield Transcript(str(path), found.st_size, found.st_mtime_ns)

    def _presence(self, file: Transcript, client: RunningClient) -> Presence:
        cursor = self._cursors.get(file.path)
        if cursor is None or (cursor.size, cursor.changed_ns) != file[1:]:
            cursor = self._cursors[file.path] = read_timeline(file.path, cursor, "")[1]
        session, _, cwd = origin_of(file.path)
        run, started_at = TimelineBuilder(cursor.state).latest_run(session, ""), client.started_at
        # A run from before this client started was left by one that has gone.
        if run is None or run.moved_at < started_at:
            return Presence(session, cwd, SessionState.IDLE, started_at, started_at)
        if run.status is not RunStatus.RUNNING:
            return Presence(session, cwd, SessionState.IDLE, run.moved_at, started_at)
        for call in run.open_calls.values():
            if call.tool == "ask_user":
                return Presence(session, cwd, SessionState.NEEDS_YOU, call.at, started_at, "answer")
        return Presence(session, cwd, SessionState.WORKING, run.started_at, started_at)
