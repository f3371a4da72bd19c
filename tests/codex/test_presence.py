"""A thread is live for as long as a process holds its lock."""

import subprocess
import sys

import pytest

from tests.codex.rollouts import RECORDINGS, Rollout, lay, runs_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lists its locks.")

HOLD = """import fcntl, sys
fcntl.flock(file := open(sys.argv[1], "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
print(flush=True)
input()"""


def load(machine, thread):
    lock = machine.home / ".codex/thread-writer-locks" / f"{thread}.lock"
    lock.parent.mkdir(exist_ok=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = machine.spawn(sys.executable, "-c", HOLD, lock, **pipes)
    assert holder.stdout.readline()
    return holder


def until(hub, thread, state, holds=lambda post: True):
    return hub.post(thread, lambda post: post["session"]["state"] == state and holds(post))


def test_a_loaded_thread_works_then_idles_and_ends_with_its_process(machine):
    rollout = Rollout(machine)
    holder, hub = load(machine, rollout.id), machine.serve()
    rollout.prompt("Test it")
    rollout.script("text(await tools.exec_command({cmd: 'make test'}))")
    until(hub, rollout.id, "working", lambda post: "make test" in str(runs_of(post)))
    rollout.finish("Green.")
    until(hub, rollout.id, "idle", lambda post: post["result"] == "Green.")

    child = rollout.subagent(machine, "reviewer")
    child_holder = load(machine, child.id)
    child.prompt("Review")
    until(hub, rollout.id, "working")
    child_holder.kill()
    holder.kill()
    until(hub, rollout.id, "ended")
    assert len(hub.get("/api/posts")["posts"]) == 1


def test_a_turn_that_a_crash_left_open_is_not_working_even_once_resumed(machine):
    (lock,) = lay(machine, RECORDINGS / "old-archived-waiting").rglob("*.lock")
    hub = machine.serve()
    assert runs_of(until(hub, lock.stem, "ended"))[0]["status"] == "stopped"
    load(machine, lock.stem)
    assert runs_of(until(hub, lock.stem, "idle"))[0]["status"] == "stopped"


def test_a_client_that_takes_no_locks_works_while_its_turn_is_open(machine):
    rollout = Rollout(machine)
    rollout.prompt("Go")
    hub = machine.serve()
    until(hub, rollout.id, "working")
    rollout.finish("Done.")
    until(hub, rollout.id, "ended")
