"""Turns a transcript's records into runs and steps.

The timeline is what happened, so a message that the client later rewinds or removes stays in it.
"""

import hashlib

from agentx_core.words import RunStatus
from agentx_node.collectors.base import Cursor
from agentx_node.collectors.gemini_cli import subagents
from agentx_node.collectors.gemini_cli.files import origin_of
from agentx_node.collectors.gemini_cli.lines import (
    Call,
    Line,
    open_transcript,
    read_lines,
    responses_in,
    text_of,
)
from agentx_node.collectors.gemini_cli.tools import category_of, summary_of_call
from agentx_node.collectors.resuming import resume_command
from agentx_node.collectors.tail import Tail
from agentx_node.collectors.timeline import RunFacts, SessionFacts, Timeline, TimelineBuilder
from agentx_node.collectors.tools import describe, subject_of

# `/compress` writes its copies of recent messages at once, and then a `$patch`.
_COPYING_MS = 1000


def read_timeline(path: str, after: Cursor | None, cli_home: str) -> tuple[Timeline, Cursor]:
    with open_transcript(path, after) as tail:
        builder = TimelineBuilder(tail.state)
        reader = _Reader(path, builder, tail)
        for offset, line in read_lines(path, tail):
            reader.take(line, offset)
        reader.settle_topic()

        for session in builder.memory.sessions.values():
            session.cwd = reader.origin.cwd
            command = resume_command(session, "gemini --resume", GEMINI_CLI_HOME=cli_home)
            session.resume_command = command
        if (run := reader.run) and run.subagent and not run.subagent_type:
            run.subagent_type = subagents.type_of(run, path)
        timeline, state = builder.finish()
        return timeline, tail.cursor(state)


