"""Turns a rollout's lines into runs and steps.

What was said comes from the events, since the model's own items repeat it among instructions.
"""

from contextlib import suppress
from typing import Any

import msgspec

from agentx_core.words import RunStatus
from agentx_node.collectors.base import Cursor
from agentx_node.collectors.codex.compressed import open_rollout
from agentx_node.collectors.codex.files import thread_of
from agentx_node.collectors.codex.lines import CALLS, LINES, OUTPUTS, Line, Payload, Usage
from agentx_node.collectors.codex.quotas import quotas_of
from agentx_node.collectors.codex.thread import Thread
from agentx_node.collectors.codex.tools import (
    SCRIPT,
    Call,
    action_of,
    call_of,
    outcome_of,
    text_of,
)
from agentx_node.collectors.resuming import resume_command
from agentx_node.collectors.tail import UNDECODABLE, Tail
from agentx_node.collectors.timeline import (
    LINE_CHARS,
    RunFacts,
    SessionFacts,
    Timeline,
    TimelineBuilder,
)
from agentx_node.redaction import one_line

_SCRIPTED_ITEM = "exec-"


class _Memory(msgspec.Struct, omit_defaults=True):
    thread: Thread
    in_turn: bool = False
    """Never true for the oldest clients, which did not mark their turns."""
    script: str = ""
    """The latest script's call id, until its output."""
    at: int = 0


def read_timeline(
    path: str, after: Cursor | None, name: str, codex_home: str
) -> tuple[Timeline, Cursor]:
    """`codex_home` is empty where Codex would look by itself."""
    with open_rollout(path, after) as tail:
        builder = TimelineBuilder(tail.state)
        memory = _Memory(Thread(thread_of(path)))
        if saved := builder.memory.parser.get("codex"):
            memory = msgspec.json.decode(saved, type=_Memory)
        reader = _Reader(builder, memory, tail)
        for offset, text in tail.lines():
            lines, lost = LINES.of(text)
            tail.skipped += lost
            for line in lines:
                if memory.thread.owns(line, tail):
                    reader.take(line, offset)

        for session in builder.memory.sessions.values():
            builder.set_title(session, name, is_custom=True)
            session.resume_command = resume_command(session, "codex resume", CODEX_HOME=codex_home)
        builder.memory.parser["codex"] = msgspec.json.encode(memory).decode()
        timeline, state = builder.finish()
        return timeline, tail.cursor(state)


