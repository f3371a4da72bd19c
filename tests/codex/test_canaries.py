"""At each level, exactly the allowed text of a Codex thread reaches the hub."""

import re

import pytest

from tests.codex.rollouts import Rollout

METADATA = {"project", "model", "tool"}
ACTIVITY = METADATA | {"title", "branch", "plan", "task", "file"}
FULL = ACTIVITY | {
    *("path", "prompt", "reply", "thought", "error", "folder", "edit", "command", "output"),
    *("pattern", "argument", "script", "pending", "brief", "finding"),
}
ALLOWED = {"metadata": METADATA, "activity": ACTIVITY, "full": FULL}
SECRET = "sk-proj-" + "A1b2C3d4" * 6


def canaries(text):
    return set(re.findall("canary-([a-z]+)", text)) & FULL


def plant(machine):
    rollout = Rollout(machine, cwd="/canary-path/canary-project", git={"branch": "canary-branch"})
    rollout.name("canary-title")
    rollout.prompt("Fail")
    rollout.event("task_complete", error={"message": "canary-error"})
    rollout.prompt(f"canary-prompt {SECRET}", model="canary-model")
    rollout.item("Reasoning", summary_text=["canary-thought"])
    rollout.output(rollout.call("update_plan", plan=[{"step": "canary-plan"}]), "")
    rollout.output(rollout.call("canary-tool", query="canary-argument"), "")
    rollout.output(rollout.script("text('canary-script')"), "")
    script = rollout.script("...")
    search = {"type": "search", "query": "canary-pattern", "path": "canary-folder"}
    command = ["bash", "-lc", f"canary-command canary-pattern {SECRET}"]
    output = f"canary-output {SECRET}"
    rollout.action("CommandExecution", command=command, parsed_cmd=[search], stdout=output)
    added = {"type": "add", "content": f"canary-edit {SECRET}"}
    rollout.action("FileChange", changes={"/canary-folder/canary-file": added})
    rollout.output(script, "")
    child = rollout.subagent(machine, "canary-task")
    child.prompt("canary-brief")
    child.finish("canary-finding")
    rollout.finish("canary-reply")
    rollout.prompt("Go on")
    rollout.script("await tools.exec_command({cmd: 'canary-pending'})")
    return rollout


def every_page(hub, thread):
    paths = ["/live", "/activity", "/agents/codex", "/cost?by=branch", f"/posts/{thread}"]
    runs = [row["id"] for row in hub.get("/api/activity")["runs"]]
    for run in runs:
        page = hub.get(f"/api/runs/{run}")
        runs += [row["id"] for row in page["about"]["subagents"]]
        paths += [f"/runs/{run}", *(f"/runs/{run}/steps/{s['position']}" for s in page["steps"])]
    return "".join(hub.get(path) + str(hub.get(f"/api{path}")) for path in paths)


@pytest.mark.parametrize("level", ALLOWED)
def test_exactly_the_allowed_text_leaves_and_no_secret_does(mesh, machine, level):
    rollout = plant(machine)
    mesh.join("laptop", "--share", level, machine=machine)
    pages = every_page(mesh.hub, rollout.id)
    assert canaries(pages) == ALLOWED[level]
    mesh.hub.stop()
    stored = mesh.stored_bytes().decode("latin-1")
    assert canaries(stored) <= ALLOWED[level]
    assert SECRET not in pages + stored
