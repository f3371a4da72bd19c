"""Canvas with a hundred live agents, in Chromium."""

import tempfile
from pathlib import Path

from agentx_cli.demo.transcript import Transcript
from agentx_core.clock import MINUTE_MS, system_clock
from bench.histories import History
from bench.programs import TOKEN, Program, p95, row
from bench.serving import HUB, is_caught_up, seconds_until

SESSIONS, SUBAGENTS_EACH, CALLS_EACH = 25, 3, 30
AGENTS = SESSIONS * (1 + SUBAGENTS_EACH)
FRAMES = 300
TOOLS = ("Read", "Edit", "Bash", "WebFetch", "Grep")

# The second callback runs once the panels have been morphed. What it reads makes the browser lay
# out the page and paint the map at once, so a frame's time includes both.
_TIME_FRAMES = """
const ask = requestAnimationFrame;
window.frameMs = [];
window.requestAnimationFrame = (draw) => {
    let started;
    ask((time) => {
        started = performance.now();
        draw(time);
    });
    ask(() => {
        const map = document.getElementById("map");
        map.getBoundingClientRect();
        map.getContext("2d").getImageData(0, 0, 1, 1);
        frameMs.push(performance.now() - started);
    });
};"""
_NEXT_FRAMES = """count => new Promise((done) => {
    frameMs.length = 0;
    setInterval(() => frameMs.length >= count && done(frameMs.slice(0, count)), 100);
})"""


def measure(options):
    with tempfile.TemporaryDirectory() as folder:
        start_agents(Path(folder))
        with Program("agentx", History(Path(folder), 0, ".claude"), home="canvas").running(
            "--no-open"
        ):
            seconds_until(f"{HUB}/api/machines", is_caught_up)
            yield from frames(HUB, options.rounds)


def start_agents(root):
    for number in range(SESSIONS):
        session = Transcript(root, system_clock() - MINUTE_MS, cwd=f"/src/project{number % 5}")
        session.set_status("busy")
        session.prompt(f"Carry out task {number}")
        parts = (f"Part {part} of task {number}" for part in range(SUBAGENTS_EACH))
        subagents = [session.subagent("Explore", part, session.model) for part in parts]
        for agent in (session, *subagents):
            for call in range(CALLS_EACH):
                agent.at += 1500
                agent.result(agent.call(TOOLS[call % len(TOOLS)], file_path=f"src/{call}.py"), "")
            agent.at = system_clock()
            agent.reply("That is the first half done, and the second comes next.")
            agent.call("Bash", command="make test")


def frames(hub, rounds):
    from playwright.sync_api import expect, sync_playwright

    from tests.support.chromium import QUIET, chromium_of

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_of(playwright), args=QUIET)
        page = browser.new_page(
            viewport={"width": 1440, "height": 900},
            extra_http_headers={"Authorization": f"Bearer {TOKEN}"},
        )
        page.add_init_script(_TIME_FRAMES)
        page.goto(f"{hub}/canvas")
        expect(page.locator(".state-working")).to_have_count(AGENTS, timeout=60_000)
        live = [p95(page.evaluate(_NEXT_FRAMES, FRAMES)) for _ in range(rounds)]
        page.get_by_label("Replay speed").select_option("4")
        page.get_by_role("button", name="Review").click()
        replayed = [p95(page.evaluate(_NEXT_FRAMES, FRAMES))]
    yield row(f"Canvas frame with {AGENTS} agents, p95", "ms", live)
    yield row("The same in a replay", "ms", replayed)
