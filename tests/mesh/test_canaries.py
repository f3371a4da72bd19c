"""At each level, exactly the allowed text reaches the hub: its wire, store, logs and pages."""

import json
import re

import pytest

from agentx_proto.v1 import mesh_pb2 as pb
from tests.support.fakes import identity_of, link_from_reporter, link_to
from tests.support.in_process import run_async
from tests.support.machine import AS_A_USER

METADATA = {"project", "tool", "model"}
ACTIVITY = METADATA | {"title", "branch", "plan", "task", "link", "purpose", "file"}
FULL = ACTIVITY | {
    *("prompt", "reply", "thought", "path", "folder", "command", "pending", "pattern", "question"),
    *("error", "output", "edit", "brief", "finding", "problem"),
}
ALLOWED = {"metadata": METADATA, "activity": ACTIVITY, "full": FULL}
# Steps stay on the machine, and are read when someone opens them.
ONLY_IN_STEPS = {"thought", "folder", "command", "pattern", "question", "output", "edit"}
ONLY_IN_STEPS |= {"tool", "purpose", "file"}


def canaries(data):
    text = data if isinstance(data, str) else data.decode("latin-1")
    return {name for name in FULL if f"canary-{name}" in text}


def plant(machine):
    place = {"cwd": "/canary-path/canary-project", "branch": "canary-branch"}
    session = machine.session(ago_ms=0, model="canary-model", **place)
    session.title("canary-title")
    session.prompt("Fail")
    session.fail("canary-error")
    session.at += 10
    session.prompt("canary-prompt")
    session.think("canary-thought")
    for tool, arguments in (
        ("TodoWrite", {"todos": [{"content": "canary-plan", "status": "pending"}]}),
        ("Bash", {"command": "canary-command", "description": "canary-purpose"}),
        ("Edit", {"file_path": "/canary-folder/canary-file", "old_string": "canary-edit"}),
        ("Grep", {"pattern": "canary-pattern"}),
        ("AskUserQuestion", {"questions": [{"question": "canary-question"}]}),
        ("canary-tool", {}),
    ):
        session.result(session.call(tool, **arguments), "canary-output")
    child = session.subagent("Explore", "canary-task", "claude-haiku-5-5")
    child.prompt("canary-brief")
    child.reply("canary-finding")
    session.pull_request("canary-link", 1)
    session.reply("canary-reply")
    session.at += 10
    session.prompt("Go on")
    session.call("Bash", command="canary-pending")
    session.set_status("waiting", "permission prompt")
    (session.path.parent / "canary-problem.jsonl").touch(mode=0)
    machine.prefix = AS_A_USER
    return session


def every_page(hub, session, **credential):
    def get(path):
        answer = hub.request(path, **credential)
        assert answer.status == 200, answer.text
        return answer.text

    paths = ["/needs-you", "/live", "/machines", "/activity", "/agents/claude-code"]
    paths += [f"/cost?by={by}" for by in ("project", "branch", "model")] + [f"/posts/{session.id}"]
    paths += ["/search?q=canary", "/canvas"]
    runs = [row["id"] for row in json.loads(get("/api/activity"))["runs"]]
    for run in runs:
        page = json.loads(get(f"/api/runs/{run}"))
        runs += [row["id"] for row in page["about"]["subagents"]]
        paths += [f"/runs/{run}", *(f"/runs/{run}/steps/{s['position']}" for s in page["steps"])]
    paths += [f"/api{path}" for path in paths]
    paths.append("/api/canvas/scene")
    return "".join(map(get, [*paths, "/", "/api/posts", "/cost.csv", "/metrics"]))


