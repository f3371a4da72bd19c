"""Writes to an opencode database as the client does. The schema is a recording's."""

import itertools
import json
import shutil
import sqlite3

from agentx_core.clock import system_clock
from tests.support.machine import TESTS

RECORDINGS = TESTS / "fixtures/opencode"
DATABASE = ".local/share/opencode/opencode.db"
_numbers = itertools.count()


def lay(machine, recording):
    shutil.copytree(RECORDINGS / recording, machine.home, dirs_exist_ok=True)
    return machine


def connect(path):
    return sqlite3.connect(path, isolation_level=None)


def empty_database(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(RECORDINGS / "tools-resume-error" / DATABASE, path)
    db = connect(path)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = OFF")
    for table in ("session", "message", "part", "todo", "event"):
        db.execute(f"DELETE FROM {table}")
    return db


class Session:
    def __init__(self, db, cwd="/work/shop", title="A title", parent=None, ago_ms=0):
        self.db, self.id, self.at = db, f"ses_{next(_numbers):06}", system_clock() - ago_ms
        db.execute(
            """INSERT INTO session (id, project_id, parent_id, slug, directory, title, version,
                   time_created, time_updated) VALUES (?, 'global', ?, '', ?, ?, '', ?, ?)""",
            (self.id, parent and parent.id, str(cwd), title, self.at, self.at),
        )

    def prompt(self, text):
        self.part(self._insert("message", {"role": "user"}, self.id), type="text", text=text)
        self.db.execute("UPDATE session SET time_updated = ? WHERE id = ?", (self.at, self.id))

    def request(self, model="gpt-5.5"):
        return self._insert("message", {"role": "assistant", "modelID": model}, self.id)

    def complete(self, request, finish="stop", **fields):
        tokens = {"input": 100, "output": 7, "reasoning": 3, "cache": {"read": 50, "write": 0}}
        time = {"completed": self.at + 1}
        self.update("message", request, tokens=tokens, finish=finish, time=time, **fields)

    def reply(self, text="Hello.", **options):
        request = self.request(**options)
        self.part(request, type="text", text=text)
        self.complete(request)
        return request

    def answered(self, prompt="Say hello", **options):
        self.prompt(prompt)
        self.reply(**options)
        return self

    def call(self, request, tool, **arguments):
        state = {"status": "running", "input": arguments}
        return self.part(request, type="tool", tool=tool, state=state)

    def result(self, call, output):
        self.update("part", call, state={"status": "completed", "output": output})

    def part(self, message, **data):
        return self._insert("part", data, message, self.id)

    def update(self, table, id, **fields):
        self.at += 1
        sql = f"UPDATE {table} SET data = json_patch(data, ?), time_updated = ? WHERE id = ?"
        self.db.execute(sql, (json.dumps(fields), self.at, id))

    def _insert(self, table, data, *owners):
        self.at += 1
        id = f"{table}_{next(_numbers):06}"
        row = (id, *owners, self.at, self.at, json.dumps(data))
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
        return id
