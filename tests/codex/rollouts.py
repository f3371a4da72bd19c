"""Codex's files for tests: recorded ones, and small ones written line by line."""

import datetime as dt
import json
import shutil
import uuid

from agentx_core.clock import system_clock
from tests.support.machine import TESTS

RECORDINGS = TESTS / "fixtures/codex/recordings"
CASES = TESTS / "fixtures/codex/cases"
HOMES = sorted([*RECORDINGS.iterdir(), *CASES.iterdir()])


def lay(machine, home):
    shutil.copytree(home / ".codex", machine.home / ".codex", dirs_exist_ok=True)
    return machine.home / ".codex"


def runs_of(post):
    return [row["run"] for row in post["thread"]["runs"]]


class Rollout:
    _at = 0  # Shared, so that lines of different threads keep their order too.

    def __init__(self, machine, id=None, suffix="", **meta):
        self.root, self.id, self.turn = machine.home / ".codex", id or str(uuid.uuid4()), None
        name = f"rollout-2026-05-11T10-00-00-{self.id}{suffix}.jsonl"
        self.path = self.root / "sessions/2026/05/11" / name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.add("session_meta", **{"id": self.id, "cwd": "/work/shop", "source": "cli"} | meta)

    def add(self, kind, /, **payload):
        Rollout._at = max(Rollout._at + 1, system_clock())
        time = dt.datetime.fromtimestamp(Rollout._at / 1000, dt.UTC).isoformat()
        with self.path.open("a") as file:
            print(json.dumps({"timestamp": time, "type": kind, "payload": payload}), file=file)

    def event(self, kind, **fields):
        self.add("event_msg", type=kind, **fields)

    def item(self, kind, **fields):
        self.event("item_completed", item={"type": kind, "id": str(uuid.uuid4())} | fields)

    def prompt(self, text, model="gpt-5.5"):
        self.turn = str(uuid.uuid4())
        self.event("task_started", turn_id=self.turn)
        self.add("turn_context", turn_id=self.turn, model=model)
        self.item("UserMessage", content=[{"type": "text", "text": text}])

    def call(self, name, **arguments):
        call = {"name": name, "call_id": f"call_{uuid.uuid4().hex}"}
        self.add("response_item", type="function_call", arguments=json.dumps(arguments), **call)
        return call["call_id"]

    def script(self, source):
        id = f"call_{uuid.uuid4().hex}"
        self.add("response_item", type="custom_tool_call", name="exec", input=source, call_id=id)
        return id

    def action(self, kind, **fields):
        self.item(kind, id=f"exec-{uuid.uuid4()}", **fields)

    def output(self, id, text):
        self.add("response_item", type="function_call_output", call_id=id, output=text)

    def pay(self):
        usage = {"input_tokens": 100, "output_tokens": 10}
        self.add("token_usage_record", turn_id=self.turn, response_id=uuid.uuid4().hex, usage=usage)

    def total(self, running, last):
        usage = {"total_token_usage": running, "last_token_usage": last}
        self.event("token_count", info={name: {"input_tokens": n} for name, n in usage.items()})

    def finish(self, reply):
        self.item("AgentMessage", content=[{"type": "Text", "text": reply}])
        self.pay()
        self.event("task_complete", turn_id=self.turn)

    def name(self, name):
        with (self.root / "session_index.jsonl").open("a") as file:
            print(json.dumps({"id": self.id, "thread_name": name}), file=file)

    def subagent(self, machine, task):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": self.id}}}
        return Rollout(machine, source=source, session_id=self.id, agent_path=f"/root/{task}")