async def everything_on(link):
    """What a hub that asks for all it can gets."""

    def ask(method, request):
        return link.call(method, request.SerializeToString(), 20)

    wire = [await ask("Follow", pb.FollowRequest(cap=pb.FULL, max_bytes=10**6))]
    wire.append(await ask("ListLanes", pb.ListLanesRequest(cap=pb.FULL, window_ms=600_000)))
    wire.append(await ask("ReadScene", pb.ReadSceneRequest(cap=pb.FULL, window_ms=600_000)))
    wire.append(await ask("Search", pb.SearchRequest(cap=pb.FULL, query="canary", limit=99)))
    for run in pb.Update.FromString(wire[0]).runs:
        wire.append(await ask("ListSteps", pb.ListStepsRequest(run=run.id, limit=99)))
        for position in range(1, run.steps + 1):
            wire.append(await ask("ReadStep", pb.ReadStepRequest(run=run.id, position=position)))
    return b"".join(wire)


@pytest.mark.parametrize("listens", [False, True], ids=["dials", "listens"])
@pytest.mark.parametrize("level", ALLOWED)
def test_exactly_the_allowed_text_leaves(mesh, machine, level, listens):
    session = plant(machine)
    mesh.join("laptop", "--share", level, machine=machine, listens=listens)
    pages = every_page(mesh.hub, session)
    pages += "".join(mesh.hub.get(f"/posts/{session.id}/export.{form}") for form in ("md", "html"))
    assert canaries(pages) == ALLOWED[level]
    assert (f"withheld: laptop shares {level} only" in pages) == (level != "full")
    mesh.hub.stop()
    assert canaries(mesh.stored_bytes()) == ALLOWED[level] - ONLY_IN_STEPS
    assert canaries(machine.run("mesh", "preview").stdout) == ALLOWED[level] - {"problem"}

    async def wire():
        hub = identity_of(mesh.owner, "hub")
        address = json.loads((machine.state / "mesh.json").read_text())["listen"]
        own = identity_of(machine, "machine").fingerprint
        async with (
            link_to(address, hub, own) if listens else link_from_reporter(mesh.ingest, hub)
        ) as link:
            return await everything_on(link)

    assert canaries(run_async(wire())) == ALLOWED[level]


def test_the_default_level_is_metadata_and_a_hub_cannot_raise_it(mesh, machine):
    session = plant(machine)
    machine.run("mesh", "add", mesh.invite("laptop", "--share", "full", "--allow-admin"))
    mesh.edit_keys(lambda entries: entries["laptop"].update(share="full"))
    machine.launch("report")
    assert mesh.until("laptop", state="up", is_catching_up=False)["grants"] == []
    assert canaries(every_page(mesh.hub, session)) == METADATA


@pytest.mark.parametrize("by", ["machine", "cap", "cap while the machine is away"])
def test_lowering_the_level_erases_the_hubs_copy_and_raising_it_fills_it(mesh, machine, by):
    session = plant(machine)
    mesh.join("laptop", "--share", "full", machine=machine)

    def share(level):
        if by == "machine":
            machine.run("mesh", "share", level)
        else:
            mesh.edit_keys(lambda entries: entries["laptop"].update(share=level))

    if "away" in by:
        machine.reporter.kill()
    share("metadata")
    mesh.until("laptop", share="metadata", is_catching_up=False)
    mesh.hub.post(session.id, lambda post: not post["result"])
    assert canaries(every_page(mesh.hub, session)) <= METADATA
    mesh.hub.stop()
    assert canaries(mesh.stored_bytes()) <= METADATA

    mesh.start()
    if "away" in by:
        machine.launch("report")
    share("full")
    mesh.hub.post(session.id, lambda post: post["result"] == "canary-reply")
    assert mesh.hub.get("/api/cost")["total"] == machine.cost()["total"]


@pytest.mark.parametrize("level", ALLOWED)
def test_viewers_see_the_hubs_own_machine_through_the_same_filter(machine, level):
    session = plant(machine)
    machine.env["AGENTX_VIEWER_SHARE"] = "" if level == "metadata" else level
    token = machine.run("token", "create", "wall").stdout.strip()
    pages = every_page(machine.serve(), session, token=token)
    assert canaries(pages) == ALLOWED[level]
    assert bool(re.search(f"viewers see {level} only", pages)) == (level != "full")
