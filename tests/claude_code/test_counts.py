"""Every paid request counts once, under its own model and on its own day."""

import json
import subprocess
import sys

import pytest

from tests.support.machine import AGENTX, CASES, RECORDINGS, TESTS, tokens_of
from tests.support.stores import index

ISSUED = "msg_01AbCdEfGhIjKlMnOpQrStUv"


@pytest.mark.parametrize(
    "case", sorted([*CASES.iterdir(), *RECORDINGS.iterdir()]), ids=lambda case: case.name
)
def test_counts_are_exact_and_outlive_the_transcripts(case):
    check = [sys.executable, TESTS / "tools/check_counts.py", "--agentx", AGENTX, case]
    assert subprocess.run(check, capture_output=True, text=True).stdout == "1 of 1 cases exact\n"


def test_cache_hours_and_long_prompts_have_their_own_rates(machine):
    machine.env["CLAUDE_CONFIG_DIR"] = str(CASES / "cache-hour-and-long-context/.claude")
    assert machine.cost()["total"]["cost_usd"] == 1.28265


def test_a_history_large_enough_for_workers_is_exact(machine):
    truth, report = machine.generate(130, seed=7), machine.cost()
    assert tokens_of(report["models"]) == tokens_of(truth["models"])
    assert tokens_of(report["days"]) == tokens_of(truth["days"])
    assert report["total"]["tool_calls"] == truth["tool_calls"]


def answer(uuid, parent, *, id=ISSUED, output=10, fresh=100, **fields):
    usage = {"input_tokens": fresh, "output_tokens": output}
    message = {"id": id, "model": "claude-haiku-4-5", "content": [], "usage": usage}
    line = {"parentUuid": parent, "type": "assistant", "uuid": uuid, "message": message}
    return line | {"timestamp": "2026-03-01T10:00:00Z", "sessionId": "one"} | fields


def lay(machine, **files):
    for name, lines in files.items():
        path = machine.claude / "projects/shop" / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize("id", [ISSUED, "msg_0", ""])
@pytest.mark.parametrize("has_request_ids", [True, False])
def test_a_relays_one_id_does_not_merge_answers_to_different_prompts(machine, id, has_request_ids):
    def relayed(number, **fields):
        request = {"requestId": f"req_{number}"} if has_request_ids else {}
        return answer(f"a{number}", f"prompt{number}", id=id, **request, **fields)

    lay(machine, one=[relayed(1), relayed(2)], two=[relayed(3, fresh=7, sessionId="two")])
    spend = index(machine.home)
    assert (spend.requests, spend.input, spend.output) == (3, 207, 30)


def test_a_relays_equal_answers_in_two_sessions_are_both_real(machine):
    lay(machine, **{s: [answer(s, "p", id="msg_0", requestId=s, sessionId=s)] for s in "ab"})
    assert list(machine.cost("--by", "session")["sessions"]) == ["a", "b"]


def test_a_side_questions_replay_is_no_new_spend(machine):
    aside = {"isSidechain": True, "agentId": "aside", "timestamp": "2026-03-02T10:00:00Z"}
    replay = answer("b", "q", requestId="req_2", **aside)
    own = answer("c", "b", id=ISSUED + "2", requestId="req_3", **aside)
    lay(machine, one=[answer("a", "p", requestId="req_1")], **{"one/subagents/x": [replay, own]})
    days = machine.cost()["days"]
    assert {day: row["requests"] for day, row in days.items()} == {"2026-03-01": 1, "2026-03-02": 1}


def test_a_copy_that_is_read_first_does_not_move_a_request_to_its_day(machine):
    later = {"sessionId": "copy", "timestamp": "2026-03-09T10:00:00Z"}
    lay(machine, copy=[answer("a", "p", requestId="req_1", **later)])
    machine.cost()
    lay(machine, one=[answer("a", "p", requestId="req_1")])
    report = machine.cost("--by", "session")
    assert (list(report["days"]), list(report["sessions"])) == (["2026-03-01"], ["one"])


def test_restated_usage_is_no_new_spend(machine):
    real = answer("a", "p", requestId="req_1")
    other = answer("z", "y", id=ISSUED + "9")
    progress = {"type": "progress", "data": {"message": other}}
    result = {"type": "user", "toolUseResult": {"usage": other["message"]["usage"]}}
    lay(machine, one=[real, progress, result])
    assert index(machine.home).requests == 1


@pytest.mark.parametrize("timestamp", [None, "soon", "2090-01-01T00:00:00Z", 17])
def test_an_absurd_time_takes_that_of_the_line_before(machine, timestamp):
    lay(machine, one=[answer("a", "p"), answer("b", "q", id=ISSUED + "2", timestamp=timestamp)])
    assert machine.cost()["days"]["2026-03-01"]["requests"] == 2


def test_every_root_is_read_through_links_and_loops(machine, new_machine):
    named, listed, linked = new_machine(), new_machine(), new_machine()
    for each in (machine, named, listed, linked):
        each.answered()
    machine.env["CLAUDE_CONFIG_DIR"] = str(named.claude)
    machine.write("agentx.json", {"collectors": {"claude-code": {"roots": [str(listed.claude)]}}})
    (machine.claude / "projects/linked").symlink_to(linked.claude / "projects")
    (machine.claude / "projects/loop").symlink_to(machine.claude / "projects")
    (machine.claude / "projects/dead.jsonl").symlink_to("nowhere")
    assert machine.cost()["total"]["requests"] == 4
