"""Other AI tools are found by the name of their program, and their arguments stay unseen."""

import asyncio
import itertools
import json
import subprocess
import sys

import psutil
import pytest

from agentx_core.clock import HOUR_MS, system_clock
from agentx_proto.protocol import PROTOCOL
from agentx_proto.v1 import mesh_pb2 as pb
from tests.support.fakes import meanwhile, report_as, stranger
from tests.support.in_process import hub_at

WAITS = "print(flush=True); input()"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture
def start(machine, monkeypatch):
    """Starts Python under another name. A node in this process sees no other processes."""
    pids = []
    monkeypatch.setattr(psutil, "pids", lambda: sorted(pids))

    def start_as(name, *arguments, script=None):
        program = machine.home / f"bin{len(pids)}" / name
        program.parent.mkdir()
        program.symlink_to(sys.executable)
        if script:
            (machine.home / script).parent.mkdir(parents=True, exist_ok=True)
            (machine.home / script).write_text(WAITS)
        process = machine.spawn(program, *(arguments or ("-c", WAITS)), "--key=canary", **PIPES)
        assert process.stdout.readline()
        pids.append(process.pid)

    return start_as


def test_the_eleven_tools_are_found_with_their_figures_and_no_command_line(machine, start):
    before = system_clock()
    for name in (
        *("cursor", "Cursor Helper (Renderer)", "windsurf", "copilot", "codex", "opencode"),
        *("goose", "Claude", "ollama", "LM Studio.exe"),
    ):
        start(name)
    gemini = "node_modules/@google/gemini-cli/dist/index.js"
    start("node", "-W", "ignore", gemini, script=gemini)
    start("node", "bin/codex", script="bin/codex")
    start("python3.11", "-m", "aider", script="aider.py")

    with hub_at(machine, system_clock) as hub:
        tools = hub.until("/api/live/ai-tools", lambda part: part["tools"])["tools"]
        shown = hub.until("/live/ai-tools", lambda html: "LM Studio" in html)
    once = "Windsurf,Copilot CLI,Gemini CLI,Aider,opencode,Goose,Claude Desktop,Ollama,LM Studio"
    expected = dict.fromkeys(once.split(","), 1) | {"Cursor": 2, "Codex CLI": 2}
    assert {tool["name"]: tool["processes"] for tool in tools} == expected
    for tool in tools:
        assert tool["memory_bytes"] > tool["processes"] * 1_000_000
        assert tool["started_at"] == pytest.approx(before, abs=HOUR_MS)
    assert "canary" not in shown + json.dumps(tools)


def test_a_name_in_an_argument_or_in_a_longer_name_is_no_tool(machine, start):
    start("vim", "cursor.md", script="cursor.md")
    start("less", "aider", script="aider")
    start("node", "gemini.js", "codex", script="gemini.js")
    start("python3", "-c", WAITS, "aider")
    for name in ("claude", "CursorUIViewService", "mongoose"):
        start(name)
    with hub_at(machine, system_clock) as hub:
        assert hub.get("/live/ai-tools").strip() == ""
        start("ollama")
        tools = hub.until("/api/live/ai-tools", lambda part: part["tools"])["tools"]
    assert [tool["name"] for tool in tools] == ["Ollama"]


def running(tool):
    """A machine at the lowest level that runs this tool, or never says which it runs."""
    follows = itertools.count()

    async def answer(method, request):
        if method == "ListAiTools":
            tools = [pb.AiTool(name=tool, processes=1)] if tool else await asyncio.Future()
            return pb.AiTools(tools=tools).SerializeToString()
        await asyncio.sleep(1 if next(follows) else 0)  # Holds the call, as a quiet node does.
        cursor = pb.Cursor(epoch="e", level=pb.METADATA)
        return pb.Update(protocol=PROTOCOL, now=system_clock(), cursor=cursor).SerializeToString()

    return answer


def test_a_machine_that_does_not_answer_holds_up_no_other_and_the_filter_applies(mesh):
    keys = {name: stranger() for name in ("gpu", "stuck")}
    entries = [{"name": name, "sha256": key.fingerprint} for name, key in keys.items()]
    mesh.keys_file.write_text(json.dumps({"machines": entries}))
    mesh.until("stuck")

    def on_gpu(part):
        return [tool["name"] for tool in part["tools"] if tool["machine"] == "gpu"]

    with (
        meanwhile(report_as(keys["gpu"], mesh, running("Ollama"))),
        meanwhile(report_as(keys["stuck"], mesh, running(None))),
    ):
        mesh.until("stuck", state="up")
        assert on_gpu(mesh.hub.until("/api/live/ai-tools", on_gpu)) == ["Ollama"]
        assert mesh.hub.get("/api/live/ai-tools?machine=stuck")["tools"] == []


def test_the_demo_shows_none_of_the_users_processes(machine, start, visit):
    start("ollama")
    demo = machine.serve("demo")
    answer = visit(demo.link).goto(f"{demo.url}/api/live/ai-tools")
    assert answer.json()["tools"] == []
