"""The event protocol, as an agent in any language meets it."""

import json
import subprocess
import tempfile
import typing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentx_core.clock import HOUR_MS, system_clock
from agentx_core.store.database import Store
from agentx_node.events import threads
from agentx_node.events.envelope import EventType, parse
from agentx_node.events.log import Sender, append, read_system
from agentx_proto.v1 import mesh_pb2 as pb
from tests.support.events import envelope, send
from tests.support.machine import TESTS, TOKEN

DOCS = TESTS.parent / "docs"
APP = {"type": "application", "id": "mail"}


@pytest.fixture
def hub(machine):
    return machine.serve()


def entity(hub, named):
    return hub.get(f"/api/entities/{named['type']}/{named['id']}")


def test_the_manuals_example_works_with_curl_and_a_replay_is_ignored(hub):
    example = (DOCS / "events.md").read_text().split("```json\n")[1].split("```")[0]
    curl = ["curl", "-so", "/dev/null", "-w", "%{http_code}", "--noproxy", "*", "-d", example]
    curl += ["-H", f"Authorization: Bearer {TOKEN}", f"{hub.url}/api/events"]
    assert [subprocess.run(curl, capture_output=True).stdout for _ in "12"] == [b"202", b"200"]
    assert entity(hub, json.loads(example)["entity"])["fields"] == {"status": "active"}
    (post,) = hub.until("/api/posts", lambda page: page["posts"])["posts"]
    assert (post["status"], post["session"]["project"]) == ("in_progress", "website")
    assert "Research Agent" in hub.get("/agents/research-agent")
    assert hub.get("/api/events/schema") == json.loads((DOCS / "event.schema.json").read_text())


def test_every_type_is_taken_in_one_batch_and_shown(hub):
    batch = [
        envelope(kind, n, correlationId="run", entity={"type": kind.split(".")[0], "id": "x"})
        for n, kind in enumerate(typing.get_args(EventType))
    ]
    answer = send(hub, batch)
    assert (answer.status, {result["status"] for result in answer.json()["results"]}) == (
        202,
        {202},
    )
    page = hub.get("/api/system")
    assert page["logged_events"] == len(batch) == 29
    assert set(page["entities"]) == {
        "agent",
        "application",
        "routine",
        "memory",
        "skill",
        "project",
    }
    older = hub.get(f"/api/system?before={page['older']}")["events"]
    assert [event["eventId"] for event in page["events"] + older] == [
        e["eventId"] for e in batch[::-1]
    ]
    assert "system.health" in hub.get("/system")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"eventId": ""}, "eventId"),
        ({"eventType": "agent.danced"}, "eventType"),
        ({"occurredAt": "yesterday"}, "occurredAt"),
        ({"occurredAt": "2026-01-01T10:00:00"}, "occurredAt"),
        ({"occurredAt": "2099-01-01T10:00:00Z"}, "occurredAt"),
        ({"actor": {"type": "agent"}}, "`id`"),
        ({"correlationId": None}, "correlationId"),
        ({"patch": {"a": 1}, "entity": APP}, "version"),
        ({"metadata": {"usage": {"input": -1}}}, "input"),
        ({"metadata": json.loads('{"a":' * 20 + "1" + "}" * 20)}, "nested"),
        ({"message": "x" * 200_000}, "128 KiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_envelope_names_its_field(change, named):
    event = envelope("agent.started", correlationId="run") | change
    with pytest.raises(ValueError, match=named):
        parse(event, system_clock())


def test_bad_bodies_are_refused_and_a_bad_event_spoils_no_batch(hub):
    good = envelope("agent.heartbeat")
    bodies = (b"{", b"[" * 1_000_000, b'{"patch":' * 100_000, b" " * 5_000_000, [good] * 1001, {})
    assert [send(hub, body).status for body in bodies] == [400, 400, 400, 413, 400, 400]
    answer = send(hub, {"events": [{}, good, good]})
    assert (answer.status, [r["status"] for r in answer.json()["results"]]) == (
        207,
        [400, 202, 200],
    )


def test_patches_merge_by_field_when_newer_and_allowed(hub):
    def patched(version, actor="researcher", named=APP, **patch):
        event = envelope("project.updated", actor=actor, entity=named, version=version, patch=patch)
        return send(hub, event).status

    assert [patched(1, a=1, b=1), patched(3, b=2), patched(3, c=1), patched(2, a=9)] == [
        202,
        202,
        409,
        409,
    ]
    assert [patched(4, "writer", a=5), patched(4, "writer", own=1)] == [403, 202]
    assert patched(9, "writer", {"type": "agent", "id": "researcher"}, status="fired") == 403
    assert entity(hub, APP) == {"name": "", "version": 4, "fields": {"a": 1, "b": 2, "own": 1}}
    assert hub.get("/api/system")["logged_events"] == 7


def test_connected_takes_a_health_check_that_passed(hub):
    def status_after(kind, second, **fields):
        assert send(hub, envelope(kind, second, entity=APP, **fields)).status == 202
        return entity(hub, APP)["fields"]["status"]

    claim = {"version": 1, "patch": {"status": "connected"}}
    assert status_after("application.connected", 1, **claim) == "unverified"
    assert status_after("system.health", 2, status="error") == "unverified"
    assert status_after("system.health", 3, status="ok") == "connected"
    assert status_after("application.disconnected", 4) == "disconnected"
    assert status_after("application.connected", 5) == "unverified"


def test_a_token_speaks_only_for_its_agent_and_reads_no_page(machine, hub):
    token = machine.run("token", "create", "bot", "--scope", "agent:researcher").stdout.strip()
    sent = [envelope("agent.heartbeat", actor=actor) for actor in ("researcher", "writer")]
    assert [send(hub, event, token=token).status for event in sent] == [202, 403]
    assert [hub.request(path, token=token).status for path in ("/api/posts", "/system")] == [
        403,
        403,
    ]
    assert hub.request("/api/entities/agent/researcher", token=token).status == 200


def a_task():
    task = {"entity": {"type": "task", "id": "t1", "name": "Write the notes"}}
    usage = {"model": "claude-haiku-4-5", "input_tokens": 1000, "outputTokens": 200}
    return [
        envelope("task.queued", 1, "planner", message="From 4.1 on", **task),
        envelope("task.claimed", 2, "writer", **task),
        envelope(
            "task.progress", 3, "writer", message="Half way", metadata={"usage": usage}, **task
        ),
        envelope("approval.requested", 4, "writer", title="Publish?", **task),
        envelope("approval.resolved", 5, "writer", **task),
        envelope("task.completed", 6, "writer", message="It is **out**.", **task),
    ]


def test_a_task_is_a_post_with_its_states_result_and_cost(hub):
    states = ("queued", "in_progress", "in_progress", "waiting_owner", "in_progress", "done")
    for event, status in zip(a_task(), states, strict=True):
        send(hub, event)
        page = hub.until("/api/posts", lambda p, s=status: [x["status"] for x in p["posts"]] == [s])
        assert hub.get(f"/posts/{page['posts'][0]['id']}")
    (post,) = page["posts"]
    assert (post["title"], post["result"], post["cost_usd"]) == (
        "Write the notes",
        "It is **out**.",
        0.002,
    )
    assert [row["name"] for row in hub.get("/api/cost")["rows"]] == ["The writer"]


STORY = a_task() + [
    envelope(f"agent.{verb}", second, correlationId="r", message=verb)
    for second, verb in ((1, "started"), (1, "progress"), (2, "error"), (3, "started"))
]


def outcome(batches):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder, "node.sqlite")) as store:
        store.db.execute("UPDATE facts SET value = 'fixed' WHERE name = 'salt'")
        for batch in batches:
            with store.writing() as db:
                events = [parse(e, system_clock()) for e in batch]
                append(db, events, Sender(), now=0)
        system = read_system(store.db, pb.ReadSystemRequest())
        shown = [
            sorted(tuple(row)[1:] for row in store.db.execute(f"SELECT * FROM {table}"))
            for table in ("sessions", "runs", "steps", "usage")
        ]
        return [event.envelope_json for event in system.events], list(system.entities), shown


