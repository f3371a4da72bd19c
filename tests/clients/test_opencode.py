"""The real `opencode`, against a stub of the model API, on a machine that has joined a mesh."""

import json
import os
import subprocess
from urllib.request import Request, urlopen

import pytest

from tests.support.machine import PATIENCE_SECONDS, TESTS, tokens_of
from tests.support.mesh import free_port
from tests.support.other_clients import calls_of, runs_of, start_stub, until_state

pytestmark = pytest.mark.clients

USAGE = {"input": 900, "cache_read": 4000, "output": 60, "reasoning": 20}
CALL = {"name": "bash", "args": {"command": "cat fruit"}}
STEPS = [{"tools": [CALL], "usage": USAGE}, {"text": "Two kinds.", "usage": USAGE}]
SCRIPT = [
    {"body": "You are a title generator", "repeat": True, "steps": [{"text": "Fruit"}]},
    {"user": "Count the fruit", "steps": STEPS},
]
QUIET = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")


def start_opencode(machine, project):
    """Its server, since a test can answer that one's questions. Returns it and a way to call it."""
    options = {"baseURL": f"{start_stub(machine, SCRIPT)}/v1", "apiKey": "dummy"}
    config = {"share": "disabled", "enabled_providers": ["openai"], "model": "openai/gpt-5.5"}
    config |= {"permission": {"bash": "ask"}, "provider": {"openai": {"options": options}}}
    env = machine.env | {f"OPENCODE_DISABLE_{name}": "1" for name in QUIET}
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    binary, port = min(TESTS.parent.glob(".clients/node_modules/*/bin/opencode")), free_port()
    pipes = {"stdout": subprocess.PIPE, "text": True}
    server = machine.spawn(binary, "serve", "--port", port, env=env, cwd=project, **pipes)
    assert any("listening" in line for line in server.stdout)

    def call(path, body=None):
        data = None if body is None else json.dumps(body).encode()
        sent = Request(f"http://127.0.0.1:{port}{path}", data, {"Content-Type": "application/json"})
        with urlopen(sent, timeout=PATIENCE_SECONDS) as answer:
            return json.loads(answer.read() or "null")

    return server, call


def test_a_turn_and_its_approval_appear_live_on_another_machines_hub(mesh, machine):
    project = machine.home / "orchard"
    project.mkdir()
    # The command lasts until the test writes to this.
    os.mkfifo(project / "fruit")
    mesh.join("laptop", "--share", "full", machine=machine)
    (server, call), hub = start_opencode(machine, project), mesh.hub
    id = call("/session", {})["id"]
    call(f"/session/{id}/prompt_async", {"parts": [{"type": "text", "text": "Count the fruit"}]})

    session = until_state(hub, id, "needs_you", "permission")["session"]
    assert (session["agent"], session["project"]) == ("opencode", "orchard")
    (asked,) = call("/permission")
    call(f"/permission/{asked['id']}/reply", {"reply": "once"})
    until_state(hub, id, "working")

    (project / "fruit").write_text("apples\npears\n")
    post = hub.post(id, lambda post: (post["title"], post["result"]) == ("Fruit", "Two kinds."))
    assert "pears" in calls_of(hub, runs_of(post)[0])["bash", "cat fruit"]["output"]
    until_state(hub, id, "idle")
    assert tokens_of(mesh.until_requests(2)["models"]) == {"gpt-5.5": [1800, 120, 8000, 0]}
    server.kill()
    until_state(hub, id, "ended")
