"""opencode: its SQLite databases and its running sessions.

A database is one transcript, whose cursor knows which sessions to read again. So a report on an
unchanged one opens nothing, and needs none of the parsers, which are imported on use.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from agentx_core.settings import Settings
from agentx_node.collectors.base import (
    Cursor,
    Presence,
    Spending,
    ToolDetail,
    Transcript,
    Unreadable,
)
from agentx_node.collectors.folders import roots_of
from agentx_node.collectors.opencode.files import USUAL_DATABASE, WAL, databases_in, log_of, stamp

if TYPE_CHECKING:
    from agentx_core.prices.table import Prices
    from agentx_node.collectors.opencode.presence import LiveSessions
    from agentx_node.collectors.timeline import Timeline


class Opencode:
    agent = "opencode"

    def __init__(self, env: Mapping[str, str], settings: Settings) -> None:
        data = os.path.join(env.get("XDG_DATA_HOME") or "~/.local/share", "opencode")
        self.roots = roots_of(self.agent, [data, "~/.local/share/opencode"], env, settings)
        # The client takes a relative name to be in its data folder.
        named = env.get("OPENCODE_DB")
        self._named = [os.path.abspath(os.path.join(self.roots[0], named))] if named else []

    def watched(self) -> list[str]:
        """Files, since the folder also holds whole worktrees."""
        databases = [path + end for path in self._databases() for end in ("", WAL)]
        return databases + [log_of(root) for root in self.roots]

    def find(self, under: str | None = None) -> Iterator[Transcript | Unreadable]:
        for path in self._databases():
            if under in (None, path, path + WAL, os.path.dirname(path)):
                try:
                    yield stamp(path)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    yield Unreadable(path, error.strerror or str(error))

    def read_spend(
        self, path: str, after: Cursor | None, prices: Prices
    ) -> tuple[Spending, Cursor]:
        from agentx_node.collectors.opencode.spend import read_spend

        return read_spend(path, after, prices)

    def read_timeline(self, path: str, after: Cursor | None) -> tuple[Timeline, Cursor]:
        from agentx_node.collectors.opencode.timeline import read_timeline

        return read_timeline(path, after, path == os.path.join(self.roots[0], USUAL_DATABASE))

    def read_tool_call(
        self, path: str, call_id: str, call_offset: int, result_offset: int
    ) -> ToolDetail | None:
        from agentx_node.collectors.opencode.tools import read_tool_call

        return read_tool_call(path, call_id)

    def presence(self) -> list[Presence] | None:
        present = list(filter(os.path.isfile, self._databases()))
        return self._live.read(present) if present else []

    def _databases(self) -> list[str]:
        found = (path for root in self.roots for path in databases_in(root))
        return list(dict.fromkeys((*found, *self._named)))

    @cached_property
    def _live(self) -> LiveSessions:
        from agentx_node.collectors.opencode.presence import LiveSessions

        return LiveSessions(self.roots)
