"""What the Hub shows of sessions that the real client wrote."""

import json
import shutil

import pytest

from tests.support.machine import RECORDINGS


def open_posts(machine, recording):
    hub = machine.lay(recording).serve()
    posts = [hub.post(post["id"]) for post in hub.get("/api/posts")["posts"]]
    return hub, posts


def runs_of(post):
    return [row["run"] for row in post["thread"]["runs"]]


def test_a_terminal_session_is_a_post_and_its_turns_are_runs(machine):
    hub, (post,) = open_posts(machine, "interactive")
    assert (post["title"], post["result"], post["status"]) == ("cart-fix", "Euro it is.", "done")
    assert [(run["prompt"], run["status"]) for run in runs_of(post)] == [
        ("Fix the cart total — café ☕ 日本語", "done"),
        ("Run the slow check", "done"),
        ("Write a long essay", "stopped"),
        ("Wait a long time", "stopped"),
        ("Remove the readme", "stopped"),
        ("Ask me something", "done"),
    ]
    session = post["session"]
    assert (session["project"], session["branch"], session["tool_calls"]) == ("shop", "main", 10)
    assert [link["url"] for link in session["links"]] == ["https://github.com/example/shop/pull/42"]
    assert session["resume_command"] == f"cd /home/dev/shop && claude --resume {post['id']}"
    queued = [
        step["text"] for step in hub.steps(runs_of(post)[1]["id"]) if step["kind"] == "prompt"
    ]
    assert queued == ["Run the slow check", "also mention the README"]


def test_tool_calls_open_whole_and_as_excerpts_once_the_transcript_is_gone(machine):
    hub, (post,) = open_posts(machine, "interactive")
    run = runs_of(post)[0]["id"]
    calls = {(step["tool"], step["subject"]): step for step in hub.steps(run) if step["tool"]}
    assert [call for call, step in calls.items() if step["failed"]] == [
        ("Read", "missing.py"),
        ("Bash", "ls tests"),
    ]

    def detail(*call):
        return hub.get(f"/api/runs/{run}/steps/{calls[call]['position']}")["step"]

    assert detail("Edit", "cart.py")["diff"].splitlines()[2:] == [
        "-    return sum(i.price for i in items)",
        "+    return sum(i.price * i.qty for i in items)",
    ]
    assert detail("Bash", "seq 1 9000")["output"].split() == [str(n) for n in range(1, 9001)]

    shutil.rmtree(machine.claude / "projects")
    kept = detail("Read", "cart.py")
    assert kept["excerpt"]
    assert "def total(items)" in kept["output"]


def test_subagents_hang_under_the_run_that_started_them(machine):
    hub, (post,) = open_posts(machine, "subagents")
    assert post["result"] == "Both are back."
    subagents = hub.get(f"/api/runs/{runs_of(post)[0]['id']}")["about"]["subagents"]
    assert [(s["title"], s["run"]["model"], s["run"]["status"]) for s in subagents] == [
        ("Read the cart", "claude-haiku-5-5", "done"),
        ("Check the readme", "claude-sonnet-5-6", "done"),
    ]
    assert [subagent["run"]["requests"] for subagent in subagents] == [2, 2]


def test_a_fork_shows_its_history_but_counts_only_its_own_runs(machine):
    hub, (fork, original) = open_posts(machine, "resume-fork")
    assert (fork["title"], fork["session"]["forked_from"]) == ("Try another way", original["id"])
    assert [run["inherited"] for run in runs_of(fork)] == [True, True, True, False]
    assert (fork["session"]["requests"], original["session"]["requests"]) == (2, 5)
    assert hub.get("/api/activity?range=all")["totals"]["runs"] == 4


def test_plans_and_compaction_show_and_a_cleared_session_is_no_post(machine):
    hub, (post,) = open_posts(machine, "compact-tasks")
    plan = [(step["text"], step["status"]) for step in post["session"]["plan"]]
    assert plan == [("Read the cart", "completed"), ("Add tests", "pending")]
    first, second = runs_of(post)
    assert hub.steps(first["id"])[-1]["text"] == "Conversation compacted"
    assert second["prompt"] == "Carry on now"


def test_api_errors_fail_their_runs(machine):
    hub, (post,) = open_posts(machine, "api-errors")
    assert [run["status"] for run in runs_of(post)] == ["done", *["failed"] * 3, "done"]
    assert post["session"]["model"] == "claude-sonnet-5-6"
    assert len(hub.get("/api/posts?status=failed")["posts"]) == 1


@pytest.mark.parametrize("recording", sorted(path.name for path in RECORDINGS.iterdir()))
def test_runs_posts_and_totals_agree_and_the_files_are_untouched(machine, recording):
    def files():
        return {path: path.stat().st_mtime_ns for path in machine.claude.rglob("*")}

    before = (machine.lay(recording), files())[1]
    hub = machine.serve()
    truth = json.loads((RECORDINGS / recording / "truth.json").read_text())
    posts, runs = hub.get("/api/posts")["posts"], hub.get("/api/activity?range=all")["runs"]
    for rows in (posts, runs, [hub.get("/api/cost?range=all")["total"]]):
        total = sum(row["cost_usd"] or 0 for row in rows)
        assert total == pytest.approx(truth["cost_usd"], abs=0.0001)
    assert files() == before


def test_a_slash_command_is_a_run_only_if_the_model_answers_it(machine):
    session = machine.session()
    session.prompt("<command-name>/model</command-name><command-args>opus</command-args>")
    session.prompt("<local-command-stdout>Set model</local-command-stdout>")
    session.prompt("<command-name>/review</command-name><command-args>12</command-args>")
    session.reply("Looks fine.")
    assert [run["prompt"] for run in runs_of(machine.serve().post(session.id))] == ["/review 12"]


def test_a_shell_command_and_a_prompt_behind_a_reminder_open_their_own_runs(machine):
    session = machine.session()
    session.prompt("<system-reminder>Be brief.</system-reminder>\nRemove it")
    session.reply("Starting on it.")
    session.prompt("[Request interrupted by user]")
    session.at += 1000
    session.prompt("<bash-input>echo hi</bash-input>")
    session.prompt("<bash-stdout>hi</bash-stdout>")
    session.reply("It says hi.")
    runs = runs_of(machine.serve().post(session.id))
    assert [(run["prompt"], run["reply"], run["status"]) for run in runs] == [
        ("Remove it", "", "stopped"),
        ("! echo hi", "It says hi.", "done"),
    ]


def test_a_project_that_is_linked_in_later_is_followed(machine, new_machine):
    machine.answered()
    hub, elsewhere = machine.serve(), new_machine().answered()
    (machine.claude / "projects/linked").symlink_to(elsewhere.path.parent)
    hub.post(elsewhere.id)
    elsewhere.reply("And more.")
    hub.post(elsewhere.id, lambda post: post["result"] == "And more.")


@pytest.mark.parametrize(
    "cwd", ["C:\\Users\\dev\\café app", "/src/café app/", "/src/café app/.claude/worktrees/fix"]
)
def test_the_project_is_the_folders_name_on_any_system(machine, cwd):
    machine.answered(cwd=cwd)
    assert list(machine.cost("--by", "project")["projects"]) == ["café app"]
