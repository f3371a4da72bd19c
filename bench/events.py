"""Events sent to a running Hub, in batches and one by one."""

import datetime as dt
import json
import time
import urllib.request

from bench.programs import TOKEN, Program, row
from bench.serving import HUB, is_caught_up, seconds_until

AGENTS, EVENTS_A_RUN = 20, 50


def measure(options):
    for size, count in ((500, 20_000), (1, 500)):
        with Program("agentx", None).running("--no-open"):
            seconds_until(f"{HUB}/api/machines", is_caught_up)
            rates = [_rate(size, range(n * count, (n + 1) * count)) for n in range(options.rounds)]
        yield row(f"Events stored, {size} to a request", "a second", rates)


def _rate(size, numbers):
    batches = (numbers[first : first + size] for first in range(0, len(numbers), size))
    bodies = [json.dumps([_event(number) for number in batch]).encode() for batch in batches]
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    started = time.perf_counter()
    for body in bodies:
        request = urllib.request.Request(f"{HUB}/api/events", body, headers)
        with urllib.request.urlopen(request) as response:
            assert {result["status"] for result in json.load(response)["results"]} == {202}
    return len(numbers) / (time.perf_counter() - started)


def _event(number):
    """A step of a run, with a patch. One in five is also a priced request."""
    run = number // EVENTS_A_RUN
    agent = {"type": "agent", "id": f"agent-{run % AGENTS}"}
    usage = {"model": "claude-haiku-4-5", "input": 900, "output": 40}
    return {
        "eventId": f"event-{number}",
        "eventType": "agent.progress",
        "occurredAt": dt.datetime.now(dt.UTC).isoformat(),
        "actor": agent,
        "entity": agent,
        "correlationId": f"run-{run}",
        "message": f"Read page {number} of the manual",
        "patch": {"progress": number},
        "version": number + 1,
        "metadata": {} if number % 5 else {"usage": usage},
    }
