import json

import pytest

from agentx_client import Agent, Refused, Sender
from tests.support.events import envelope


def test_the_client_reports_results_failures_and_cost(machine):
    hub, agent = machine.serve(), Agent("bot", sender=Sender(env=machine.env))
    with agent.run("Count") as run:
        assert run.progress("Counting", model="claude-haiku-4-5", input=1000, output=0)
        run.result = "Three."
    with pytest.raises(ZeroDivisionError), agent.run("Divide"):
        _ = 1 / 0
    with pytest.raises(Refused, match="correlationId"):
        agent.emit("agent.started")
    page = hub.until("/api/posts", lambda page: page["counts"]["done"] == 2)
    assert [(p["title"], p["result"], p["cost_usd"]) for p in page["posts"]] == [
        ("Divide", "", None),
        ("Count", "Three.", 0.001),
    ]
    assert page["counts"]["failed"] == 1


def test_events_wait_while_the_node_is_away_and_keep_its_port(machine):
    first = machine.serve()
    address = first.get("/api/system")["address"]
    first.stop()
    emitted = machine.run(
        "emit", "task.completed", "--actor", "bot", "--task", "t", "--message", "Done"
    )
    assert "queued" in emitted.stderr
    (machine.home / "events.json").write_text(json.dumps([envelope("agent.heartbeat")]))
    machine.run("emit", "--file", "events.json")

    hub = machine.serve()
    assert hub.until("/api/system", lambda page: page["logged_events"] == 2)["address"] == address
    assert hub.until("/api/posts", lambda page: page["posts"])["posts"][0]["result"] == "Done"
    assert "eventType" in machine.run("emit", "agent.danced", "--actor", "bot", expect=1).stderr
    assert hub.get("/api/system")["queued_events"] == 0


def test_a_client_elsewhere_goes_through_the_hub_and_a_wrong_token_loses_nothing(
    machine, new_machine
):
    hub, env = machine.serve(), new_machine().env
    token = machine.run("token", "create", "bots", "--scope", "agent:*").stdout.strip()
    assert Agent("bot", sender=Sender(hub.url, token, env)).emit("agent.registered")
    machine.run("token", "revoke", "bots")
    with pytest.raises(Refused, match="stay queued"):
        Agent("bot", sender=Sender(hub.url, token, env)).emit("agent.heartbeat")
    assert hub.get("/api/system")["logged_events"] == 1


def test_a_bad_event_in_the_queue_costs_only_itself(machine):
    agent = Agent("bot", sender=Sender(env=machine.env))
    for message in ("Fine", "caf\udce9", "x" * 5_000_000):
        assert not agent.emit("agent.heartbeat", message=message)
    with agent.run("Long") as run:
        run.result = "字" * 60_000
    hub = machine.serve()
    assert hub.until("/api/posts", lambda page: page["counts"]["done"])["posts"][0]["result"]
    assert hub.get("/api/system")["logged_events"] == 4
    assert len([*machine.state.glob("queued-events/*/*.refused")]) == 1
