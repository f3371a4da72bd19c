"""The real `codex`, against a stub of the model API, seen from another machine's Hub."""

import json
import os
import subprocess

import pytest

from tests.codex.rollouts import RECORDINGS, lay, runs_of
from tests.support.machine import TESTS, tokens_of
from tests.support.other_clients import start_stub
from tests.support.stores import contents, index

pytestmark = pytest.mark.clients

# It reads from a pipe, so it runs until the test writes to that.
COMMAND = "text(await tools.exec_command({cmd: 'cat fruit', yield_time_ms: 30000}))"
STEPS = [
    {
        "tools": [{"name": "exec", "input": f'// @exec: {{"yield_time_ms": 30000}}\n{COMMAND}'}],
        "usage": {"input": 900, "cache_read": 4000, "output": 60, "reasoning": 20},
    },
    {"text": "There are two kinds of fruit."},
]
CONFIG = """
model = "gpt-6.3-astra"
model_provider = "stub"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics = {{ enabled = false }}
features = {{ daemon_updates = false, plugins = false }}
[model_providers.stub]
name = "stub"
base_url = "{api}/v1"
wire_api = "responses"
env_key = "STUB_KEY"
"""


@pytest.fixture
def codex(machine):
    api = start_stub(machine, [{"user": "fruit", "steps": STEPS}])
    for folder in (".codex", "orchard"):
        (machine.home / folder).mkdir()
    (machine.home / ".codex/config.toml").write_text(CONFIG.format(api=api))
    binary = min(TESTS.parent.glob(".clients/node_modules/@openai/codex-*/vendor/*/*/codex"))
    options = {"env": machine.env | {"STUB_KEY": "dummy"}, "cwd": machine.home / "orchard"}
    return lambda *words: machine.spawn(binary, *words, stdout=subprocess.PIPE, **options)


def test_a_turn_appears_live_on_another_machines_hub(mesh, machine, codex):
    os.mkfifo(fruit := machine.home / "orchard/fruit")
    mesh.join("laptop", "--share", "full", machine=machine)
    client = codex("exec", "--json", "--skip-git-repo-check", "Count the fruit")
    thread, hub = json.loads(client.stdout.readline())["thread_id"], mesh.hub

    def is_reading(post):
        actions = [run["action_subject"] for run in runs_of(post)]
        return post["session"]["state"] == "working" and actions == ["cat fruit"]

    hub.post(thread, is_reading)
    fruit.write_text("apples\npears\n")
    assert client.wait() == 0
    post = hub.post(thread, lambda post: post["session"]["state"] == "ended" and post["result"])
    assert (post["result"], post["status"]) == ("There are two kinds of fruit.", "done")
    run = runs_of(post)[0]["id"]
    (call,) = (step for step in hub.steps(run) if step["tool"])
    assert "pears" in hub.get(f"/api/runs/{run}/steps/{call['position']}")["step"]["output"]
    mesh.until_requests(2)
    assert tokens_of(machine.cost()["models"]) == {"gpt-6.3-astra": [1000, 70, 4000, 0]}


def test_migrating_old_rollouts_changes_no_figure_and_doubles_no_run(machine, codex):
    root = lay(machine, RECORDINGS / "old-archived-waiting")
    spend, before = index(machine.home), contents(machine.home)
    old = min(root.glob("sessions/**/*.jsonl"))
    written = old.read_bytes()
    assert codex("migrate-rollouts", "--apply").wait() == 0
    assert old.read_bytes() != written
    assert index(machine.home) == spend
    assert contents(machine.home)["runs"] == before["runs"]
    (machine.state / "node.sqlite").unlink()
    assert index(machine.home) == spend
