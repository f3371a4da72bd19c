"""A session as Markdown in which an agent's HTML and images stay text."""

import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt

from agentx_aggregator.hub.posts import Post
from agentx_aggregator.hub.wording import exact_time
from agentx_core.calendar import Calendar
from agentx_core.figures import dollars
from agentx_core.words import StepKind
from agentx_proto.v1 import mesh_pb2 as pb

_BLOCKS = MarkdownIt("commonmark", {"html": False}).disable("inline")
# A code span is passed over. Then come an escaped character, a tag's start and an image's.
_ACTIVE = re.compile(r"(?<!`)(`{1,3})(?!`)[^`|]{1,500}\1(?!`)|\\.|(<|!(?=\[)|`)")


def as_markdown(
    post: Post, runs: Iterable[tuple[pb.Run, list[pb.Step]]], calendar: Calendar
) -> str:
    facts = (post.session.agent, post.machine, post.session.project, dollars(post.cost_usd))
    parts = [f"# {_inert(post.title)}", _inert(" · ".join(filter(None, facts)))]
    if post.origin.share != "full":
        parts.append(f"Text is withheld: this export is at the level {post.origin.share}.")
    for run, steps in runs:
        what = f"Subagent {run.description or run.subagent_type}" if run.subagent else "Run"
        parts.append(f"## {_inert(what)} · {exact_time(calendar, run.started_at)} · {run.status}")
        parts += (part for step in steps for part in _step(step) if part)
    return "\n\n".join(parts) + "\n"


def _step(step: pb.Step) -> Iterator[str]:
    if step.kind == StepKind.TOOL:
        yield f"**{_inert(step.tool)}**{' (failed)' * step.failed} {_inert(step.summary)}".strip()
        yield from (_fenced(step.text), _fenced(step.diff, "diff"), _fenced(step.output))
    else:
        yield f"**{_inert(step.kind).capitalize()}**"
        yield _reply(step.text) if step.kind == StepKind.REPLY else _fenced(step.text)


def _reply(text: str) -> str:
    """Quoted, so that a code block left open ends with the reply."""
    lines = re.split(r"\r\n?|\n", text)
    blocks = _BLOCKS.parse(text)
    spans = (block.map for block in blocks if block.type == "fence" and block.map)
    code = {number for span in spans for number in range(*span)}
    quoted = (f"> {line if n in code else _inert(line)}".rstrip() for n, line in enumerate(lines))
    return "\n".join(quoted) if text else ""


def _inert(line: str) -> str:
    return _ACTIVE.sub(lambda found: f"\\{found[2]}" if found[2] else found[0], line)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}" if text else ""
