"""Turns a transcript's lines into runs and steps."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from stringzilla import Str

from agentx_core.words import RunStatus
from agentx_node.collectors.base import Cursor
from agentx_node.collectors.claude_code.files import MODEL_CALLS, session_of, subagent_of
from agentx_node.collectors.claude_code.lines import LINES, Block, Line, blocks_of
from agentx_node.collectors.claude_code.spend import SYNTHETIC
from agentx_node.collectors.claude_code.tools import category_of, describe, subject_of, summary_of
from agentx_node.collectors.resuming import resume_command
from agentx_node.collectors.tail import UNDECODABLE, Tail
from agentx_node.collectors.timeline import (
    LINE_CHARS,
    PROMPT_CHARS,
    RunFacts,
    SessionFacts,
    Timeline,
    TimelineBuilder,
)
from agentx_node.redaction import one_line, safe

# Copies of the system prompt and the tools, which are most of a real transcript.
_REQUEST_COPY = b'{"type":"api-request'
# Text that the client writes in the user's name.
_INJECTED = re.compile(r"\s*<(system-reminder|ide_\w+|local-command-caveat)>.*?(?:</\1>|\Z)", re.S)
_SHELL_OUTPUT = ("<bash-stdout>", "<bash-stderr>")
_COMMAND = ("<command-name>", "<command-message>", "<bash-input>")
_INTERRUPT = "[Request interrupted by user"


class _SubagentMeta(msgspec.Struct, rename="camel"):
    agent_type: str = ""
    description: str = ""


def read_timeline(
    path: str, after: Cursor | None, root: str, is_default_root: bool
) -> tuple[Timeline, Cursor]:
    with Tail(path, after) as tail:
        builder = TimelineBuilder(tail.state)
        reader = _Reader(path, builder, tail)
        for offset, text in tail.lines():
            # Unless a crash has joined a line of the conversation to it.
            if text[: len(_REQUEST_COPY)] == _REQUEST_COPY and b'"uuid"' not in Str(text):
                continue
            lines, lost = LINES.of(text)
            tail.skipped += lost
            for line in () if path.endswith(MODEL_CALLS) else lines:
                reader.take(line, offset)

        for session in builder.memory.sessions.values():
            config = "" if is_default_root else root
            session.resume_command = resume_command(
                session, "claude --resume", CLAUDE_CONFIG_DIR=config
            )
            session.background |= os.path.isdir(os.path.join(root, "jobs", session.id[:8]))
        for run in builder.memory.runs.values():
            if run.subagent and not run.subagent_type:
                _name_subagent(run, path)
        timeline, state = builder.finish()
        return timeline, tail.cursor(state)


class _Reader:
    def __init__(self, path: str, builder: TimelineBuilder, tail: Tail) -> None:
        self.builder, self.memory = builder, builder.memory.parser
        self.own_session, self.tail = session_of(path), tail
        # Those of the line being read.
        self.line, self.offset, self.at = Line(), 0, 0
        self.session_id = self.subagent = ""

    def take(self, line: Line, offset: int) -> None:
        self.line, self.offset = line, offset
        self.session_id = line.session_id or self.own_session
        match line.type:
            case "assistant":
                self._take_assistant(self._enter())
            case "user":
                self._take_user(self._enter())
            case "attachment" if line.attachment and line.attachment.type == "queued_command":
                self._enter()
                self._take_queued(_text_of(blocks_of(line.attachment.prompt)))
            case "system" if line.subtype in ("compact_boundary", "turn_duration"):
                self._take_system(self._enter())
            case "ai-title" | "custom-title" if title := line.custom_title or line.ai_title:
                session = self.builder.session(self.session_id)
                self.builder.set_title(session, title, is_custom=bool(line.custom_title))
            case "pr-link" if line.pr_url:
                label = f"{line.pr_repository or ''}#{line.pr_number or ''}"
                self.builder.add_link(self.builder.session(self.session_id), label, line.pr_url)

    def _enter(self) -> SessionFacts:
        """A subagent's lines say nothing about the session, so theirs are facts to throw away."""
        line = self.line
        self.subagent = subagent_of(line.agent_id, line.is_sidechain)
        run = self._latest_run()
        self.at = self.tail.instant(line.timestamp, run.moved_at if run else 0)
        if self.subagent:
            return SessionFacts(self.session_id)
        session = self.builder.session(self.session_id)
        session.cwd = session.cwd or line.cwd or ""
        session.branch = line.git_branch or session.branch
        session.moved_at = max(session.moved_at, self.at)
        return session

    def _take_user(self, session: SessionFacts) -> None:
        line, run, blocks = self.line, self._latest_run(), self.line.blocks
        results = [block for block in blocks if block.type == "tool_result"]
        if run:
            for block in results:
                self._take_result(session, run, block)
        text, kind = _text_of(blocks), line.origin and line.origin.kind
        if not text or line.is_compact_summary or (line.is_meta and kind != "peer"):
            return
        if text.startswith(_INTERRUPT):
            if run:
                self.builder.interrupt(run, self.at)
        elif text.startswith(_COMMAND):
            # It opens a run only if the model answers it; /clear and the like never get that far.
            name = _tag(text, "command-name") or "! " + _tag(text, "bash-input")
            command = safe(f"{name} {_tag(text, 'command-args')}".strip(), PROMPT_CHARS)
            self.memory.update(command=command, command_at=str(self.at))
        elif text.startswith("<local-command-"):
            self.memory.pop("command", None)
        elif text.startswith("<task-notification>"):
            self._prompt(_notice(text), "background", opens_run=not _is_running(run))
        elif not results and not text.startswith(_SHELL_OUTPUT):
            source = "script" if line.prompt_source == "sdk" else "terminal"
            self._prompt(text, "session" if kind == "peer" else source)

    def _take_queued(self, text: str) -> None:
        """A prompt sent while a tool ran, which joins the turn."""
        if text:
            notice = _notice(text) if text.startswith("<task-notification>") else None
            self._prompt(notice or text, "background" if notice else "terminal", opens_run=False)

    def _take_system(self, session: SessionFacts) -> None:
        if (compacted := self.line.compact_metadata) and compacted.post_tokens:
            session.context_tokens = compacted.post_tokens
        if not (run := self._latest_run()):
            return
        if self.line.subtype == "compact_boundary":
            self.builder.note(run, self.at, "Conversation compacted")
        elif _is_running(run):
            self.builder.end_run(run, RunStatus.DONE, self.at)

    def _take_assistant(self, session: SessionFacts) -> None:
        line, message = self.line, self.line.message
        if message is None or (message.model == SYNTHETIC and not line.is_api_error_message):
            return
        if not self.subagent and (command := self.memory.pop("command", None)):
            asked_at = int(self.memory["command_at"])
            self.builder.prompt(self._start_run("terminal", asked_at), asked_at, command)
        run = self._latest_run() or self._start_run("terminal", self.at)
        if line.is_api_error_message:
            self.builder.fail(run, self.at, _text_of(line.blocks))
            return
        run.model = session.model = (message.model or run.model)[:LINE_CHARS]
        if message.usage:
            session.context_tokens = message.usage.tokens
        for block in line.blocks:
            if block.type == "text" and block.text and not block.text.isspace():
                self.builder.reply(run, self.at, block.text, message.stop_reason != "tool_use")
            elif block.type == "thinking" and block.thinking:
                self.builder.thought(run, self.at, block.thinking)
            elif block.type == "tool_use" and block.id and block.name:
                self._take_call(session, run, block.id, block.name, block)
            elif block.type == "server_tool_use":
                subject = subject_of(block.arguments, "")
                self.builder.note(run, self.at, f"Used {block.name} on the server: {subject}")

    def _take_call(
        self, session: SessionFacts, run: RunFacts, id: str, tool: str, block: Block
    ) -> None:
        arguments = block.arguments
        self.builder.call(
            run,
            self.at,
            self.offset,
            id=id,
            tool=tool,
            category=category_of(tool),
            summary=summary_of(arguments),
            subject=subject_of(arguments, self.line.cwd or ""),
            arguments=describe(arguments),
        )
        match tool, arguments:
            case "TodoWrite", {"todos": list(todos)}:
                session.plan = []
                for number, todo in enumerate(t for t in todos if isinstance(t, dict)):
                    text, status = str(todo.get("content", "")), str(todo.get("status", ""))
                    self.builder.set_plan_step(session, str(number), text, status)
            case "TaskUpdate", {"taskId": task, "status": "deleted"}:
                session.plan = [step for step in session.plan if step.id != str(task)]
            case "TaskUpdate", {"taskId": task}:
                text, status = str(arguments.get("subject", "")), str(arguments.get("status", ""))
                self.builder.set_plan_step(session, str(task), text, status)

    def _take_result(self, session: SessionFacts, run: RunFacts, block: Block) -> None:
        id, failed = block.tool_use_id or "", bool(block.is_error)
        if (call := run.open_calls.get(id)) and call.tool == "TaskCreate":
            with suppress(*UNDECODABLE):
                match msgspec.json.decode(self.line.tool_use_result):
                    case {"task": {"id": task}}:
                        self.builder.set_plan_step(session, str(task), call.summary, "")
        self.builder.result(run, self.at, self.offset, id=id, output=block.output, failed=failed)

    def _prompt(self, text: str, source: str, opens_run: bool = True) -> None:
        self.memory.pop("command", None)
        run = self._latest_run()
        # A named subagent's whole work is one run, however often it is prompted.
        if run is None or (opens_run and not self.line.agent_id):
            run = self._start_run(source, self.at)
        self.builder.prompt(run, self.at, text)

    def _latest_run(self) -> RunFacts | None:
        return self.builder.latest_run(self.session_id, self.subagent)

    def _start_run(self, source: str, at: int) -> RunFacts:
        key = self.line.uuid or str(self.offset)
        return self.builder.start_run(self.session_id, self.subagent, key, at, source)


def _is_running(run: RunFacts | None) -> bool:
    return run is not None and run.status is RunStatus.RUNNING


def _text_of(blocks: list[Block]) -> str:
    parts = ("[image]" if block.type == "image" else block.text for block in blocks)
    return "\n\n".join(filter(None, (_without_injected(part or "") for part in parts)))


def _without_injected(text: str) -> str:
    start = 0
    while found := _INJECTED.match(text, start):
        start = found.end()
    return text[start:].strip()


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _notice(text: str) -> str:
    return _tag(text, "summary") or "A background task ended"


def _name_subagent(run: RunFacts, path: str) -> None:
    with suppress(OSError, *UNDECODABLE):
        data = Path(path).with_suffix(".meta.json").read_bytes()
        meta = msgspec.json.decode(data, type=_SubagentMeta)
        run.subagent_type = one_line(meta.agent_type, LINE_CHARS)
        run.description = one_line(meta.description, LINE_CHARS)
