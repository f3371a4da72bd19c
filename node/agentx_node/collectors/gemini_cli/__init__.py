"""Gemini CLI: its transcripts, old and new, and its running sessions.

Each parser is imported on use, since a report on unchanged files needs none of them.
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
from agentx_node.collectors.folders import roots_of, walk

if TYPE_CHECKING:
    from agentx_core.prices.table import Prices
    from agentx_node.collectors.gemini_cli.presence import LiveSessions
    from agentx_node.collectors.timeline import Timeline


class GeminiCli:
    agent = "gemini-cli"

    def __init__(self, env: Mapping[str, str], settings: Settings) -> None:
        homes = filter(None, ("~", env.get("GEMINI_CLI_HOME")))
        # Under the macOS sandbox the client may write only to the cache.
        usual = [f"{home}/{root}" for home in homes for root in (".gemini", ".cache/.gemini")]
        self.roots = roots_of(self.agent, usual, env, settings)

    def watched(self) -> list[str]:
        return [os.path.join(root, "tmp") for root in self.roots]

    def find(self, under: str | None = None) -> Iterator[Transcript | Unreadable]:
        for projects in self.watched():
            if under is None or (under + os.sep).startswith(projects + os.sep):
                yield from _find_chats(projects, under or projects)

    def read_spend(
        self, path: str, after: Cursor | None, prices: Prices
    ) -> tuple[Spending, Cursor]:
        from agentx_node.collectors.gemini_cli.spend import read_spend

        return read_spend(path, after, prices)

    def read_timeline(self, path: str, after: Cursor | None) -> tuple[Timeline, Cursor]:
        from agentx_node.collectors.gemini_cli.timeline import read_timeline

        root = next(root for root in self.roots if path.startswith(root + os.sep))
        return read_timeline(path, after, "" if root == self.roots[0] else os.path.dirname(root))

    def read_tool_call(
        self, path: str, call_id: str, call_offset: int, result_offset: int
    ) -> ToolDetail | None:
        from agentx_node.collectors.gemini_cli.tools import read_tool_call

        return read_tool_call(path, call_id, call_offset, result_offset)

    def presence(self) -> list[Presence] | None:
        return self._live.read() if any(map(os.path.isdir, self.watched())) else []

    @cached_property
    def _live(self) -> LiveSessions:
        from agentx_node.collectors.gemini_cli.presence import LiveSessions

        return LiveSessions(self.roots)


def _find_chats(projects: str, under: str) -> Iterator[Transcript | Unreadable]:
    """A project's other folders hold checkpoints and logs, which are JSON too."""
    match under[len(projects) :].split(os.sep)[1:]:
        case []:
            try:
                for name in os.listdir(projects):
                    yield from _find_chats(projects, os.path.join(projects, name))
            except (FileNotFoundError, NotADirectoryError):
                return
            except OSError as error:
                yield Unreadable(projects, error.strerror or str(error))
        case [_]:
            yield from _find_chats(projects, os.path.join(under, "chats"))
        case [_, "chats", *_]:
            yield from walk(under, lambda name: name.endswith((".jsonl", ".json")))
