"""What the tests of Codex, Gemini CLI and opencode share."""

import json
import os
import shutil
import subprocess
import sys

from tests.support.machine import TESTS


def start_stub(machine, script):
    """The address of a model API that follows the script."""
    assert os.environ.get("AGENTX_ISOLATED"), "Run this with scripts/test --clients."
    (machine.home / "script.json").write_text(json.dumps(script))
    stub = (sys.executable, TESTS / "tools/stub_openai_gemini.py", "script.json", "--port", 0)
    return machine.spawn(*stub, stdout=subprocess.PIPE, text=True).stdout.readline().strip()


def stand_in(machine, name, cwd):
    """A process that has a client's name and folder, and does nothing."""
    cwd.mkdir(exist_ok=True)
    return machine.spawn(name, executable=shutil.which("cat"), cwd=cwd, stdin=subprocess.PIPE)


def posts_of(hub):
    return [hub.post(post["id"]) for post in hub.get("/api/posts")["posts"]]


def runs_of(post):
    return [row["run"] for row in post["thread"]["runs"]]


def calls_of(hub, run):
    """Each call of a run, opened whole, by its tool and subject."""
    positions = (step["position"] for step in hub.steps(run["id"]) if step["tool"])
    steps = (hub.get(f"/api/runs/{run['id']}/steps/{at}")["step"] for at in positions)
    return {(step["tool"], step["subject"]): step for step in steps}


def until_state(hub, session, state, waiting_for=""):
    def holds(post):
        return (post["session"]["state"], post["session"]["waiting_for"]) == (state, waiting_for)

    return hub.post(session, holds)
