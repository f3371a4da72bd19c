"""The real `gemini`, against a stub of the model API, on a machine that has joined a mesh."""

import json
import os
import subprocess

import pytest

from tests.support.machine import TESTS, tokens_of
from tests.support.other_clients import calls_of, runs_of, start_stub, until_state

pytestmark = pytest.mark.clients

USAGE = {"input": 900, "cache_read": 4000, "output": 60, "reasoning": 20}
CALL = {"name": "run_shell_command", "args": {"command": "cat fruit"}}
STEPS = [{"tools": [CALL], "usage": USAGE}, {"text": "Two kinds.", "usage": USAGE}]
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


def test_a_turn_appears_live_on_another_machines_hub(mesh, machine):
    api = start_stub(machine, [{"user": "Count the fruit", "steps": STEPS}])
    mesh.join("laptop", "--share", "full", machine=machine)
    project = machine.home / "orchard"
    for folder in (project, machine.home / ".gemini"):
        folder.mkdir()
    (machine.home / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
    # The command lasts until the test writes to this.
    os.mkfifo(project / "fruit")
    env = machine.env | {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": api}
    env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true", "PATH": os.environ["PATH"]}
    gemini = TESTS.parent / ".clients/node_modules/.bin/gemini"
    command = (gemini, "-y", "-m", "flash", "-p", "Count the fruit")
    machine.spawn(*command, env=env, cwd=project, stdout=subprocess.DEVNULL)

    hub = mesh.hub
    (post,) = hub.until("/api/posts", lambda page: page["posts"])["posts"]
    hub.post(post["id"], lambda post: runs_of(post)[0]["action_subject"] == "cat fruit")
    session = until_state(hub, post["id"], "working")["session"]
    assert (session["agent"], session["project"]) == ("gemini-cli", "orchard")

    (project / "fruit").write_text("apples\npears\n")
    (run,) = runs_of(hub.post(post["id"], lambda post: post["result"] == "Two kinds."))
    assert "pears" in calls_of(hub, run)["run_shell_command", "cat fruit"]["output"]
    until_state(hub, post["id"], "ended")
    assert list(tokens_of(mesh.until_requests(2)["models"]).values()) == [[1800, 120, 8000, 0]]
