"""Asks machines for their lanes all at once, and lets none of them hold up the others."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from agentx_aggregator.fleet.fleet import READ_SECONDS, Fleet, Missing
from agentx_keys.tls import TOO_SLOW
from agentx_proto.share import Level, limit
from agentx_proto.v1 import mesh_pb2 as pb

KEPT_SECONDS = 15.0


@dataclass(slots=True)
class _Asked:
    task: asyncio.Task[None] | None = None
    answer: pb.Lanes | Missing | None = None
    at: float = 0


class LatestLanes:
    """A slow machine's answer arrives after its page has gone, and serves the next one."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._asked: dict[tuple[str, int, Level], _Asked] = {}

    async def of(
        self, machines: Sequence[str], window_ms: int, cap: Level, patience_seconds: float
    ) -> tuple[list[pb.Lanes], list[Missing]]:
        now = time.monotonic()
        self._asked = {key: old for key, old in self._asked.items() if now - old.at < KEPT_SECONDS}
        asked = {
            id: self._asked.setdefault((id, window_ms, cap), _Asked(at=now)) for id in machines
        }
        started = []
        for id, each in asked.items():
            if each.task is None or each.task.done():
                request = pb.ListLanesRequest(window_ms=window_ms, cap=cap)
                each.task = self._fleet.tasks.start(self._ask(id, request, each))
                started.append(each.task)
        if started:
            await asyncio.wait(started, timeout=patience_seconds)

        answers, missing = [], []
        for id, each in asked.items():
            if isinstance(each.answer, pb.Lanes):
                answers.append(limit(each.answer, self._fleet.last_word_from(id)[0]))
            else:
                missing.append(each.answer or Missing(self._fleet.name_of(id), TOO_SLOW, True))
        return answers, missing

    async def _ask(self, id: str, request: pb.ListLanesRequest, asked: _Asked) -> None:
        asked.answer = await self._fleet.ask(id, "ListLanes", request, pb.Lanes, READ_SECONDS)
        asked.at = time.monotonic()
