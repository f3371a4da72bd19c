"""The real `claude`, against a stub of the model API."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.machine import TESTS

pytestmark = pytest.mark.clients

SCRIPT = {
    "count the fruit": [
        {"blocks": [{"tool": "Bash", "input": {"command": "cat fruit.txt"}}]},
        {"blocks": [{"text": "There are **two** kinds of fruit."}]},
    ]
}


@pytest.fixture
def claude(machine):
    """One long-lived client that takes prompts on its standard input."""
    assert os.environ.get("AGENTX_ISOLATED"), "Run this with scripts/test --clients."
    (machine.home / "script.json").write_text(json.dumps(SCRIPT))
    stub = [
        sys.executable,
        TESTS / "tools/stub_anthropic.py",
        "--port",
        0,
        "--script",
        "script.json",
    ]
    api = machine.spawn(*stub, stdout=subprocess.PIPE, text=True).stdout.readline().strip()
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    env = machine.env | dict.fromkeys(quiet, "1")
    env |= {"ANTHROPIC_BASE_URL": api, "ANTHROPIC_API_KEY": "sk-ant-dummy-" + "0" * 24}
    binary = min(TESTS.parent.glob(".clients/node_modules/@anthropic-ai/claude-code-*/claude"))
    project = machine.home / "orchard"
    project.mkdir()
    (project / "fruit.txt").write_text("apples\npears\n")
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    command = (binary, "-p", *streams, "--permission-mode", "manual")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return lambda **more: machine.spawn(*command, env=env | more, cwd=project, **pipes)


def ask(client, text):
    message = {"type": "user", "message": {"role": "user", "content": text}}
    print(json.dumps(message), file=client.stdin, flush=True)
    return next(event for event in map(json.loads, client.stdout) if event["type"] == "result")


@pytest.mark.parametrize("protocol", ["http/json", "http/protobuf"])
def test_its_telemetry_counts_alone_and_once_with_its_transcript(machine, claude, protocol):
    hub, unread = machine.serve(), machine.home / "unread"
    key = (machine.state / "keys/intake.key").read_text().strip()
    client = claude(
        CLAUDE_CONFIG_DIR=str(unread),
        CLAUDE_CODE_ENABLE_TELEMETRY="1",
        OTEL_LOGS_EXPORTER="otlp",
        OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
        OTEL_EXPORTER_OTLP_ENDPOINT=hub.get("/api/system")["address"],
        OTEL_EXPORTER_OTLP_HEADERS=f"Authorization=Bearer {key}",
    )
    paid = pytest.approx(ask(client, "Now count the fruit")["total_cost_usd"])
    client.stdin.close()
    client.wait()
    assert (
        hub.until("/api/cost", lambda page: page["total"]["requests"] == 2)["total"]["cost_usd"]
        == paid
    )
    shutil.copytree(unread / "projects", machine.claude / "projects")
    total = machine.cost()["total"]
    assert (total["requests"], total["tool_calls"], total["cost_usd"]) == (2, 1, paid)


def test_a_prompt_its_tool_call_and_its_reply_arrive_without_a_reload(machine, claude, visit):
    hub = machine.serve()
    feed = visit(hub.link)
    expect(feed.locator("main")).to_contain_text("No sessions yet")
    feed.evaluate("window.neverReloaded = true")

    client = claude()
    ask(client, "Good morning")
    expect(feed.locator(".post h2")).to_have_text("Good morning")
    live = feed.context.new_page()
    live.goto(f"{hub.url}/live")
    live.evaluate("window.neverReloaded = true")
    feed.get_by_text("Thread").click()

    result = ask(client, "Now count the fruit")
    expect(feed.locator(".thread")).to_contain_text("Now count the fruit")
    expect(feed.locator(".post-body > .prose strong")).to_have_text("two")
    expect(live.locator("#lanes g:has(.tool-shell) title")).to_contain_text("Bash · cat fruit.txt")
    expect(live.locator(".card .status")).to_have_text("Idle")
    client.kill()
    expect(live.locator(".card .status")).to_have_text("Ended")
    assert feed.evaluate("window.neverReloaded")
    assert live.evaluate("window.neverReloaded")

    feed.get_by_role("link", name="Open the run").last.click()
    feed.get_by_text("cat fruit.txt").click()
    expect(feed.locator(".step-detail")).to_contain_text("pears")
    assert machine.cost()["total"]["cost_usd"] == pytest.approx(result["total_cost_usd"])
