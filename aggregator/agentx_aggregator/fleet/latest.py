"""Asks several machines at once, and lets none of them hold up the others."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agentx_aggregator.fleet.fleet import READ_SECONDS, Fleet, Missing
from agentx_aggregator.fleet.machine import Reply, Request
from agentx_keys.tls import TOO_SLOW
from agentx_proto.share import limit

KEPT_SECONDS = 15.0


@dataclass(slots=True)
class _Asked:
    at: float
    task: asyncio.Task[None] | None = None
    answer: Any = None


class Latest:
    """A slow machine's answer arrives after its page has gone, and serves the next one."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._asked: dict[tuple[str, str, bytes], _Asked] = {}

    async def ask(
        self,
        machines: Iterable[str],
        method: str,
        request: Request,
        reply: type[Reply],
        patience_seconds: float,
    ) -> tuple[dict[str, Reply], list[Missing]]:
        """Each machine's newest answer, by its id, and those that have given none."""
        fleet, now, question = self._fleet, time.monotonic(), request.SerializeToString()
        self._asked = {key: old for key, old in self._asked.items() if now - old.at < KEPT_SECONDS}
        asked = {id: self._asked.setdefault((id, method, question), _Asked(now)) for id in machines}

        async def renew(id: str) -> None:
            asked[id].answer = await fleet.ask(id, method, request, reply, READ_SECONDS)
            asked[id].at = time.monotonic()

        started = []
        for id, each in asked.items():
            if each.task is None or each.task.done():
                each.task = fleet.tasks.start(renew(id))
                started.append(each.task)
        if started:
            await asyncio.wait(started, timeout=patience_seconds)

        answers, missing = {}, []
        for id, each in asked.items():
            if isinstance(each.answer, reply):
                # The machine may have lowered its level since.
                answers[id] = limit(each.answer, fleet.last_word_from(id)[0])
            else:
                missing.append(each.answer or Missing(fleet.name_of(id), TOO_SLOW, may_answer=True))
        return answers, missing