class _Reader:
    def __init__(self, path: str, builder: TimelineBuilder, tail: Tail) -> None:
        self.builder, self.memory, self.tail = builder, builder.memory.parser, tail
        self.origin = origin_of(path)
        # Those of the record being read.
        self.offset = self.at = 0

    @property
    def run(self) -> RunFacts | None:
        return self.builder.latest_run(self.origin.session, self.origin.subagent)

    @property
    def session(self) -> SessionFacts:
        """A subagent's records say nothing about the session, so theirs are facts to throw away."""
        id, subagent, _ = self.origin
        return SessionFacts(id) if subagent else self.builder.session(id)

    def take(self, line: Line, offset: int) -> None:
        run = self.run
        self.offset, self.at = offset, self.tail.instant(line.timestamp, run.moved_at if run else 0)
        if line.is_response:
            self._take_response(line, run or self._start_run(line))
        elif line.type == "user":
            self._take_user(line, run)
        elif isinstance(line.summary, str):
            self.builder.set_title(self.session, line.summary, is_custom=False)
        elif run and line.type:
            self._take_notice(line, run)
        elif run and (line.patch or line.rewind_to):
            self._take_edit(line, run)

    def settle_topic(self) -> None:
        """Nothing closes the last topic of a turn but the end of that turn."""
        run = self.run
        if run and (plan := self.session.plan) and plan[-1].id.startswith(run.id):
            plan[-1].status = "completed" if run.status is RunStatus.DONE else "in_progress"

    def _take_user(self, line: Line, run: RunFacts | None) -> None:
        if self.at <= int(self.memory.get("copies_until", -1)):
            return
        if line.is_snapshot:
            self.memory["copies_until"] = str(self.at + _COPYING_MS)
            if run and self._is_new(line.id):
                self.builder.note(run, self.at, "Conversation compacted")
            return
        self.memory["last"] = line.id
        if (prompt := line.prompt) and self._is_new(line.id or str(self.offset)):
            # A subagent's whole work is one run, however often it is prompted.
            run = run if run and run.subagent else self._start_run(line)
            self.builder.prompt(run, self.at, prompt)
            self._moved()
        elif run:
            for id, (output, failed) in responses_in(line.content).items():
                self.builder.result(run, self.at, self.offset, id=id, output=output, failed=failed)

    def _take_response(self, line: Line, run: RunFacts) -> None:
        calls, text = line.calls, text_of(line.content)
        if self._is_new(line.id):
            self.memory["last"] = line.id
            run.model = self.session.model = line.model_name or run.model
            self._moved()
            for thought in line.thoughts if isinstance(line.thoughts, list) else ():
                if isinstance(thought, dict):
                    words = (thought.get("subject"), thought.get("description"))
                    self.builder.thought(run, self.at, text_of(list(words)))
            if text:
                self.builder.reply(run, self.at, text, is_final=not calls)
        if (tokens := line.tokens) and line.id == self.memory.get("last"):
            self.session.context_tokens = (tokens.input or 0) + (tokens.output or 0)
        for call in calls:
            if self._is_new(f"{line.id}/{call.id}"):
                self._take_call(call, run)
        for call in calls:
            if call.is_finished and call.id in run.open_calls:
                self._take_result(call, run)

    def _take_call(self, call: Call, run: RunFacts) -> None:
        summary, session = summary_of_call(call), self.session
        self.builder.call(
            run,
            self.at,
            self.offset,
            id=call.id,
            tool=call.name,
            category=category_of(call.name),
            summary=summary,
            subject=subject_of(call.arguments, self.origin.cwd) or summary,
            arguments=describe(call.arguments),
        )
        match call.name, call.arguments:
            case "write_todos", {"todos": list(todos)}:
                session.plan = []
                for number, todo in enumerate(t for t in todos if isinstance(t, dict)):
                    text, status = str(todo.get("description", "")), str(todo.get("status", ""))
                    if status != "cancelled":
                        self.builder.set_plan_step(session, str(number), text, status)
            case "update_topic", {"title": str(title)}:
                for step in session.plan:
                    step.status = "completed"
                self.builder.set_plan_step(session, f"{run.id}/{run.steps}", title, "in_progress")

    def _take_result(self, call: Call, run: RunFacts) -> None:
        at = self.tail.instant(call.timestamp, self.at)
        failed = call.status != "success" or responses_in(call.result).get(call.id, ("", False))[1]
        self.builder.result(run, at, self.offset, id=call.id, output=call.output, failed=failed)
        if call.name == "complete_task" and not failed:
            match call.arguments:
                case {"result": str(answer) | {"response": str(answer)}}:
                    self.builder.reply(run, at, answer, is_final=True)
                case arguments:
                    self.builder.reply(run, at, describe(arguments), is_final=True)

    def _take_notice(self, line: Line, run: RunFacts) -> None:
        if run.status is RunStatus.RUNNING and line.ends_turn and self._is_new(line.id):
            if line.type == "error":
                self.builder.fail(run, self.at, text_of(line.content))
            else:
                self.builder.interrupt(run, self.at)

    def _take_edit(self, line: Line, run: RunFacts) -> None:
        if self.memory.pop("copies_until", None) and not line.rewind_to:
            return
        if run.status is RunStatus.RUNNING:
            if line.rewind_to or line.removes(self.memory.get("last", "")):
                # The client keeps no trace of which it was.
                self.builder.note(run, self.at, "Failed or was cancelled")
                self.builder.end_run(run, RunStatus.STOPPED, self.at)
        elif line.rewind_to:
            self.builder.note(run, self.at, "Conversation rewound")

    def _start_run(self, line: Line) -> RunFacts:
        self.settle_topic()
        session, subagent, _ = self.origin
        key = line.id or str(self.offset)
        return self.builder.start_run(session, subagent, key, self.at, "terminal")

    def _moved(self) -> None:
        self.session.moved_at = max(self.session.moved_at, self.at)

    def _is_new(self, id: str) -> bool:
        """True only once, since any message may be written again at any time."""
        key = hashlib.blake2b(id.encode(), digest_size=6).hexdigest()
        is_new = key not in self.memory
        self.memory[key] = ""
        return is_new
