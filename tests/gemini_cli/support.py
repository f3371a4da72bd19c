"""Writes a Gemini CLI transcript as the client does."""

import datetime as dt
import json
import shutil
import uuid

from agentx_core.clock import system_clock
from tests.support.machine import TESTS

RECORDINGS = TESTS / "fixtures/gemini-cli"


def lay(machine, recording):
    shutil.copytree(RECORDINGS / recording, machine.home, dirs_exist_ok=True)
    return machine


class Session:
    def __init__(self, root, cwd="/work/shop", parent=None):
        self.id, self.at = str(uuid.uuid4()), parent.at if parent else system_clock()
        chats = root / "tmp/shop/chats"
        self.path = chats / (f"{parent.id}/{self.id}" if parent else f"session-1-{self.id[:8]}")
        self.path = self.path.with_suffix(".jsonl")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        chats.with_name(".project_root").write_text(str(cwd))
        self.write({"sessionId": self.id})

    def write(self, record):
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)
        return record

    def message(self, type, content, **fields):
        self.at += 1
        time = dt.datetime.fromtimestamp(self.at / 1000, dt.UTC).isoformat()
        head = {"id": str(uuid.uuid4()), "timestamp": time, "type": type, "content": content}
        return self.write(head | fields)

    def prompt(self, text):
        return self.message("user", [{"text": text}])

    def reply(self, text="Hello.", **fields):
        usage = {"model": "gemini-3.8-flash", "tokens": {"input": 100, "output": 10}}
        return self.message("gemini", text, **usage | fields)

    def answered(self, prompt="Say hello", reply="Hello."):
        self.prompt(prompt)
        self.reply(reply)
        return self

    def call(self, tool, **arguments):
        call = {"id": str(uuid.uuid4()), "name": tool, "args": arguments, "status": "scheduled"}
        return self.write(self.reply("") | {"toolCalls": [call]})

    def result(self, message, **response):
        """Only in the next message, as for a call that was refused."""
        (call,) = message["toolCalls"]
        self.message("user", [{"functionResponse": {"id": call["id"], "response": response}}])
