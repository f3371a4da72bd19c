"""OTLP, and the requests that only a client's own total shows."""

import json

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentx_core.clock import system_clock
from tests.support.events import send
from tests.support.machine import RECORDINGS


def attributes(pairs):
    kinds = {str: "stringValue", int: "intValue"}
    return [{"key": key, "value": {kinds[type(v)]: str(v)}} for key, v in pairs.items()]


def request_event(session, request_id, output=100):
    said = {"event.name": "api_request", "session.id": session, "request_id": request_id}
    said |= {"model": "claude-haiku-4-5", "input_tokens": "1000", "output_tokens": output}
    record = {"timeUnixNano": str(system_clock() * 10**6), "attributes": attributes(said)}
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def one_trace(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def last_line(session):
    return json.loads(session.path.read_text().splitlines()[-1])


@pytest.mark.parametrize("first", ["telemetry", "transcript"])
def test_a_request_in_telemetry_and_in_a_transcript_counts_once(machine, new_machine, first):
    hub, session = machine.serve(), new_machine().answered()

    def telemetry():
        for id in (last_line(session)["requestId"], "req_title", "req_title"):
            assert send(hub, request_event(session.id, id), "/v1/logs").status == 200

    def transcript():
        (machine.claude / "projects/shop").mkdir(parents=True)
        (machine.claude / "projects/shop/a.jsonl").write_bytes(session.path.read_bytes())
        hub.post(session.id, lambda post: post["cost_usd"])

    for source in (telemetry, transcript) if first == "telemetry" else (transcript, telemetry):
        source()
    report = machine.cost()
    assert {model: row["requests"] for model, row in report["models"].items()} == {
        "claude-haiku-4-5": 1,
        "claude-opus-5-6": 1,
    }
    hub.until("/api/cost?range=all", lambda page: page["models"] == report["models"])


@pytest.mark.parametrize("first", ["telemetry", "transcript"])
@pytest.mark.parametrize("signal", ["logs", "traces"])
def test_so_does_one_with_no_id_or_with_no_session(machine, new_machine, signal, first):
    hub, session = machine.serve(), new_machine().answered()
    line = last_line(session)
    usage, now = line["message"]["usage"], str(session.at * 10**6)
    said = {"event.name": "api_request", "session.id": session.id}
    said |= {name: usage[name] for name in ("input_tokens", "output_tokens")}
    said |= {f"cache_{k}_tokens": usage[f"cache_{k}_input_tokens"] for k in ("read", "creation")}
    record = {"timeUnixNano": now, "attributes": attributes(said)}
    told = {"gen_ai.response.id": line["requestId"], "gen_ai.usage.output_tokens": 5}
    body = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    body |= one_trace({"endTimeUnixNano": now, "attributes": attributes(told)})

    if first == "telemetry":
        send(hub, body, f"/v1/{signal}")
        assert machine.cost()["total"]["requests"] == 1
    (machine.claude / "projects/shop").mkdir(parents=True)
    (machine.claude / "projects/shop/a.jsonl").write_bytes(session.path.read_bytes())
    hub.post(session.id, lambda post: post["cost_usd"])
    assert send(hub, body, f"/v1/{signal}").status == 200
    assert [*machine.cost()["models"]] == ["claude-opus-5-6"]


def test_one_impossible_span_costs_only_itself(machine):
    spans = (
        {"spanId": f"{n:016}", "attributes": attributes({"gen_ai.usage.output_tokens": count})}
        for n, count in enumerate((7, -1))
    )
    answer = json.loads(send(machine.serve(), one_trace(*spans), "/v1/traces").text)
    assert answer["partialSuccess"]["rejectedSpans"] == "1"
    assert machine.cost()["total"]["output"] == 7


def test_telemetry_sent_to_the_hub_counts_once_with_a_machines_transcript(mesh, machine):
    session = machine.answered()
    send(mesh.hub, request_event(session.id, last_line(session)["requestId"]), "/v1/logs")
    mesh.until_requests(1)
    mesh.join("laptop", machine=machine)
    assert mesh.hub.get("/api/cost")["total"] == machine.cost()["total"]


def test_genai_spans_count_once_in_either_encoding_and_their_text_is_never_kept(machine):
    def spans(trace, ids):
        usage = {"gen_ai.usage.input_tokens": 3000, "gen_ai.usage.output_tokens": 200}
        usage |= {"gen_ai.usage.cache_read.input_tokens": 2000, "gen_ai.input.messages": "canary"}
        usage |= {"gen_ai.request.model": "claude-haiku-4-5"}
        listed = [
            {
                "traceId": trace,
                "spanId": id,
                "attributes": attributes(usage | {"gen_ai.operation.name": name}),
            }
            for id, name in zip(ids, ("chat", "invoke_agent"), strict=True)
        ]
        resource = {"attributes": attributes({"service.name": "support-bot"})}
        return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": listed}]}]}

    hub = machine.serve()
    assert send(hub, spans("00" * 16, ["00" * 8, "ff" * 8]), "/v1/traces").status == 200
    binary = ParseDict(spans("A" * 22, ["A" * 11, "/" * 10 + "8"]), ExportTraceServiceRequest())
    assert send(hub, binary.SerializeToString(), "/v1/traces").status == 200
    assert send(hub, b"\xff\xff", "/v1/traces").status == 400
    row = machine.cost("--by", "agent")["agents"]["support-bot"]
    assert (row["requests"], row["input"], row["cache_read"], row["cost_usd"]) == (
        1,
        1000,
        2000,
        0.0022,
    )
    assert not any(b"canary" in path.read_bytes() for path in machine.state.glob("*.sqlite*"))


@pytest.mark.parametrize(
    "recording",
    ["interactive", "api-errors", "billing", "compact-tasks", "resume-fork", "subagents"],
)
def test_other_requests_are_what_only_the_clients_total_shows(machine, recording):
    truth = json.loads((RECORDINGS / recording / "truth.json").read_text())
    other = sum(request["cost_usd"] for request in truth["served_but_in_no_assistant_line"])
    report = machine.lay(recording).cost()
    assert report["other_requests"]["cost_usd"] == pytest.approx(other, abs=0.0001)
    assert machine.serve().get("/api/cost?range=all")["other_requests"] == report["other_requests"]


def test_other_requests_count_once_across_a_fork(machine):
    # A title, paid for before the fork, is in the totals of both sessions.
    for path in machine.lay("resume-fork").claude.glob("projects/*/*.jsonl"):
        lines = [json.loads(line) for line in path.read_bytes().split(b"\n") if line]
        for line in (line for line in lines if line["type"] == "cost-state"):
            line["totalCostUSD"] += 0.5
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert machine.cost()["other_requests"]["cost_usd"] == pytest.approx(0.5)
