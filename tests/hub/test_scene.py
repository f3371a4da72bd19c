"""What Canvas is given to draw."""

import json

import pytest

from agentx_core.clock import HOUR_MS

SCENE = "/api/canvas/scene"
SECRET = "zebra"


def steps_of(agent):
    return [step for run in agent["runs"] for step in run["steps"]]


def scene_with(hub, steps, address=SCENE):
    """Once it has that many steps, and their cost."""

    def is_whole(scene):
        agents = [agent for agent in scene["agents"] if agent["runs"]]
        counted = sum(len(steps_of(agent)) for agent in agents)
        return counted == steps and all(agent["cost_usd"] for agent in agents)

    return hub.until(address, is_whole)


def at_work(machine):
    """A session and its subagent, with seven steps. All of their text has the secret in it."""
    session = machine.session(ago_ms=0)
    session.set_status("busy")
    session.prompt(f"Find the {SECRET}")
    session.at += 1000
    session.result(session.call("Read", file_path=f"/home/demo/shop/{SECRET}.py"), SECRET)
    session.at += 1000
    session.reply(f"No {SECRET} there.")
    session.at += 1000
    session.call("Agent", description=f"Look for the {SECRET}")
    child = session.subagent("Explore", f"Look for the {SECRET}", session.model)
    child.prompt(SECRET)
    for command in ("ls", "grep"):
        child.at += 1000
        child.result(child.call("Bash", command=f"{command} {SECRET}"), SECRET)
    return session


def test_a_subagent_hangs_off_its_session_and_their_steps_add_up_to_their_cost(machine):
    session = at_work(machine)
    parent, child = scene_with(machine.serve(), 7)["agents"]
    assert (parent["id"], parent["state"]) == (session.id, "working")
    assert (child["parent"], child["kind"], child["state"]) == (session.id, "Explore", "working")

    def spent(agent):
        return sum(step["cost_nanousd"] for step in steps_of(agent)) / 1e9

    assert spent(child) == pytest.approx(child["cost_usd"])
    assert spent(parent) + spent(child) == pytest.approx(parent["cost_usd"])
    prompt, *made = steps_of(parent)
    assert not prompt["cost_nanousd"]
    assert all(step["cost_nanousd"] for step in made)
    assert 0 < made[0]["context_tokens"] < made[1]["context_tokens"] < made[2]["context_tokens"]


def test_the_scene_keeps_to_its_project_and_window(machine):
    shop, blog = machine.answered(), machine.answered(cwd="/home/demo/blog")
    earlier = machine.answered(ago_ms=HOUR_MS, cwd="/home/demo/blog")
    hub = machine.serve()

    def shown(steps, query):
        return {agent["id"] for agent in scene_with(hub, steps, f"{SCENE}?{query}")["agents"]}

    assert shown(4, "") == {shop.id, blog.id}
    assert shown(2, "project=blog") == {blog.id}
    assert shown(4, "project=blog&minutes=120") == {blog.id, earlier.id}
    assert hub.get("/api/canvas")["projects"] == ["blog", "shop"]
    assert "must be one of" in hub.request(f"{SCENE}?minutes=7").json()["error"]


def test_a_flood_of_steps_neither_breaks_the_scene_nor_crowds_out_a_quiet_agent(machine):
    quiet, busy = machine.answered(), machine.session()
    busy.prompt("Go on")
    for _ in range(3000):
        busy.at += 1
        busy.reply("🦓" * 500)
    hub = machine.serve()
    scene = hub.until(SCENE, lambda scene: sum(bool(a["runs"]) for a in scene["agents"]) == 2)
    steps = {agent["id"]: steps_of(agent) for agent in scene["agents"]}
    assert len(steps[quiet.id]) == 2
    assert steps[busy.id][0]["position"] > 1
    assert steps[busy.id][-1]["position"] == 3001


def test_a_viewer_gets_the_shape_of_the_work_and_no_text(machine):
    at_work(machine)
    hub = machine.serve()
    assert SECRET in json.dumps(scene_with(hub, 7))
    hub.token = machine.run("token", "create", "wall").stdout.strip()
    scene = scene_with(hub, 7)
    assert SECRET not in json.dumps(scene) + hub.get("/canvas")
    assert scene["agents"][0]["origin"]["is_capped_for_viewers"]


def test_a_machine_that_shares_metadata_gives_tools_and_cost_and_no_text(mesh, machine):
    at_work(machine)
    mesh.join("laptop", "--share", "metadata", machine=machine)
    scene = scene_with(mesh.hub, 7)
    assert SECRET not in json.dumps(scene)
    assert [step["tool"] for step in steps_of(scene["agents"][1])] == ["", "Bash", "Bash"]
    assert mesh.hub.get(f"{SCENE}?machine=hub")["agents"] == []
