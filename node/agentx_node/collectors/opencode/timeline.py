"""Turns sessions into runs and steps.

Rows change in place, so a changed session is built anew, and the store merges it with what it has.
"""

import re

from agentx_core.words import RunStatus
from agentx_node.collectors.base import Cursor
from agentx_node.collectors.opencode.changes import Changes
from agentx_node.collectors.opencode.database import Database, open_database
from agentx_node.collectors.opencode.rows import Message, Part, Session
from agentx_node.collectors.opencode.tools import category_of, summary_and_subject
from agentx_node.collectors.resuming import resume_command
from agentx_node.collectors.timeline import LINE_CHARS, RunFacts, Timeline, TimelineBuilder
from agentx_node.collectors.tools import describe
from agentx_node.redaction import one_line

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\S+")
_TASK = re.compile(r"(.*) \(@(\S+) subagent\)", re.S)
# `opencode run` has nobody to ask, and says so in the session's rules.
_ASKS_NOTHING = '{"permission":"question","pattern":"*","action":"deny"}'
# It also quotes a prompt that has a space in it.
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')


def read_timeline(path: str, after: Cursor | None, is_usual: bool) -> tuple[Timeline, Cursor]:
    builder = TimelineBuilder(b"")
    with open_database(path) as database:
        changes = Changes(database, after)
        for session, messages in changes.read():
            reader = _Reader(session, builder, database)
            for message in messages:
                reader.take(message)
            if not session.subagent:
                reader.describe_session(messages, "" if is_usual else path)
        return builder.finish()[0], changes.cursor()


class _Reader:
    def __init__(self, session: Session, builder: TimelineBuilder, database: Database) -> None:
        self.session, self.builder, self.database = session, builder, database
        self.source = "script" if _ASKS_NOTHING in session.permission else "terminal"

    def take(self, message: Message) -> None:
        run = self.builder.latest_run(self.session.root, self.session.subagent)
        if message.role == "user" and (prompt := _prompt_of(message)):
            # A subagent's whole work is one run, however often it is prompted.
            run = run if run and run.subagent else self._start_run(message)
            self.builder.prompt(run, message.at, prompt)
        elif message.role == "assistant" and message.summary is True:
            if run and message.completed_at and not message.error:
                self.builder.note(run, message.at, "Conversation compacted")
        elif message.role == "assistant":
            self._take_response(message, run or self._start_run(message))

    def describe_session(self, messages: list[Message], named_database: str) -> None:
        session = self.session
        facts = self.builder.session(session.id)
        facts.cwd, facts.moved_at = session.cwd, session.updated_at
        command = resume_command(facts, "opencode --session", OPENCODE_DB=named_database)
        facts.resume_command = command
        if not _UNTITLED.fullmatch(session.title):
            self.builder.set_title(facts, session.title, is_custom=False)
        for message in messages:
            facts.model = message.model or facts.model
            # A compaction's output is all that is left of the conversation.
            size = message.counts[1] if message.summary is True else sum(message.counts)
            facts.context_tokens = size or facts.context_tokens
        for number, (text, status) in enumerate(self.database.plan(session)):
            if status != "cancelled":
                self.builder.set_plan_step(facts, str(number), text, status)

    def _take_response(self, message: Message, run: RunFacts) -> None:
        run.model = message.model or run.model
        for part in message.parts:
            # A step's position must never change, so what follows an unfinished part waits too.
            if part.is_streaming and not message.completed_at:
                break
            text = part.text.strip() if isinstance(part.text, str) else ""
            if part.type == "tool":
                self._take_call(part, run)
            elif part.type == "reasoning" and text:
                self.builder.thought(run, part.at, text)
            elif part.type == "text" and text and not part.synthetic:
                is_final = message.ends_turn and not message.error and not message.calls
                self.builder.reply(run, part.at, text, is_final)
        if message.ends_turn:
            self._end_turn(message, run)

    def _take_call(self, call: Part, run: RunFacts) -> None:
        state, (summary, subject) = call.state, summary_and_subject(call, self.session.cwd)
        self.builder.call(
            run,
            call.at,
            0,
            id=call.id,
            tool=call.tool,
            category=category_of(call.tool),
            summary=summary,
            subject=subject,
            arguments=describe(state.arguments),
        )
        if state.status in ("completed", "error"):
            end = state.time.get("end") if isinstance(state.time, dict) else None
            at = self.database.instant(end, call.at)
            self.builder.result(
                run, at, 0, id=call.id, output=state.result, failed=state.has_failed
            )

    def _end_turn(self, message: Message, run: RunFacts) -> None:
        at = self.database.instant(message.completed_at, max(message.at, run.moved_at))
        match message.error:
            case {"name": "MessageAbortedError"}:
                self.builder.interrupt(run, at)
            case {"data": {"message": str(text)}} | {"name": str(text)} | str(text):
                self.builder.fail(run, at, text)
            case _:
                status = RunStatus.STOPPED if message.was_refused else RunStatus.DONE
                self.builder.end_run(run, status, at)

    def _start_run(self, message: Message) -> RunFacts:
        session = self.session
        key = session.subagent or message.id
        run = self.builder.start_run(session.root, session.subagent, key, message.at, self.source)
        if session.subagent:
            task = _TASK.fullmatch(session.title)
            run.description = one_line(task[1] if task else session.title, LINE_CHARS)
            run.subagent_type = one_line(task[2] if task else "", LINE_CHARS)
        return run


def _prompt_of(message: Message) -> str:
    typed = (part for part in message.parts if part.type == "text" and not part.synthetic)
    text = "\n\n".join(part.text for part in typed if isinstance(part.text, str)).strip()
    quoted = _QUOTED.fullmatch(text)
    return quoted[1].replace('\\"', '"') if quoted and " " in text else text