class _Reader:
    def __init__(self, builder: TimelineBuilder, memory: _Memory, tail: Tail) -> None:
        self.builder, self.memory, self.thread, self.tail = builder, memory, memory.thread, tail
        # Those of the line being read.
        self.offset = self.at = 0

    def take(self, line: Line, offset: int) -> None:
        self.at = self.memory.at = self.tail.instant(line.timestamp, self.memory.at)
        self.offset, payload = offset, line.payload
        match line.type:
            case "event_msg":
                self._take_event(payload)
            case "response_item" if payload.type in CALLS:
                self._take_call(payload)
            case "response_item" if payload.type in OUTPUTS:
                self._take_output(payload)
            case "response_item" if payload.type == "agent_message" and self.thread.root:
                self._take_task(payload)
            case "token_usage_record":
                self._take_context(payload.usage)
            case "turn_context" if payload.model:
                model = self._session().model = payload.model[:LINE_CHARS]
                if (run := self._latest_run()) and run.status is RunStatus.RUNNING:
                    run.model = model
                    self.builder.end_run(run, run.status, self.at)
            case "compacted" if run := self._latest_run():
                self.builder.note(run, self.at, "Conversation compacted")
            case "session_meta" if self.thread.root:
                run, task = self._run(), (payload.agent_path or "").rpartition("/")[2]
                kind = payload.agent_role or payload.agent_nickname or ""
                run.subagent_type = one_line(kind, LINE_CHARS)
                run.description = one_line(task, LINE_CHARS)

    def _take_event(self, event: Payload) -> None:
        match event.type:
            case "item_completed" if event.item:
                self._take_item(event, event.item)
            case "token_count":
                for quota in quotas_of(event.rate_limits, self.at):
                    self.builder.set_quota(quota)
                if event.info:
                    self._take_context(event.info.last_token_usage, event.info.model_context_window)
            case "task_started":
                self.memory.in_turn = True
                self._open_run(event.turn_id)
                self._take_context(None, event.model_context_window)
            case "task_complete" | "turn_aborted" if run := self._latest_run():
                self._end_turn(run, event)
            case "thread_rolled_back" if run := self._latest_run():
                self.builder.note(run, self.at, "Conversation rolled back")
            # Rollouts that older clients began have these three in place of items.
            case "user_message":
                self._prompt(text_of(event.message))
            case "agent_message":
                self._reply(text_of(event.message), event.phase)
            case "agent_reasoning":
                self._think(text_of(event.text))

    def _take_item(self, event: Payload, item: dict[str, Any]) -> None:
        id = str(item.get("id"))
        match item.get("type"):
            case "UserMessage":
                self._prompt(text_of(item.get("content")))
            case "AgentMessage":
                self._reply(text_of(item.get("content")), item.get("phase"))
            case "Reasoning":
                self._think(text_of(item.get("summary_text") or item.get("raw_content")))
            case _ if id.startswith(_SCRIPTED_ITEM):
                self._take_action(event, id, action_of(item))
            case "CommandExecution" | "FileChange" | "McpToolCall" | "DynamicToolCall":
                self._result(id, event)

    def _take_call(self, payload: Payload) -> None:
        call, run = call_of(payload), self._run()
        if not payload.call_id:
            self.builder.note(run, self.at, f"Used {call.tool} on the server: {call.subject('')}")
            return
        self._call(run, payload.call_id, call, self.at)
        if call.tool == SCRIPT:
            self.memory.script = payload.call_id
        if (plan := call.plan) is not None:
            session = self._session()
            session.plan = []
            for number, (text, status) in enumerate(plan):
                self.builder.set_plan_step(session, str(number), text, status)

    def _take_action(self, event: Payload, id: str, action: Call) -> None:
        """Something that a script did. The first takes over the step that stood for the script."""
        run = self._run()
        began = min(max(event.started_at_ms or self.at, run.started_at), self.at)
        ending = run.status, run.reply, run.error
        if script := run.open_calls.pop(self.memory.script, None):
            counts = run.steps, run.tool_calls
            run.steps = script.position - 1
            self._call(run, id, action, began)
            run.steps, run.tool_calls = counts
        else:
            self._call(run, id, action, began)
        self._result(id, event)
        # A command that was left running may end after its turn.
        if not self.memory.in_turn:
            run.status, run.reply, run.error = ending

    def _take_output(self, payload: Payload) -> None:
        id = payload.call_id or ""
        if id == self.memory.script and (run := self._latest_run()):
            self.memory.script, outcome = "", outcome_of(payload)
            if outcome.failed and id not in run.open_calls:
                error = outcome.output.rpartition("Script error:")[2]
                self.builder.note(run, self.at, f"The script failed: {error}")
        self._result(id, payload)

    def _take_task(self, payload: Payload) -> None:
        """A message to a subagent. Its text may be encrypted, and is then left out."""
        with suppress(*UNDECODABLE):
            text = text_of(msgspec.json.decode(payload.content))
            self._prompt(text.partition("Payload:")[2].strip())

    def _take_context(self, last: Usage | None, window: int | None = 0) -> None:
        session = self._session()
        session.context_window = window or session.context_window
        if last:
            # After a compaction, only the total is filled in.
            session.context_tokens = last.input_tokens or last.total_tokens or 0

    def _end_turn(self, run: RunFacts, event: Payload) -> None:
        self.memory.in_turn = False
        if event.type == "turn_aborted":
            self.builder.interrupt(run, self.at)
        elif event.error:
            self.builder.fail(run, self.at, text_of(event.error))
        elif run.status is RunStatus.RUNNING:
            self.builder.end_run(run, RunStatus.DONE, self.at)

    def _prompt(self, text: str) -> None:
        if text:
            run = self._run() if self.memory.in_turn else self._open_run(None)
            self.builder.prompt(run, self.at, text)

    def _think(self, text: str) -> None:
        if text:
            self.builder.thought(self._run(), self.at, text)

    def _reply(self, text: str, phase: object) -> None:
        if text.strip():
            self.builder.reply(run := self._run(), self.at, text, is_final=phase != "commentary")
            if self.memory.in_turn:
                run.status = RunStatus.RUNNING

    def _call(self, run: RunFacts, id: str, call: Call, at: int) -> None:
        self.builder.call(
            run,
            at,
            self.offset,
            id=id,
            tool=call.tool,
            category=call.category,
            summary=call.summary,
            subject=call.subject(self.thread.cwd),
            arguments=call.describe(),
        )

    def _result(self, id: str, payload: Payload) -> None:
        if (run := self._latest_run()) and id in run.open_calls:
            output, failed = outcome_of(payload)
            self.builder.result(run, self.at, self.offset, id=id, output=output, failed=failed)

    def _session(self) -> SessionFacts:
        """A subagent's lines say nothing about the session, so theirs are facts to throw away."""
        if self.thread.root:
            return SessionFacts(self.thread.root)
        session = self.builder.session(self.thread.id)
        session.cwd, session.branch = self.thread.cwd, self.thread.branch
        session.forked_from = self.thread.forked_from
        session.moved_at = max(session.moved_at, self.at)
        return session

    def _latest_run(self) -> RunFacts | None:
        return self.builder.latest_run(self.thread.session, self.thread.subagent)

    def _run(self) -> RunFacts:
        return self._latest_run() or self._open_run(None)

    def _open_run(self, turn: str | None) -> RunFacts:
        thread = self.thread
        # A subagent's whole work is one run, however many turns it takes.
        if thread.root and (run := self._latest_run()):
            self.builder.end_run(run, RunStatus.RUNNING, self.at)
            return run
        source = "script" if thread.is_script else "terminal"
        key = "" if thread.root else turn or str(self.at)
        run = self.builder.start_run(thread.session, thread.subagent, key, self.at, source)
        run.model = self._session().model
        return run
