"""Builds sessions, runs and steps from what any client's parser recognises.

All text passes through here, so this is where it is redacted and bounded.
"""

import hashlib

import msgspec
from msgspec import Struct

from agentx_core.words import RunStatus, StepKind
from agentx_node.redaction import one_line, safe

SAID_CHARS = 100_000
THOUGHT_CHARS = 4000
EXCERPT_CHARS = 400
PROMPT_CHARS = 2000
REPLY_CHARS = 20_000
LINE_CHARS = 160
MAX_LISTED = 100


class PlanStep(Struct):
    id: str
    text: str
    status: str


class Link(Struct):
    label: str
    url: str


class SessionFacts(Struct, omit_defaults=True):
    id: str
    cwd: str = ""
    branch: str = ""
    title: str = ""
    title_is_custom: bool = False
    model: str = ""
    context_tokens: int = 0
    context_window: int = 0
    moved_at: int = 0
    resume_command: str = ""
    forked_from: str = ""
    background: bool = False
    plan: list[PlanStep] = []
    links: list[Link] = []


class OpenCall(Struct, array_like=True):
    position: int
    tool: str
    summary: str
    subject: str
    at: int


class RunFacts(Struct, omit_defaults=True):
    id: str
    session: str
    subagent: str
    source: str
    started_at: int
    moved_at: int
    prompt: str = ""
    subagent_type: str = ""
    description: str = ""
    reply: str = ""
    error: str = ""
    model: str = ""
    status: RunStatus = RunStatus.RUNNING
    steps: int = 0
    tool_calls: int = 0
    failed_calls: int = 0
    open_calls: dict[str, OpenCall] = {}


class Step(Struct, array_like=True, gc=False):
    run: str
    position: int
    kind: str
    at: int
    ended_at: int
    text: str
    summary: str = ""
    subject: str = ""
    tool: str = ""
    category: str = ""
    call_id: str = ""
    call_offset: int = 0
    failed: int = 0
    output: str = ""
    result_offset: int = 0


class LateResult(Struct, array_like=True):
    """The result of a call that an earlier read stored."""

    ended_at: int
    failed: int
    output: str
    result_offset: int
    run: str
    position: int


class Quota(Struct, array_like=True):
    window_minutes: int
    used_percent: float
    resets_at: int
    seen_at: int


class Timeline(Struct):
    """What one read of a transcript adds or changes."""

    sessions: list[SessionFacts] = []
    runs: list[RunFacts] = []
    steps: list[Step] = []
    results: list[LateResult] = []
    quotas: dict[int, Quota] = {}

    def __reduce__(self) -> tuple[object, ...]:
        # From a worker process: pickle takes five times as long over so many structs.
        return _unpack, (msgspec.msgpack.encode(self),)


def _unpack(data: bytes) -> Timeline:
    return msgspec.msgpack.decode(data, type=Timeline)


class Memory(Struct, omit_defaults=True):
    """What the next read of the transcript must know."""

    sessions: dict[str, SessionFacts] = {}
    runs: dict[str, RunFacts] = {}
    """The latest run of each session and subagent."""
    parser: dict[str, str] = {}