@settings(max_examples=40)
@given(st.permutations(STORY * 2), st.integers(1, 5))
def test_replays_in_any_order_end_in_the_same_log_and_the_same_posts(events, size):
    assert outcome(events[at : at + size] for at in range(0, len(events), size)) == outcome([STORY])


def test_a_run_whose_agent_went_silent_has_stopped(tmp_path):
    def statuses_at(now):
        with store.writing() as db:
            threads.end_silent(db, now)
        return [status for (status,) in store.db.execute("SELECT status FROM runs")]

    with Store(tmp_path / "node.sqlite") as store:
        for kind, now in (("agent.started", 0), ("agent.heartbeat", HOUR_MS)):
            event = envelope(kind, correlationId="r")
            with store.writing() as db:
                append(db, [parse(event, system_clock())], Sender(), now)
        assert (statuses_at(2 * HOUR_MS), statuses_at(3 * HOUR_MS)) == (["running"], ["stopped"])


def test_nothing_acknowledged_is_lost_by_kill_9(machine, hub):
    for _ in range(5):
        assert send(hub, [envelope("agent.heartbeat") for _ in range(200)]).status == 202
    hub.process.kill()
    hub.process.wait()
    assert machine.serve().get("/api/system")["logged_events"] == 1000


@pytest.mark.parametrize(
    ("level", "allowed"),
    [("metadata", []), ("activity", ["title"]), ("full", ["title", "message"])],
)
def test_reported_text_leaves_only_at_its_level_and_secrets_never(mesh, machine, level, allowed):
    own = machine.serve()
    hidden = {
        "patch": {"note": "canary-patch", "apiKey": "canary-secret"},
        "version": 1,
        "entity": APP,
    }
    said = {"title": "canary-title", "message": "canary-message", "correlationId": "canary-run"}
    send(own, envelope("agent.completed", **said, **hidden))
    mesh.join("laptop", "--share", level, machine=machine)
    mesh.hub.until("/api/posts", lambda page: page["posts"])
    mesh.hub.stop()
    names = ("title", "message", "run", "patch", "secret")
    assert [name for name in names if f"canary-{name}".encode() in mesh.stored_bytes()] == allowed
    assert "canary-secret" not in own.get("/system")
