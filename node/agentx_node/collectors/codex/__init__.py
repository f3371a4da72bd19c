"""Codex: its rollouts, one file for each thread, and the threads that are loaded.

Each parser is imported on use, since a report on unchanged files needs none of them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from agentx_core.settings import Settings
from agentx_node.collectors.base import (
    STOPPED_EARLY,
    Cursor,
    Presence,
    Spending,
    ToolDetail,
    Transcript,
    Unreadable,
)
from agentx_node.collectors.codex.files import (
    FOLDERS,
    NAMES,
    is_rollout,
    thread_names,
    thread_of,
    with_name,
)
from agentx_node.collectors.folders import roots_of, walk

if TYPE_CHECKING:
    from agentx_core.prices.table import Prices
    from agentx_node.collectors.codex.presence import LoadedThreads
    from agentx_node.collectors.timeline import Timeline


class Codex:
    agent = "codex"

    def __init__(self, env: Mapping[str, str], settings: Settings) -> None:
        usual = ["~/.codex", *env.get("CODEX_HOME", "").split(",")]
        self.roots = roots_of(self.agent, usual, env, settings)
        self._newest: dict[str, Transcript] = {}
        self._loaded: LoadedThreads | None = None

    def __getstate__(self) -> dict[str, object]:
        # A worker only reads, and the rest grows with the history.
        return {"roots": self.roots}

    def watched(self) -> list[str]:
        return [os.path.join(root, part) for root in self.roots for part in (*FOLDERS, NAMES)]

    def find(self, under: str | None = None) -> Iterator[Transcript | Unreadable]:
        if under is None:
            self._newest.clear()
        for root in self.roots:
            for folder in (os.path.join(root, part) for part in FOLDERS):
                if under in (None, os.path.join(root, NAMES)):
                    yield from self._rollouts(root, folder)
                elif under and (under + os.sep).startswith(folder + os.sep):
                    yield from self._rollouts(root, under)

    def read_spend(
        self, path: str, after: Cursor | None, prices: Prices
    ) -> tuple[Spending, Cursor]:
        from agentx_node.collectors.codex.spend import read_spend

        spending, cursor = read_spend(path, after, prices)
        return spending, _named(cursor, self._name_of(path))

    def read_timeline(self, path: str, after: Cursor | None) -> tuple[Timeline, Cursor]:
        from agentx_node.collectors.codex.timeline import read_timeline

        root, name = self._root_of(path), self._name_of(path)
        timeline, cursor = read_timeline(path, after, name, "" if root == self.roots[0] else root)
        return timeline, _named(cursor, name)

    def read_tool_call(
        self, path: str, call_id: str, call_offset: int, result_offset: int
    ) -> ToolDetail | None:
        from agentx_node.collectors.codex.tool_detail import read_tool_call

        return read_tool_call(path, call_id, call_offset, result_offset)

    def presence(self) -> list[Presence] | None:
        from agentx_node.collectors.codex.presence import LoadedThreads

        self._loaded = self._loaded or LoadedThreads(self.roots)
        return self._loaded.presence(self._newest)

    def _rollouts(self, root: str, top: str) -> Iterator[Transcript | Unreadable]:
        names = thread_names(root)
        for file in walk(top, is_rollout):
            if isinstance(file, Unreadable):
                yield file
                continue
            thread = thread_of(file.path)
            # After a revert a thread has two files, and only the newer one grows.
            if file.changed_ns >= self._newest.get(thread, file).changed_ns:
                self._newest[thread] = file
            yield file._replace(changed_ns=with_name(file.changed_ns, names.get(thread, "")))

    def _root_of(self, path: str) -> str:
        return max((root for root in self.roots if path.startswith(root + os.sep)), key=len)

    def _name_of(self, path: str) -> str:
        return thread_names(self._root_of(path)).get(thread_of(path), "")


def _named(cursor: Cursor, name: str) -> Cursor:
    if cursor.changed_ns == STOPPED_EARLY:
        return cursor
    return cursor._replace(changed_ns=with_name(cursor.changed_ns, name))
