"""A scratch machine on which tests run the real `agentx` command."""

import http.client
import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from agentx_cli.demo.transcript import Transcript
from agentx_core.clock import MINUTE_MS, system_clock

TESTS = Path(__file__).parents[1]
RECORDINGS = TESTS / "fixtures/claude-code/recordings"
CASES = TESTS / "fixtures/claude-code/cases"
AGENTX = str(Path(sys.executable).with_name("agentx"))
TOKEN = "a-token-for-tests"
PATIENCE_SECONDS = 40

# Root reads anything, which would make tests of unreadable files prove nothing.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


class Machine:
    def __init__(self, folder):
        self.home = folder
        self.claude, self.state = folder / ".claude", folder / ".agentx"
        self.state.mkdir(parents=True)
        self.env = {"PATH": os.defpath, "HOME": str(folder), "TZ": "UTC", "LANG": "C.UTF-8"}
        self.env["AGENTX_TOKEN"] = TOKEN
        self.prefix = []
        self._processes = []

    def lay(self, recording):
        shutil.copytree(RECORDINGS / recording, self.claude, dirs_exist_ok=True)
        return self

    def generate(self, megabytes, seed=1):
        """A synthetic history. Returns its truth."""
        maker = [sys.executable, TESTS / "tools/make_history.py", self.claude]
        sizes = ["--mb", str(megabytes), "--seed", str(seed)]
        subprocess.run([*maker, *sizes], check=True, capture_output=True)
        return json.loads((self.claude / "truth.json").read_text())

    def session(self, ago_ms=MINUTE_MS, **place):
        return Transcript(self.claude, system_clock() - ago_ms, **place)

    def answered(self, prompt="Say hello", reply="Hello.", **options):
        session = self.session(**options)
        session.prompt(prompt)
        session.at += 1000
        session.reply(reply)
        return session

    def write(self, name, content):
        path = self.state / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *arguments, expect=0):
        done = subprocess.run(
            [*self.prefix, AGENTX, *map(str, arguments)],
            env=self.env,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def cost(self, *arguments):
        return json.loads(self.run("cost", "--json", "--range", "all", *arguments).stdout)

    def spawn(self, *command, **options):
        options = {"env": self.env, "cwd": self.home, "stdin": subprocess.DEVNULL} | options
        process = subprocess.Popen([*map(str, command)], start_new_session=True, **options)
        self._processes.append(process)
        return process

    def launch(self, *arguments):
        """Start a command that keeps running. What it prints on standard error is in `log`."""
        with (self.home / "stderr").open("a") as log:
            command = (*self.prefix, AGENTX, *arguments)
            return self.spawn(*command, stdout=subprocess.PIPE, stderr=log, text=True)

    @property
    def log(self):
        return (self.home / "stderr").read_text()

    def until_logged(self, text):
        """Follows the log, as `tail -f` would."""
        tail = ("timeout", PATIENCE_SECONDS, "tail", "-n", "+1", "-f", self.home / "stderr")
        follower = self.spawn(*tail, stdout=subprocess.PIPE, text=True)
        assert any(text in line for line in follower.stdout), self.log

    def serve(self, *arguments, port=0):
        """The Hub, once it has caught up."""
        process = self.launch(*arguments, "--no-open", *(["--port", port] * (port is not None)))
        for line in process.stdout:
            if found := re.match(r"(https?://([^/]+))\S*/login\S+", line):
                hub = RunningHub(process, found[1], found[2], link=found[0])
                break
        else:
            raise AssertionError(f"agentx did not start:\n{self.log}")
        if "demo" not in arguments:
            hub.until_caught_up()
        return hub

    def close(self):
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with process:
                pass


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


@dataclass
class RunningHub:
    process: subprocess.Popen
    url: str
    authority: str
    link: str
    token: str = TOKEN

    def request(self, path, method="GET", token=..., headers=None, body=None):
        with closing(self._send(path, method, token, headers, body)) as connection:
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, path):
        answer = self.request(path)
        assert answer.status == 200, answer.text
        return answer.json() if path.startswith("/api/") else answer.text

    def until(self, path, holds):
        """Ask again on each event of the Hub's own stream, until the answer holds."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with closing(self._send("/api/stream")) as connection:
            for event in connection.getresponse():
                if not event.startswith(b"data"):
                    continue
                answer = self.request(path)
                page = answer.json() if path.startswith("/api/") else answer.text
                if answer.status == 200 and holds(page):
                    return page
                assert time.monotonic() < deadline, f"{path} still says {answer.text[:3000]}"
        raise AssertionError("The stream ended.")

    def until_caught_up(self):
        def is_reading(line):
            return line["is_own"] and line["is_catching_up"]

        self.until("/api/machines", lambda page: not any(map(is_reading, page["machines"])))

    def post(self, id, holds=lambda post: True):
        return self.until(f"/api/posts/{id}", holds)

    def steps(self, run):
        return self.get(f"/api/runs/{run}")["steps"]

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_SECONDS) == 0

    def _send(self, path, method="GET", token=..., headers=None, body=None):
        token = self.token if token is ... else token
        credential = {} if token is None else {"Authorization": f"Bearer {token}"}
        connection = http.client.HTTPConnection(self.authority, timeout=PATIENCE_SECONDS)
        if self.url.startswith("https"):
            trusting = ssl._create_unverified_context()
            connection = http.client.HTTPSConnection(self.authority, context=trusting)
        connection.request(method, path, body, credential | (headers or {}))
        return connection


def tokens_of(rows):
    kinds = ("input", "output", "cache_read", "cache_write")
    return {name: [row[kind] for kind in kinds] for name, row in rows.items()}
