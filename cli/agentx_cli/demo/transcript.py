"""Writes a session as Claude Code would, so that the demo goes through the real collector."""

import datetime as dt
import json
import os
import random
import re
import uuid
from pathlib import Path
from typing import Any

from agentx_core.clock import system_clock


class Transcript:
    """Each line is written at `self.at`, which the caller moves."""

    def __init__(
        self,
        root: Path,
        at: int,
        *,
        cwd: str = "/home/demo/shop",
        branch: str = "main",
        model: str = "claude-opus-5-6",
        session: str = "",
        agent_id: str = "",
    ) -> None:
        self.root, self.at, self.cwd, self.branch, self.model = root, at, cwd, branch, model
        self.id, self._agent_id = session or str(uuid.uuid4()), agent_id
        folder = root / "projects" / re.sub(r"\W", "-", cwd, flags=re.ASCII)
        name = f"{self.id}/subagents/agent-{agent_id}" if agent_id else self.id
        self.path = folder / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._parent: str | None = None
        self._context_tokens = 0
        self._random = random.Random(f"{cwd}{at}")

    def prompt(self, text: str) -> None:
        self._line(type="user", message={"role": "user", "content": text}, origin={"kind": "human"})

    def reply(self, text: str) -> None:
        self._respond({"type": "text", "text": text}, "end_turn")

    def think(self, text: str) -> None:
        self._respond({"type": "thinking", "thinking": text}, "tool_use")

    def call(self, tool: str, **arguments: Any) -> str:
        id = f"toolu_{uuid.uuid4().hex}"
        self._respond({"type": "tool_use", "id": id, "name": tool, "input": arguments}, "tool_use")
        return id

    def result(self, call: str, output: str, failed: bool = False) -> None:
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self._line(type="user", message={"role": "user", "content": [block]})

    def fail(self, text: str) -> None:
        message = {"model": "<synthetic>", "content": [{"type": "text", "text": text}]}
        self._line(type="assistant", message=message, isApiErrorMessage=True)

    def title(self, title: str) -> None:
        self._append({"type": "ai-title", "aiTitle": title, "sessionId": self.id})

    def pull_request(self, repository: str, number: int) -> None:
        url = f"https://example.com/{repository}/pull/{number}"
        link = {"prNumber": number, "prUrl": url, "prRepository": repository}
        self._append({"type": "pr-link", **link, "sessionId": self.id})

    def subagent(self, kind: str, description: str, model: str) -> "Transcript":
        place = {"cwd": self.cwd, "branch": self.branch, "session": self.id}
        child = Transcript(self.root, self.at, model=model, agent_id=uuid.uuid4().hex[:17], **place)
        meta = {"agentType": kind, "description": description}
        child.path.with_suffix(".meta.json").write_text(json.dumps(meta))
        return child

    def set_status(self, status: str, waiting_for: str = "", pid: int = 0) -> None:
        """The pid file. Its process, this one by default, must be alive for it to count."""
        record = {
            "pid": pid or os.getpid(),
            "sessionId": self.id,
            "cwd": self.cwd,
            "startedAt": system_clock(),
            "statusUpdatedAt": self.at,
            "status": status,
            "waitingFor": waiting_for,
        }
        path = self.root / "sessions" / f"{self.id}.json"
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".draft").write_text(json.dumps(record))
        path.with_suffix(".draft").replace(path)

    def _respond(self, block: dict[str, Any], stop_reason: str) -> None:
        written = self._random.randint(300, 4000) if self._context_tokens else 16_000
        usage = {
            "input_tokens": self._random.randint(2, 40),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": self._context_tokens,
            "output_tokens": self._random.randint(80, 1400),
        }
        self._context_tokens = (self._context_tokens + written) % 190_000
        message = {"model": self.model, "id": f"msg_{uuid.uuid4().hex}", "role": "assistant"}
        message_rest = {"content": [block], "stop_reason": stop_reason, "usage": usage}
        request = f"req_{uuid.uuid4().hex}"
        self._line(message=message | message_rest, requestId=request, type="assistant")

    def _line(self, **fields: Any) -> None:
        line = {"parentUuid": self._parent, "isSidechain": bool(self._agent_id), **fields}
        self._parent = str(uuid.uuid4())
        time = dt.datetime.fromtimestamp(self.at / 1000, dt.UTC).isoformat(timespec="milliseconds")
        line |= {"agentId": self._agent_id} if self._agent_id else {}
        line |= {"uuid": self._parent, "timestamp": time.replace("+00:00", "Z"), "cwd": self.cwd}
        self._append(line | {"sessionId": self.id, "gitBranch": self.branch})

    def _append(self, record: dict[str, Any]) -> None:
        with self.path.open("ab") as file:
            file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
