"""What events become on the Hub."""

import json

import pytest

from tests.support.events import envelope, send

BACKUP = {"type": "task", "id": "backup"}


def posts_when(hub, holds):
    return hub.until("/api/posts", lambda page: page["posts"] and holds(page["posts"]))["posts"]


@pytest.mark.parametrize(
    "start", [{"kind": "agent.started"}, {"kind": "task.started", "entity": BACKUP}]
)
@pytest.mark.parametrize("answer_arrives", ["last", "first"])
def test_an_approval_holds_its_own_post_whoever_answers(machine, start, answer_arrives):
    hub, run = machine.serve(), {"correlationId": "run-1"}
    answer = envelope("approval.resolved", 2, **run) | {"actor": {"type": "user", "id": "owner"}}
    if answer_arrives == "first":
        send(hub, answer)
    send(hub, [envelope(**start, **run), envelope("approval.requested", 1, **run)])
    if answer_arrives == "last":
        posts_when(hub, lambda posts: [post["status"] for post in posts] == ["waiting_owner"])
        send(hub, answer)
    assert len(posts_when(hub, lambda posts: posts[0]["status"] == "in_progress")) == 1


def test_a_task_that_only_reports_its_end_has_a_run_each_time(machine):
    hub = machine.serve()
    send(hub, envelope("task.completed", entity=BACKUP, message="Took 11 minutes"))
    send(hub, envelope("task.error", 1, entity=BACKUP, message="Disk full"))
    send(hub, envelope("task.completed", 2, entity=BACKUP, message="Took 9 minutes"))
    (post,) = posts_when(hub, lambda posts: posts[0]["result"] == "Took 9 minutes")
    assert (post["title"], post["session"]["runs"]) == ("backup", 3)
    assert hub.get("/api/posts")["counts"]["failed"] == 1


def test_no_field_of_an_event_keeps_a_secret(machine):
    hub, address = machine.serve(), "https://bot:canary99887766@git.example"
    texts = dict.fromkeys(("projectId", "status", "title", "message"), address)
    named = {"type": "agent", "id": address, "name": address}
    event = envelope("agent.started", correlationId="1", entity=named, metadata={address: 1})
    assert send(hub, event | texts | {"actor": named}).status == 202
    posts_when(hub, bool)
    assert not any(b"canary" in path.read_bytes() for path in machine.state.glob("*.sqlite*"))


def test_an_id_that_another_actor_has_used_is_not_taken_for_a_replay(machine):
    hub = machine.serve()
    events = [envelope("agent.heartbeat", actor=actor, eventId="2") for actor in "aab"]
    results = json.loads(send(hub, events).text)["results"]
    assert [result["status"] for result in results] == [202, 200, 409]


def test_an_openai_usage_object_is_priced_with_its_cache(machine):
    usage = {"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 800}}
    body = json.dumps(envelope("agent.heartbeat", metadata={"usage": usage})).encode("utf-8-sig")
    hub = machine.serve()
    key = (machine.state / "keys/intake.key").read_text().strip()
    assert send(hub, body, token=key).status == 202
    assert hub.request("/api/posts", token=key).status == 403
    total = machine.cost()["total"]
    assert (total["input"], total["cache_read"]) == (100, 800)