class TimelineBuilder:
    def __init__(self, state: bytes) -> None:
        self.memory = msgspec.msgpack.decode(state, type=Memory) if state else Memory()
        self._timeline = Timeline()
        self._changed_runs: dict[str, RunFacts] = {}
        self._calls: dict[str, Step] = {}

    def finish(self) -> tuple[Timeline, bytes]:
        self._timeline.sessions = list(self.memory.sessions.values())
        self._timeline.runs = list(self._changed_runs.values())
        return self._timeline, msgspec.msgpack.encode(self.memory)

    def session(self, id: str) -> SessionFacts:
        return self.memory.sessions.get(id) or self.memory.sessions.setdefault(id, SessionFacts(id))

    def latest_run(self, session: str, subagent: str) -> RunFacts | None:
        return self.memory.runs.get(f"{session}/{subagent}")

    def start_run(self, session: str, subagent: str, key: str, at: int, source: str) -> RunFacts:
        """`key` tells the run from the session's others, and is the same on every read."""
        if (previous := self.latest_run(session, subagent)) and (
            previous.status is RunStatus.RUNNING
        ):
            self.end_run(previous, RunStatus.STOPPED, previous.moved_at)
        id = hashlib.blake2b(f"{session}/{subagent}/{key}".encode(), digest_size=8).hexdigest()
        run = RunFacts(id, session, subagent, source, at, at)
        self.memory.runs[f"{session}/{subagent}"] = self._changed_runs[id] = run
        return run

    def end_run(self, run: RunFacts, status: RunStatus, at: int) -> None:
        run.status, run.moved_at = status, max(run.moved_at, at)
        self._changed_runs[run.id] = run

    def prompt(self, run: RunFacts, at: int, text: str) -> None:
        step = self._add(run, StepKind.PROMPT, at, safe(text, SAID_CHARS))
        run.prompt = run.prompt or _shortened(step.text, PROMPT_CHARS)

    def thought(self, run: RunFacts, at: int, text: str) -> None:
        self._add(run, StepKind.THOUGHT, at, safe(text, THOUGHT_CHARS))

    def reply(self, run: RunFacts, at: int, text: str, is_final: bool) -> None:
        step = self._add(run, StepKind.REPLY, at, safe(text, SAID_CHARS))
        if is_final:
            run.reply, run.status = _shortened(step.text, REPLY_CHARS), RunStatus.DONE

    def fail(self, run: RunFacts, at: int, text: str) -> None:
        step = self._add(run, StepKind.ERROR, at, safe(text, PROMPT_CHARS))
        step.failed, run.error, run.status = 1, step.text, RunStatus.FAILED

    def interrupt(self, run: RunFacts, at: int) -> None:
        self.note(run, at, "Interrupted")
        self.end_run(run, RunStatus.STOPPED, at)
        run.reply = ""

    def note(self, run: RunFacts, at: int, text: str) -> None:
        """Something that happened around the agent's work, and is no work itself."""
        before = run.status, run.moved_at, run.error
        self._add(run, StepKind.NOTE, at, one_line(text, LINE_CHARS))
        run.status, run.moved_at, run.error = before

    def call(
        self,
        run: RunFacts,
        at: int,
        offset: int,
        *,
        id: str,
        tool: str,
        category: str,
        summary: str,
        subject: str,
        arguments: str,
    ) -> None:
        if id in run.open_calls:
            return
        step = self._calls[id] = self._add(run, StepKind.TOOL, at, safe(arguments, EXCERPT_CHARS))
        step.summary, step.tool = one_line(summary, LINE_CHARS), tool[:LINE_CHARS]
        step.subject = one_line(subject, LINE_CHARS)
        step.ended_at, step.category, step.call_id, step.call_offset = 0, category, id, offset
        run.open_calls[id] = OpenCall(step.position, step.tool, step.summary, step.subject, at)
        # What looked like the answer was only a word before more work.
        run.tool_calls, run.reply = run.tool_calls + 1, ""

    def result(
        self, run: RunFacts, at: int, offset: int, *, id: str, output: str, failed: bool
    ) -> None:
        if not (call := run.open_calls.pop(id, None)):
            return
        run.failed_calls += failed
        self.end_run(run, run.status, at)
        outcome = (max(at, call.at), int(failed), safe(output, EXCERPT_CHARS), offset)
        if step := self._calls.pop(id, None):
            step.ended_at, step.failed, step.output, step.result_offset = outcome
        else:
            self._timeline.results.append(LateResult(*outcome, run.id, call.position))

    def set_title(self, session: SessionFacts, title: str, is_custom: bool) -> None:
        if is_custom or not session.title_is_custom:
            session.title, session.title_is_custom = one_line(title, LINE_CHARS), is_custom

    def set_plan_step(self, session: SessionFacts, id: str, text: str, status: str) -> None:
        step = next((step for step in session.plan if step.id == id), None)
        if step is None:
            if not text:
                return
            step = PlanStep(id[:LINE_CHARS], "", "pending")
            session.plan = [*session.plan, step][-MAX_LISTED:]
        step.text = one_line(text, LINE_CHARS) or step.text
        step.status = status[:LINE_CHARS] or step.status

    def add_link(self, session: SessionFacts, label: str, url: str) -> None:
        link = Link(one_line(label, LINE_CHARS), one_line(url, PROMPT_CHARS))
        if link not in session.links:
            session.links = [*session.links, link][-MAX_LISTED:]

    def set_quota(self, quota: Quota) -> None:
        self._timeline.quotas[quota.window_minutes] = quota

    def _add(self, run: RunFacts, kind: StepKind, at: int, text: str) -> Step:
        run.steps += 1
        run.error = ""
        self.end_run(run, RunStatus.RUNNING, at)
        step = Step(run.id, run.steps, kind.value, at, at, text)
        self._timeline.steps.append(step)
        return step


def _shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
