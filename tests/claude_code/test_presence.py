"""Working, needs you, idle and ended, from pid files that may be stale."""

import json
from pathlib import Path

import pytest

from agentx_core.clock import MINUTE_MS, system_clock
from tests.support.in_process import FakeClock, hub_at
from tests.support.machine import RECORDINGS

INTERACTIVE = "d460bd3b-ce41-4706-9ce5-19ce810fa603"


def revive(machine, recorded, ticks_off=0):
    """Point a recorded pid file at a process that is alive."""
    process = machine.spawn("sleep", "600")
    started = int(Path(f"/proc/{process.pid}/stat").read_text().split()[21]) + ticks_off
    record = json.loads(recorded.read_text()) | {"pid": process.pid, "procStart": str(started)}
    (machine.claude / "sessions").mkdir(exist_ok=True)
    (machine.claude / f"sessions/{process.pid}.json").write_text(json.dumps(record))
    return process


@pytest.mark.parametrize(
    ("moment", "expected"),
    [
        ("busy", ("in_progress", "working", "")),
        ("idle", ("done", "idle", "")),
        ("waiting-permission", ("waiting_owner", "needs_you", "permission")),
        ("waiting-question", ("waiting_owner", "needs_you", "answer")),
    ],
)
def test_the_pid_file_gives_the_state(machine, moment, expected):
    revive(machine.lay("interactive"), RECORDINGS / f"interactive/session-states/{moment}.json")
    post = machine.serve().post(INTERACTIVE)
    assert (post["status"], post["session"]["state"], post["session"]["waiting_for"]) == expected


def test_a_killed_client_ends_its_session_and_stops_its_run(machine):
    client = revive(machine.lay("messages-killed"), machine.claude / "sessions/34.json")
    hub = machine.serve()
    (post,) = hub.get("/api/needs-you")["posts"]
    assert post["turn"]["action_subject"] == "touch marker"
    client.kill()
    post = hub.post(post["id"], lambda post: post["session"]["state"] == "ended")
    assert post["thread"]["runs"][-1]["run"]["status"] == "stopped"


def test_a_pid_that_went_to_another_process_is_not_the_session(machine):
    revive(machine.lay("messages-killed"), machine.claude / "sessions/34.json", ticks_off=-1)
    assert machine.serve().get("/api/live")["sessions"] == []


def test_background_jobs_show_what_they_need_and_run(machine):
    for recorded in (RECORDINGS / "background-jobs/sessions").iterdir():
        revive(machine.lay("background-jobs"), recorded)
    jobs = {p["id"][:8]: p["session"] for p in machine.serve().get("/api/live")["sessions"]}
    assert [job["background"] for job in jobs.values()] == [True] * 3
    assert jobs["8a37d102"]["state"] == "needs_you"
    assert jobs["8a37d102"]["job_detail"] == "approve Bash: touch other"
    assert [task["label"] for task in jobs["285871c0"]["job_tasks"]] == ["sleep 100"]


def test_a_subagents_prompt_names_its_own_call(machine):
    session = machine.session(ago_ms=0)
    session.prompt("Tidy up")
    session.call("Bash", command="sleep 12")
    session.at += 3000
    session.subagent("Explore", "Clean", "claude-haiku-5-5").call("Bash", command="rm a.txt")
    session.set_status("waiting", "permission prompt")
    assert "Waits for permission: rm a.txt" in machine.serve().get("/needs-you")


def test_without_pid_files_a_run_works_until_it_has_long_been_silent(machine):
    session, clock = machine.session(), FakeClock(system_clock())
    session.prompt("Take your time")
    with hub_at(machine, clock) as hub:
        assert hub.post(session.id)["status"] == "in_progress"
        clock.now += 6 * MINUTE_MS
        hub.post(session.id, lambda post: post["status"] == "done")
