"""The running Hub: its first page, its pages' speed, an appended line, and doing nothing."""

import json
import random
import shutil
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager

import psutil

from agentx_cli.demo.transcript import Transcript
from agentx_core.clock import HOUR_MS, system_clock
from bench.programs import MIB, TOKEN, Program, p95, row

HUB, PEER = "http://127.0.0.1:4202", "http://127.0.0.1:8080"
SERVE_PEER = ("serve", "--no-browser", "--no-update-check")
PAGES = ("/", "/live", "/activity", "/activity?range=all", "/cost", "/cost?range=all&by=project")
QUERIES = {
    "a common word": "function",
    "two words": "database timeout",
    "an absent word": "zeppelin",
}
IDLE_SECONDS = 60


def get(address):
    request = urllib.request.Request(address, headers={"Authorization": f"Bearer {TOKEN}"})
    with urllib.request.urlopen(request, timeout=600) as response:
        return response.read().decode()


def seconds_until(address, holds, since=None):
    since = since or time.perf_counter()
    while time.perf_counter() < since + 900:
        try:
            if holds(get(address)):
                return time.perf_counter() - since
        except OSError:
            pass
        time.sleep(0.05)
    raise TimeoutError(address)


def page_ms(address, count=30):
    return p95([seconds_until(address, bool) * 1000 for _ in range(count)])


def is_caught_up(text):
    return not any(machine["is_catching_up"] for machine in json.loads(text)["machines"])


def measure(history, options):
    agentx, agentsview = Program("agentx", history), Program("agentsview", history)
    ours, whole, theirs = [], [], []
    for turn in range(options.rounds):
        agentx.afresh()
        started = time.perf_counter()
        with agentx.running("--no-open"):
            # Useful: a post, with its cost.
            ours.append(seconds_until(HUB, lambda page: 'class="cost">$' in page, started))
            whole.append(seconds_until(f"{HUB}/api/machines", is_caught_up, started))
        if turn < options.slow_rounds:
            with agentsview.afresh().running(*SERVE_PEER):
                has_one = lambda text: json.loads(text)["sessions"]  # noqa: E731
                theirs.append(
                    seconds_until(f"{PEER}/api/v1/sessions?include_one_shot=true", has_one)
                )
    yield row("First useful page", "s", ours, "agentsview", theirs)
    yield row("All history in the Hub", "s", whole)

    with agentx.running("--no-open") as hub, agentsview.running(*SERVE_PEER) as peer:
        seconds_until(f"{HUB}/api/machines", is_caught_up)
        seconds_until(f"{PEER}/api/v1/sessions", bool)
        yield from _search()
        yield from _idle(hub, peer)
    with agentx.running("--no-open"):
        seconds_until(f"{HUB}/api/machines", is_caught_up)
        for path in PAGES:
            yield row(f"`{path}`, p95", "ms", [page_ms(HUB + path)])
        yield from _long_run(history.root)
        yield from appended_lines(history.root)


@contextmanager
def _scratch_session(root, at):
    session = Transcript(root, at, cwd="/appended")
    try:
        yield session
    finally:
        shutil.rmtree(session.path.parent)


def _search():
    for what, words in QUERIES.items():
        query = urllib.parse.urlencode({"q": words})
        sides = (f"{HUB}/api/search?{query}", f"{PEER}/api/v1/search?{query}")
        turns = [[seconds_until(address, bool) * 1000 for address in sides] for _ in range(15)]
        ours, theirs = zip(*turns, strict=True)
        yield row(f"Search for {what}", "ms", ours, "agentsview", theirs)


def _idle(*servers):
    time.sleep(15)
    processes = [psutil.Process(server.pid) for server in servers]
    before = [sum(process.cpu_times()[:2]) for process in processes]
    time.sleep(IDLE_SECONDS)
    ours, theirs = (
        (sum(process.cpu_times()[:2]) - start) * 100 / IDLE_SECONDS
        for process, start in zip(processes, before, strict=True)
    )
    yield row("Idle, CPU", "%", [ours], "agentsview", [theirs])
    ours, theirs = (process.memory_info().rss / MIB for process in processes)
    yield row("Idle, memory", "MiB", [ours], "agentsview", [theirs])


def _long_run(root):
    for steps in (20, 20_000):
        with _scratch_session(root, system_clock() - 3 * HOUR_MS) as session:
            session.prompt("Count")
            for number in range(steps - 2):
                session.result(session.call("Bash", command=f"echo {number}"), str(number))
            session.reply("Counted.")
            address = f"{HUB}/api/posts/{session.id}"
            seconds_until(address, lambda text: json.loads(text)["result"])
        run = json.loads(get(address))["session"]["result_run"]
        yield row(f"A run of {steps:,} steps, p95", "ms", [page_ms(f"{HUB}/runs/{run}")])


def appended_lines(root, what="Appended line to the browser, p95"):
    from playwright.sync_api import sync_playwright

    from tests.support.chromium import QUIET, chromium_of

    with _scratch_session(root, system_clock()) as session, sync_playwright() as playwright:
        session.prompt("Go on")
        browser = playwright.chromium.launch(executable_path=chromium_of(playwright), args=QUIET)
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {TOKEN}"})
        page.goto(HUB)
        samples = []
        for number in range(60):
            time.sleep(random.uniform(0.2, 0.5))
            page.evaluate(_WATCH, f"Line {number}.")
            session.at = system_clock()
            session.reply(f"Line {number}.")
            samples.append(page.evaluate("seen") - session.at)
    yield row(what, "ms", [p95(samples)])


_WATCH = """text => { window.seen = new Promise(found => new MutationObserver((_, observer) => {
    if (!document.body.textContent.includes(text)) return;
    observer.disconnect();
    requestAnimationFrame(() => found(Date.now()));
}).observe(document.body, {subtree: true, childList: true, characterData: true})) }"""
