"""Several machines in one Hub."""

import json
import shutil

import pytest

from agentx_core.clock import DAY_MS, MINUTE_MS, system_clock
from tests.support.in_process import FakeClock, hub_at
from tests.support.machine import tokens_of
from tests.support.mesh import free_port


def test_fleet_totals_are_the_sum_of_the_machines(mesh, new_machine):
    machines = {"hub": mesh.owner, "laptop": new_machine(), "server": new_machine()}
    for seed, machine in enumerate(machines.values()):
        machine.generate(4, seed)
    mesh.join("laptop", machine=machines["laptop"])
    mesh.join("server", machine=machines["server"], listens=True)
    own = {name: machine.cost() for name, machine in machines.items()}
    fleet = mesh.until_requests(sum(report["total"]["requests"] for report in own.values()))

    report = mesh.owner.cost("--fleet", "--by", "machine")
    assert report["total"] == fleet["total"]
    assert tokens_of(report["machines"]) == tokens_of({n: r["total"] for n, r in own.items()})
    metrics = mesh.hub.get("/metrics")
    for name, report in own.items():
        assert mesh.hub.get(f"/api/cost?range=all&machine={name}")["days"] == report["days"]
        posts = mesh.hub.get(f"/api/posts?machine={name}")["posts"]
        runs = mesh.hub.get(f"/api/activity?range=all&machine={name}")["runs"]
        assert {row["machine"] for row in posts} == {row["machine"] for row in runs} == {name}
        assert f'agentx_machine_up{{machine="{name}"}} 1.0' in metrics
        assert f'agentx_cost_usd{{machine="{name}"}} {report["total"]["cost_usd"]}' in metrics
    listed = json.loads(mesh.owner.run("mesh", "list", "--json").stdout)["machines"]
    assert [(m["name"], m["state"]) for m in listed] == [(name, "up") for name in machines]


def test_a_synced_folder_counts_once_and_outlives_either_machine(mesh, new_machine):
    first, second = new_machine().lay("resume-fork"), new_machine().lay("resume-fork")
    second.answered()
    mesh.join("first", machine=first)
    mesh.join("second", machine=second)
    assert mesh.hub.get("/api/cost?range=all")["total"] == second.cost()["total"]
    assert len(mesh.hub.get("/api/posts")["posts"]) == 3

    mesh.owner.run("mesh", "remove", "first")
    rows = mesh.hub.until("/api/cost?range=all&by=machine", lambda c: c["total"]["requests"] == 8)
    assert [row["name"] for row in rows["rows"]] == ["second"]


def test_history_that_arrives_late_changes_sums_that_were_remembered(mesh, machine):
    mesh.join("laptop", machine=machine)
    for count in (1, 2):
        machine.answered(ago_ms=20 * DAY_MS)
        mesh.hub.until(
            "/api/cost", lambda c, n=count: c["total"]["requests"] == c["runs"]["runs"] == n
        )


def test_a_machine_that_is_away_still_counts_as_of_its_last_answer(mesh, machine):
    session = machine.answered()
    session.at += 1000
    session.prompt("Go on")
    session.set_status("busy")
    mesh.join("laptop", machine=machine)
    machine.reporter.terminate()
    mesh.until("laptop", state="unreachable")
    mesh.hub.stop()
    mesh.start()
    assert mesh.until("laptop", state="unreachable")["heard_at"]

    assert mesh.hub.post(session.id)["status"] == "offline"
    assert mesh.hub.get("/api/posts")["counts"]["working"] == 0
    assert mesh.hub.get("/api/cost")["unread_machines"] == ["laptop"]
    assert "1 of 2 machines answer" in mesh.hub.get("/machines")
    machine.launch("report")
    mesh.hub.post(session.id, lambda post: post["status"] == "in_progress")


def test_a_running_node_picks_up_joining_and_leaving_and_its_own_hub_says_so(mesh, machine):
    machine.run("daemon", "start", "--detach")
    try:
        own = machine.serve()
        machine.run("mesh", "add", mesh.invite("laptop"), "--share", "activity")
        own.until("/", lambda page: f"Reporting to {mesh.ingest} · activity" in page)
        mesh.until("laptop", state="up", share="activity")
        assert "Reporting to" in machine.run("daemon", "status").stdout
        assert "Reporting to" in machine.run("daemon", "logs").stdout
    finally:
        machine.run("daemon", "stop")
    # The Hub's process takes the node over.
    mesh.hub.post(machine.answered().id)

    machine.run("mesh", "leave")
    own.until("/", lambda page: "Reporting to" not in page)
    mesh.until("laptop", state="unreachable")


def test_a_hub_without_a_node_reads_none_of_its_own_files(machine):
    machine.answered()
    hub = machine.serve("hub", "--no-node", "--ingest-host", "127.0.0.1", "--ingest-port", "0")
    assert hub.get("/api/machines")["machines"] == hub.get("/api/posts")["posts"] == []
    assert "Add a machine" in hub.get("/machines")
    assert not (machine.state / "node.sqlite").exists()


def test_a_taken_ingest_port_is_an_error(mesh, machine):
    host, port = mesh.ingest.split(":")
    options = ("--port", 0, "--ingest-host", host, "--ingest-port", port)
    assert "--ingest-port" in machine.run("hub", *options, expect=1).stderr


@pytest.mark.parametrize("listens", [False, True], ids=["dials", "listens"])
def test_a_command_needs_the_machines_grant(mesh, listens):
    machine = mesh.join("laptop", "--allow-control", listens=listens)
    refused = mesh.hub.request("/api/machines/laptop/rescan", "POST")
    assert (refused.status, "--allow-admin" in refused.text) == (403, True)
    machine.run("mesh", "grant", "--allow-admin")
    assert mesh.hub.request("/api/machines/laptop/rescan", "POST").status == 200
    shutil.move(machine.state / "mesh.json", machine.home)
    assert mesh.hub.request("/api/machines/laptop/rescan", "POST").status == 409


def test_a_listening_machine_says_when_the_hub_has_stopped_calling(mesh, machine):
    def says_so(page):
        clock.now += MINUTE_MS
        return "The hub has not called since" in page

    machine.run("mesh", "add", mesh.invite("server"), "--listen", f"127.0.0.1:{free_port()}")
    clock = FakeClock(system_clock())
    with hub_at(machine, clock) as own:
        mesh.until("server", state="up")
        assert "has not called" not in own.get("/")
        mesh.owner.run("mesh", "retire", "server")
        mesh.hub.until("/api/machines", lambda page: page["former"])
        own.until("/", says_so)


def test_removing_a_machine_keeps_what_a_retired_one_also_held(mesh, new_machine):
    first, second = new_machine(), new_machine()
    shared = first.answered("canary")
    shutil.copytree(first.claude, second.claude)
    first.answered()
    mesh.join("first", "--share", "full", machine=first)
    mesh.join("second", machine=second)
    mesh.owner.run("mesh", "retire", "second")
    mesh.edit_keys(lambda entries: entries["second"].update(name="shelf"))
    mesh.hub.until("/api/machines", lambda page: [m["name"] for m in page["former"]] == ["shelf"])

    mesh.owner.run("mesh", "remove", "first")
    assert mesh.until_requests(1)["total"] == second.cost()["total"]
    posts = mesh.hub.get("/api/posts")["posts"]
    assert [(post["id"], post["machine"]) for post in posts] == [(shared.id, "shelf")]
    assert b"canary" not in mesh.stored_bytes()
    mesh.owner.run("mesh", "remove", "shelf")
    mesh.until_requests(0)
