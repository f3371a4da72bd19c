"""Every request that Codex paid for counts once, under its own model and on its own day."""

import json
import shutil
import subprocess
import sys

import pytest
import zstandard

from tests.codex.rollouts import CASES, HOMES, RECORDINGS, Rollout, lay
from tests.support.machine import AGENTX, TESTS, tokens_of
from tests.support.stores import index


@pytest.mark.parametrize("home", HOMES, ids=lambda home: home.name)
def test_counts_are_exact_and_outlive_the_rollouts(home):
    check = [sys.executable, TESTS / "tools/check_counts.py", "--agentx", AGENTX, home]
    assert subprocess.run(check, capture_output=True, text=True).stdout == "1 of 1 cases exact\n"


def test_a_generated_history_in_codex_home_is_exact(machine):
    root = machine.env["CODEX_HOME"] = str(machine.home / "elsewhere")
    maker = [sys.executable, TESTS / "tools/make_codex_history.py", root, "--mb", "40"]
    subprocess.run(maker, check=True, capture_output=True)
    truth, report = json.loads((machine.home / "elsewhere/truth.json").read_text()), machine.cost()
    assert tokens_of(report["models"]) == tokens_of(truth["models"])
    assert tokens_of(report["days"]) == tokens_of(truth["days"])
    assert report["total"]["tool_calls"] == truth["tool_calls"]


@pytest.mark.parametrize("home", HOMES, ids=lambda home: home.name)
def test_archiving_compressing_and_rewriting_add_nothing(machine, home):
    root = lay(machine, home)
    before = index(machine.home)
    (root / "archived_sessions").mkdir(exist_ok=True)
    for path in root.glob("sessions/**/*.jsonl"):
        archived = shutil.copy(path, root / "archived_sessions")
        with open(f"{archived}.zst", "wb") as file:
            file.write(zstandard.compress(path.read_bytes()))
        lines = path.read_bytes().splitlines()
        path.write_text("".join(json.dumps(json.loads(line)) + "\n" for line in lines))
    assert index(machine.home) == before


@pytest.mark.parametrize(
    ("home", "parent", "requests"),
    [
        (CASES / "codex-fork-replay", "sessions/2026/05/11", 1),
        (RECORDINGS / "old-archived-waiting", "archived_sessions", 3),
    ],
    ids=["undated turns", "dated turns"],
)
def test_a_fork_without_its_parent_is_not_charged_for_the_copy(machine, home, parent, requests):
    shutil.rmtree(lay(machine, home) / parent)
    assert index(machine.home).requests == requests


def test_a_migrated_fork_is_not_charged_for_the_copy_either(machine):
    root = lay(machine, RECORDINGS / "old-archived-waiting")
    shutil.rmtree(root / "archived_sessions")
    fork = min(root.glob("sessions/**/*.jsonl"))
    own_meta, _parents_meta, *rest = fork.read_bytes().splitlines(keepends=True)
    fork.write_bytes(b"".join([own_meta, *rest]))
    assert index(machine.home).requests == 3


def test_an_old_rollout_that_a_new_client_resumes_counts_each_request_once(machine):
    rollout = Rollout(machine)
    rollout.prompt("Old")
    rollout.total(500, 500)
    rollout.prompt("New")
    rollout.total(500, 500)
    rollout.pay()
    rollout.total(600, 100)
    assert index(machine.home).input == 600


def test_a_revert_keeps_what_was_paid_and_does_not_pay_for_it_again(machine):
    first = Rollout(machine)
    for prompt in ("Kept", "Reverted"):
        first.prompt(prompt)
        first.finish("Done.")
    second = Rollout(machine, first.id, f"_{first.turn}", history_base={"thread_id": first.id})
    second.prompt("Instead")
    second.total(100, 100)
    second.finish("Done.")
    assert index(machine.home).requests == 3


def test_a_total_that_falls_loses_nothing_and_equal_threads_are_both_real(machine):
    for rollout in (Rollout(machine), Rollout(machine)):
        for running, last in ((500, 500), (1200, 700), (300, 300)):
            rollout.total(running, last)
    assert index(machine.home).input == 3000


def test_damage_and_wrong_shapes_lose_no_whole_record(machine):
    rollout = Rollout(machine)
    rollout.prompt("Go \ud83d")
    odd = (None, 7, "x", [None], {"type": [], "primary": 3})
    kinds = ("token_count", "item_completed", "task_complete", "function_call", "agent_message")
    for field in ("info", "item", "rate_limits", "error", "arguments", "message", "turn_id"):
        for value in odd:
            for kind in kinds:
                rollout.event(kind, **{field: value})
                rollout.add("response_item", type=kind, call_id="odd", **{field: value})
    for damage in (b"\0" * 50, b'{"timestamp":"2026-05-11T10:00:00Z","type":"token_us', b"\xff\n"):
        with rollout.path.open("ab") as file:
            file.write(damage)
        rollout.pay()
    assert index(machine.home).requests == 3


def test_a_compressed_file_that_cannot_be_read_is_named(machine):
    rollout = Rollout(machine)
    rollout.pay()
    rollout.path.with_name("rollout-broken.jsonl.zst").write_bytes(b"not zstd at all")
    done = machine.run("cost", "--range", "all")
    assert "rollout-broken.jsonl.zst: it is not a sound zstd file" in " ".join(done.stderr.split())
    assert machine.cost()["total"]["requests"] == 1
