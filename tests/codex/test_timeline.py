"""What the Hub shows of Codex's threads."""

import sqlite3
from contextlib import closing

from tests.codex.rollouts import RECORDINGS, Rollout, lay, runs_of
from tests.support.stores import index


def open_posts(machine, recording):
    lay(machine, RECORDINGS / recording)
    hub = machine.serve()
    posts = [hub.post(post["id"]) for post in hub.get("/api/posts")["posts"]]
    return hub, {post["session"]["request"]: post for post in posts}


def calls_of(hub, run):
    positions = (step["position"] for step in hub.steps(run["id"]) if step["tool"])
    return [hub.get(f"/api/runs/{run['id']}/steps/{position}")["step"] for position in positions]


def test_a_thread_is_a_post_and_what_its_scripts_did_are_steps(machine):
    hub, posts = open_posts(machine, "tools-resume-limit")
    (post,) = posts.values()
    first, second, refused = runs = runs_of(post)
    assert [(run["prompt"], run["model"], run["status"]) for run in runs] == [
        ("The cart total ignores quantity. Fix it.", "gpt-6.3-astra", "done"),
        ("Show the diff", "gpt-5.5", "done"),
        ("Add a test", "gpt-5.5", "failed"),
    ]
    assert refused["error"].startswith("Usage limit reached.")
    session = post["session"]
    assert (session["agent"], session["project"], session["branch"]) == ("codex", "api", "main")
    assert (session["context_tokens"], session["context_window"]) == (14929, 258400)
    assert session["resume_command"] == f"cd /home/ana/api && codex resume {post['id']}"
    assert [step["status"] for step in session["plan"]] == ["in_progress", "pending"]
    assert post["result"] == "One line changed in cart.py."

    calls = calls_of(hub, first)
    assert [(call["tool"], call["subject"], call["failed"]) for call in calls] == [
        ("exec_command", "cat cart.py", False),
        ("exec_command", "cat tests/test_cart.py", True),
        ("apply_patch", "cart.py", False),
        ("exec", 'throw new Error("no test runner");', True),
    ]
    assert calls[0]["output"].startswith("def total(items):")
    assert calls[2]["diff"].endswith("+    return sum(i.price * i.qty for i in items)")
    assert hub.steps(second["id"])[0]["text"] == "Conversation compacted"
    assert "1 file changed" in calls_of(hub, second)[1]["output"]


def test_old_threads_open_from_the_archive_and_a_fork_shows_only_its_own_turns(machine):
    hub, posts = open_posts(machine, "old-archived-waiting")
    (counted,), (forked,) = runs_of(posts["Count the lines"]), runs_of(posts["Try the other way"])
    assert (counted["reply"], forked["reply"]) == ("Two lines.", "Still two.")
    call = calls_of(hub, counted)[0]
    assert (call["text"], call["excerpt"], call["failed"]) == ("cmd: wc -l cart.py", False, False)
    assert [call["failed"] for call in calls_of(hub, forked)] == [True]
    assert posts["Create the notes file"]["title"] == "Create notes"
    assert posts["Try the other way"]["session"]["forked_from"] == posts["Count the lines"]["id"]


def test_a_subagent_hangs_under_the_run_that_started_it(machine):
    hub, posts = open_posts(machine, "subagent-fork-compact")
    assert posts.keys() == {"Describe the project", "Try the other way"}
    run = runs_of(posts["Describe the project"])[1]
    (subagent,) = (row["run"] for row in hub.get(f"/api/runs/{run['id']}")["about"]["subagents"])
    assert (subagent["description"], subagent["status"]) == ("reviewer", "done")
    assert (subagent["requests"], run["requests"]) == (2, 5)
    assert [call["subject"] for call in calls_of(hub, subagent)] == ["wc -l cart.py"]


def test_a_rename_a_scripted_plan_and_an_interruption_arrive_live(machine):
    rollout = Rollout(machine)
    rollout.prompt("Go")
    hub = machine.serve()
    for name in ("First name", "Second name"):
        rollout.name(name)
        hub.post(rollout.id, lambda post, name=name: post["title"] == name)
    rollout.script("await tools.update_plan({plan: [{step: 'Look', status: 'completed'}]})")
    rollout.event("turn_aborted", reason="interrupted")
    rollout.action("CommandExecution", command=["sleep", "9"], status="failed")
    post = hub.post(rollout.id, lambda post: runs_of(post)[0]["failed_calls"])
    assert [step["text"] for step in post["session"]["plan"]] == ["Look"]
    assert runs_of(post)[0]["status"] == "stopped"


def test_each_machine_shows_its_own_quota_and_none_is_a_sum(mesh, new_machine):
    for name in ("desk", "laptop"):
        lay(machine := new_machine(), RECORDINGS / "tools-resume-limit")
        mesh.join(name, machine=machine)
    quotas = mesh.hub.until("/api/cost", lambda page: len(page["quotas"]) == 4)["quotas"]
    weekly = {name: q["used_percent"] for name, q in quotas if q["window_minutes"] == 10080}
    assert weekly == {"desk": 55, "laptop": 55}


def test_each_quota_window_keeps_the_newest_figure(machine):
    for recording in ("tools-resume-limit", "subagent-fork-compact"):
        lay(machine, RECORDINGS / recording)
    index(machine.home)
    with closing(sqlite3.connect(machine.state / "node.sqlite")) as db:
        quotas = db.execute("SELECT window_minutes, used_percent, resets_at FROM quotas ORDER BY 1")
        assert quotas.fetchall() == [(300, 100, 1798892426000), (10080, 55, 1799183426000)]
