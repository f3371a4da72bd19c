"""Claude Code: its transcripts, its running sessions and its background jobs.

Each parser is imported on use, since a report on unchanged files needs none of them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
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
from agentx_node.collectors.claude_code.files import is_transcript
from agentx_node.collectors.folders import roots_of, walk

if TYPE_CHECKING:
    from agentx_core.prices.table import Prices
    from agentx_node.collectors.timeline import Timeline


class ClaudeCode:
    agent = "claude-code"

    def __init__(self, env: Mapping[str, str], settings: Settings) -> None:
        usual = ["~/.claude", "~/.config/claude", *env.get("CLAUDE_CONFIG_DIR", "").split(",")]
        if config := env.get("XDG_CONFIG_HOME"):
            usual.append(os.path.join(config, "claude"))
        self.roots = roots_of(self.agent, usual, env, settings)
        self._last_read: dict[str, Presence] = {}

    def watched(self) -> list[str]:
        parts = ("projects", "sessions", "jobs")
        return [os.path.join(root, part) for root in self.roots for part in parts]

    def find(self, under: str | None = None) -> Iterator[Transcript | Unreadable]:
        for root in self.roots:
            projects = os.path.join(root, "projects")
            if under is None or (under + os.sep).startswith(projects + os.sep):
                yield from walk(under or projects, is_transcript)

    def read_spend(
        self, path: str, after: Cursor | None, prices: Prices
    ) -> tuple[Spending, Cursor]:
        from agentx_node.collectors.claude_code.spend import read_spend

        return read_spend(path, after, prices)

    def read_timeline(self, path: str, after: Cursor | None) -> tuple[Timeline, Cursor]:
        from agentx_node.collectors.claude_code.timeline import read_timeline

        root = next(root for root in self.roots if path.startswith(root + os.sep))
        return read_timeline(path, after, root, is_default_root=root == self.roots[0])

    def read_tool_call(
        self, path: str, call_id: str, call_offset: int, result_offset: int
    ) -> ToolDetail | None:
        from agentx_node.collectors.claude_code.tool_detail import read_tool_call

        return read_tool_call(path, call_id, call_offset, result_offset)

    def presence(self) -> list[Presence] | None:
        from agentx_node.collectors.claude_code.presence import read_presence

        found = read_presence(self.roots, self._last_read)
        self._last_read = found or {}
        return None if found is None else list(found.values())
