"""What the Hub shows of Gemini CLI's sessions, past and live."""

import shutil

from tests.gemini_cli.support import Session, lay
from tests.support.other_clients import calls_of, posts_of, runs_of, stand_in, until_state


def test_a_session_is_a_post_and_its_calls_open_whole(machine):
    hub = lay(machine, "tools-resume-error").serve()
    (post,) = posts_of(hub)
    runs, session = runs_of(post), post["session"]
    assert [(run["prompt"], run["status"]) for run in runs] == [
        ("The cart total ignores quantity. Fix it.", "done"),
        ("Show the diff", "done"),
        ("Add a test", "stopped"),
    ]
    assert (post["result"], session["project"]) == ("One line changed in cart.py.", "api")
    assert [(s["text"], s["status"]) for s in session["plan"]] == [
        ("Showing the diff", "completed")
    ]
    assert session["resume_command"] == f"cd /home/ana/api && gemini --resume {post['id']}"

    calls = calls_of(hub, runs[0])
    failed = [call for call, step in calls.items() if step["failed"]]
    assert failed == [("read_file", "tests/test_cart.py"), ("run_shell_command", "ls tests")]
    assert calls["read_file", "cart.py"]["output"].startswith("def total(items):")
    assert calls["replace", "cart.py"]["diff"].splitlines()[2:] == [
        "-    return sum(i.price for i in items)",
        "+    return sum(i.price * i.qty for i in items)",
    ]
    shutil.rmtree(machine.home / ".gemini")
    assert calls_of(hub, runs[0])["replace", "cart.py"]["excerpt"]


def test_a_subagent_is_a_run_and_compressing_repeats_nothing(machine):
    hub = lay(machine, "subagent-compress").serve()
    (post,) = posts_of(hub)
    first, _, compressed, last = runs_of(post)
    (row,) = hub.get(f"/api/runs/{first['id']}")["about"]["subagents"]
    child = hub.get(f"/api/runs/{row['id']}")["about"]["row"]["run"]
    assert [child[name] for name in ("subagent_type", "status", "reply", "requests")] == [
        *("generalist", "done", "cart.py does not round.", 2)
    ]
    assert [step["text"] for step in hub.steps(compressed["id"])] == [
        *("Create the notes file", "", "Created.", "Conversation compacted")
    ]
    assert (last["prompt"], last["reply"]) == ("What next", "Round to cents.")


def test_an_old_sessions_calls_open_whole(machine):
    session = Session(machine.home / ".gemini")
    session.prompt("Write it")
    session.call("write_file", file_path="a.txt", content="one\n" * 500)
    head, *messages = session.path.read_text().splitlines()
    session.path.unlink()
    old = f'{head[:-1]},\n"messages": [{",".join(messages)}],\n"summary": "A title"}}'
    session.path.with_suffix(".json").write_text(old)
    hub = machine.serve()
    (post,) = posts_of(hub)
    assert (post["id"], post["title"]) == (session.id, "A title")
    assert calls_of(hub, runs_of(post)[0])["write_file", "a.txt"]["diff"].count("+one") == 500


def test_the_state_follows_the_transcript_and_the_process(machine):
    cwd = machine.home / "shop"
    client, hub = stand_in(machine, "gemini", cwd), machine.serve()
    session = Session(machine.home / ".gemini", cwd)
    session.prompt("Tidy up")
    until_state(hub, session.id, "working")
    asked = session.call("ask_user", questions=[{"question": "Which?"}])
    until_state(hub, session.id, "needs_you", "answer")
    session.result(asked, error="Refused")
    until_state(hub, session.id, "working")
    session.reply()
    until_state(hub, session.id, "idle")

    cancelled = session.prompt("Never mind")
    until_state(hub, session.id, "working")
    session.write({"$patch": {"removeIds": [cancelled["id"]]}})
    until_state(hub, session.id, "idle")

    cleared = Session(machine.home / ".gemini", cwd).answered()
    until_state(hub, cleared.id, "idle")
    until_state(hub, session.id, "ended")
    client.kill()
    until_state(hub, cleared.id, "ended")
