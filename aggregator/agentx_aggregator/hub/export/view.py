"""A whole session as one file: Markdown, HTML or JSON."""

import asyncio
import re
from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.fleet import READ_SECONDS, Missing
from agentx_aggregator.fleet.records import Held, Place, Records
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.export.as_markdown import as_markdown
from agentx_aggregator.hub.feed.view import find_post
from agentx_aggregator.hub.posts import Post
from agentx_aggregator.hub.rendering import as_html, as_json
from agentx_core.errors import AgentXError
from agentx_core.store.spend import FOREVER
from agentx_proto.v1 import mesh_pb2 as pb

MAX_BYTES = 100_000_000
_EVERY = 1_000_000


@dataclass(frozen=True, slots=True)
class Exported:
    post: Post
    runs: list[tuple[pb.Run, list[pb.Step]]]
    """Turns and subagents, in the order in which they began."""


async def export(request: web.Request) -> web.Response:
    visit = Visit(request)
    exported, form = await _gather(visit), visit.part("form")
    if form == "json":
        runs = [{"run": run, "steps": steps} for run, steps in exported.runs]
        response = as_json({"post": exported.post, "runs": runs})
    elif form == "html":
        response = await asyncio.to_thread(as_html, visit, "export/session.html", page=exported)
    else:
        text = await asyncio.to_thread(as_markdown, exported.post, exported.runs, visit.calendar)
        response = web.Response(text=text, content_type="text/markdown")
    name = re.sub(r"[^a-z0-9]+", "-", exported.post.title.lower())[:50].strip("-") or "session"
    response.headers["Content-Disposition"] = f'attachment; filename="{name}.{form}"'
    return response


async def _gather(visit: Visit) -> Exported:
    def find(records: Records) -> tuple[Post, list[Held[pb.Run]]]:
        post = find_post(visit, records, visit.part("id"))
        turns = records.thread(post.id, Place(), _EVERY)[::-1]
        runs = [*turns, *records.subagents(post.id, 0, FOREVER, _EVERY)]
        return post, sorted(runs, key=lambda held: held.record.started_at)

    post, found = await visit.read(find)
    runs, size = [], 0
    for held in found:
        steps: list[pb.Step] = []
        while len(steps) < held.record.steps:
            asked = pb.ListStepsRequest(
                cap=visit.level, run=held.record.id, first=len(steps) + 1, limit=_EVERY, whole=True
            )
            answer = await visit.fleet.ask(held.machine, "ListSteps", asked, pb.Steps, READ_SECONDS)
            if isinstance(answer, Missing):
                raise AgentXError(
                    f"Not exported: {answer.machine} does not answer. {answer.reason}"
                )
            if (size := size + answer.ByteSize()) > MAX_BYTES:
                raise AgentXError(f"Not exported: the session is over {MAX_BYTES // 10**6} MB.")
            if not answer.steps:
                break
            steps += answer.steps
        runs.append((held.record, steps))
    return Exported(post, runs)
