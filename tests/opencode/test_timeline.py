"""What the Hub shows of opencode's sessions, past and live."""

import datetime as dt

from tests.opencode.support import DATABASE, Session, lay
from tests.support.other_clients import calls_of, posts_of, runs_of, stand_in, until_state


def test_a_session_is_a_post_and_its_calls_open_whole(machine):
    hub = lay(machine, "tools-resume-error").serve()
    (post,) = posts_of(hub)
    runs, session = runs_of(post), post["session"]
    assert [(run["prompt"], run["status"], run["error"]) for run in runs] == [
        ("The cart total ignores quantity. Fix it.", "done", ""),
        ("Show the diff", "done", ""),
        ("Add a test", "failed", "Incorrect API key provided."),
    ]
    assert (post["title"], session["project"]) == ("Fix the cart total", "api")
    assert [step["status"] for step in session["plan"]] == ["completed", "in_progress"]
    assert session["resume_command"] == f"cd /home/ana/api && opencode --session {post['id']}"

    calls = calls_of(hub, runs[0])
    failed = [call for call, step in calls.items() if step["failed"]]
    assert failed == [("read", "tests/test_cart.py"), ("bash", "ls tests")]
    assert calls["read", "cart.py"]["summary"] == "cart.py"
    assert calls["apply_patch", "cart.py"]["diff"].splitlines()[2:] == [
        "-    return sum(i.price for i in items)",
        "+    return sum(i.price * i.qty for i in items)",
    ]
    (machine.home / DATABASE).unlink()
    assert calls_of(hub, runs[0])["bash", "ls tests"]["excerpt"]


def test_a_subagent_is_a_run_and_a_fork_shows_only_its_own_turns(machine):
    hub = lay(machine, "subagent-fork-compact").serve()
    posts = {post["title"]: runs_of(post) for post in posts_of(hub)}
    assert [run["prompt"] for run in posts.pop("Review the cart (fork #1)")] == [
        "Try the other way"
    ]
    ((first, second),) = posts.values()
    (row,) = hub.get(f"/api/runs/{first['id']}")["about"]["subagents"]
    child = hub.get(f"/api/runs/{row['id']}")["about"]["row"]["run"]
    assert [child[name] for name in ("subagent_type", "description", "reply", "requests")] == [
        *("general", "Review the cart", "cart.py does not round.", 2)
    ]
    assert [step["text"] for step in hub.steps(second["id"])] == [
        *("What next?", "Round to cents.", "Conversation compacted", "Nothing else is open.")
    ]


def test_the_state_follows_the_rows_the_log_and_the_process(machine, db):
    client = stand_in(machine, "opencode", machine.home / "shop")
    log = (machine.home / DATABASE).parent / "log/opencode.log"
    log.parent.mkdir()
    log.touch()
    hub, session = machine.serve(), Session(db, machine.home / "shop")
    elsewhere = Session(db, machine.home / "blog")
    elsewhere.prompt("Left by a crash")
    session.prompt("Tidy up")
    until_state(hub, session.id, "working")
    until_state(hub, elsewhere.id, "ended")

    request = session.request()
    call = session.call(request, "bash", command="rm notes")
    now = dt.datetime.now(dt.UTC).isoformat()
    log.write_text(f"timestamp={now} level=INFO run=1 message=asking id=per_1 permission=bash x\n")
    until_state(hub, session.id, "needs_you", "permission")
    session.update("part", call, state={"metadata": {"output": ""}})
    until_state(hub, session.id, "working")
    session.result(call, "")
    call = session.call(request, "question", questions=[{"question": "Which?"}])
    until_state(hub, session.id, "needs_you", "answer")

    session.update("part", call, state={"status": "error", "error": "The user dismissed this"})
    session.complete(request, "tool-calls")
    until_state(hub, session.id, "idle")
    hub.post(session.id, lambda post: runs_of(post)[0]["status"] == "stopped")
    client.kill()
    until_state(hub, session.id, "ended")
