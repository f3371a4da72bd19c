"""Which sessions are running, from the process list, their last messages and the log.

In the database, a call that waits for approval is just a call that has reported nothing yet.
Only the log says that a question was put, and it names the permission but not the session.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from agentx_core.words import SessionState
from agentx_node.collectors.base import Cursor, Presence, Transcript
from agentx_node.collectors.opencode.database import Database, open_database
from agentx_node.collectors.opencode.files import log_of, stamp
from agentx_node.collectors.opencode.rows import Session
from agentx_node.collectors.opencode.tools import category_of
from agentx_node.collectors.running import ClientFinder, RunningClient
from agentx_node.collectors.tail import Tail

_ASKING = re.compile(rb"timestamp=(\S+) \S+ \S+ message=asking id=per_\w+ permission=(\S+)")
# These run sessions in any folder.
_SERVERS = ("serve", "web", "acp")
# Any tool may have to ask for these.
_GENERAL_PERMISSIONS = ("external_directory", "doom_loop")
# The log's line can be written just before the call's row.
_SLACK_MS = 250


class _Activity(NamedTuple):
    session: Session
    is_at_work: bool
    since: int
    silent_calls: list[tuple[str, int]]
    """The tool and start of each call that has neither ended nor reported progress."""


class LiveSessions:
    def __init__(self, roots: list[str]) -> None:
        self._logs: dict[str, Cursor | None] = dict.fromkeys(map(log_of, roots))
        self._clients = ClientFinder(r"\.?opencode(?:\.exe)?")
        self._asked_at: dict[str, int] = {}
        self._read: dict[str, tuple[tuple[Transcript, int], list[_Activity]]] = {}

    def read(self, databases: list[str]) -> list[Presence]:
        clients = self._clients.running()
        if not clients:
            return []
        activities = [one for path in databases for one in self._since(path, clients[-1])]
        if any(one.silent_calls for one in activities):
            self._read_logs()
        found, taken = [], set()
        for one in activities:
            owners = [client for client in clients if _may_run(client, one.session)]
            free = next((client for client in owners if client not in taken), None)
            # Each client keeps its latest session open, and any number may be at work in it.
            if owners and (one.is_at_work or (free and not one.session.subagent)):
                found += self._presence(one, owners[-1])
                taken |= set() if one.session.subagent else {free}
        return found

    def _presence(self, one: _Activity, client: RunningClient) -> list[Presence]:
        """A subagent speaks for its session only when it needs someone."""
        session = one.session
        state = SessionState.WORKING if one.is_at_work else SessionState.IDLE
        presence = Presence(session.root, session.cwd, state, one.since, client.started_at)
        for tool, at in one.silent_calls:
            permissions = (tool, category_of(tool), *_GENERAL_PERMISSIONS)
            is_asked = any(self._asked_at.get(name, 0) >= at - _SLACK_MS for name in permissions)
            if is_asked or tool == "question":
                waiting = presence._replace(state=SessionState.NEEDS_YOU, state_since=at)
                return [waiting._replace(waiting_for="permission" if is_asked else "answer")]
        return [] if session.subagent else [presence]

    def _since(self, path: str, oldest: RunningClient) -> list[_Activity]:
        """Opening a database can wake the file watcher, so an unchanged one stays shut."""
        with suppress(OSError):
            key = stamp(path), oldest.started_at
            if path not in self._read or self._read[path][0] != key:
                # Should this fail, the sessions stay as they last were.
                known = self._read[path][1] if path in self._read else []
                self._read[path] = key, known
                with open_database(path) as database:
                    self._read[path] = key, _activities(database, oldest.started_at, known)
            return self._read[path][1]
        return []

    def _read_logs(self) -> None:
        for path, cursor in self._logs.items():
            with suppress(OSError), Tail(path, cursor) as tail:
                for _, line in tail.lines(b" message=asking "):
                    if asked := _ASKING.match(line):
                        time, permission = (
                            word.decode(errors="replace") for word in asked.groups()
                        )
                        self._asked_at[permission] = tail.instant(time, 0)
                self._logs[path] = tail.cursor(b"")


def _activities(database: Database, since: int, known: list[_Activity]) -> list[_Activity]:
    """Newest first. A server gathers many sessions, so those that have settled are not reread."""
    settled = {one.session: one for one in known[1:] if not one.is_at_work}
    sessions = filter(None, map(database.session, database.sessions_updated_since(since)))
    return [settled.get(session) or _activity(database, session, since) for session in sessions]


def _activity(database: Database, session: Session, since: int) -> _Activity:
    # The one before the last is still at work if a prompt has been queued behind it.
    messages = database.messages(session, last=2)
    if not messages or messages[-1].at < since:
        return _Activity(session, False, session.updated_at, [])
    if (last := messages[-1]).ends_turn:
        return _Activity(session, False, database.instant(last.completed_at, last.at), [])
    silent = [
        (call.tool, call.at)
        for message in messages
        for call in message.calls
        if call.state.status == "running" and not call.state.metadata and call.at >= since
    ]
    return _Activity(session, True, database.prompted_at(session) or last.at, silent)


def _may_run(client: RunningClient, session: Session) -> bool:
    is_there = client.subcommand in _SERVERS or client.cwd == os.path.realpath(session.cwd)
    return is_there and client.started_at <= session.updated_at
