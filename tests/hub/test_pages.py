import datetime as dt

import pytest

from agentx_core.clock import DAY_MS, MINUTE_MS
from tests.support.in_process import FakeClock, hub_at


def all_pages(hub, path, items):
    found, before = [], ""
    while before is not None:
        page = hub.get(f"{path}&before={before}")
        found += page[items]
        before = page["older"]
    return [item["id"] for item in found]


def test_with_no_history_every_page_says_what_will_fill_it(machine):
    hub = machine.serve()
    assert f"<code>{machine.claude}</code>" in hub.get("/")
    for path in ("/", "/needs-you", "/live", "/activity", "/cost", "/cost?range=all"):
        assert 'class="empty"' in hub.get(path)
    assert hub.post(machine.answered().id)["result"] == "Hello."


def test_lists_page_back_through_all_history_and_agree_with_their_counts(machine):
    truth = machine.generate(40)
    for _ in range(70):
        session = machine.session()
        session.at = 1_700_000_000_000
        session.prompt("At the very same moment")
    hub = machine.serve()
    posts = all_pages(hub, "/api/posts?status=all", "posts")
    assert len(posts) == len(set(posts)) == truth["sessions"] + 70
    assert hub.get("/api/posts")["counts"]["all"] == len(posts)
    runs = all_pages(hub, "/api/activity?range=all", "runs")
    assert len(runs) == len(set(runs)) == hub.get("/api/cost?range=all")["runs"]["runs"]

    report, page = machine.cost(), hub.get("/api/cost?range=all")
    assert {name: page[name] for name in report} == report
    for by in ("agent", "model", "project", "branch", "machine"):
        rows = hub.get(f"/api/cost?range=all&by={by}")["rows"]
        assert sum(row["cost_usd"] for row in rows) == pytest.approx(report["total"]["cost_usd"])


def test_a_run_of_20000_steps_opens_on_its_end_and_pages_to_its_start(machine):
    session = machine.session(ago_ms=DAY_MS)
    session.prompt("Count")
    for number in range(2, 20_001):
        session.reply(str(number))
    hub = machine.serve()
    run = hub.post(session.id)["session"]["result_run"]
    page = hub.get(f"/api/runs/{run}")
    assert len(page["steps"]) <= 80
    assert page["steps"][-1]["text"] == "20000"
    earlier = hub.get(f"/api/runs/{run}?from={page['earlier']}")
    assert earlier["later"] == earlier["steps"][-1]["position"] + 1 == page["steps"][0]["position"]
    assert hub.get(f"/api/runs/{run}?from=1")["steps"][0]["text"] == "Count"


def test_activity_filters_work_together(machine):
    machine.answered(cwd="/src/shop")
    machine.answered(cwd="/src/shop", ago_ms=3 * DAY_MS)
    machine.answered(cwd="/src/api").fail("API Error: 529")
    hub = machine.serve()

    def count(query):
        page = hub.get(f"/api/activity?{query}")
        assert page["totals"]["runs"] == len(page["runs"])
        return len(page["runs"])

    queries = ("", "range=1", "project=shop", "project=shop&range=1", "a-result=failed")
    assert [count(query) for query in queries] == [3, 2, 2, 1, 1]
    assert count("a-result=failed&project=shop") == count("source=script") == count("agent=x") == 0


def test_lanes_place_calls_in_the_window(machine):
    session = machine.session(ago_ms=0)
    now = session.at
    session.at -= 8 * MINUTE_MS
    session.prompt("Test it")
    call = session.call("Bash", command="make test")
    session.at += 2 * MINUTE_MS
    session.result(call, "1 failed", failed=True)
    child = session.subagent("Explore", "Find the cause", "claude-haiku-5-5")
    child.call("Grep", pattern="total")
    session.set_status("busy")
    child.at = now + 1000
    child.call("Read", file_path="cart.py")
    with hub_at(machine, FakeClock(now)) as hub:
        own, under = hub.get("/api/live?minutes=10")["timeline"]["lanes"]
        recent = hub.get("/api/live?minutes=2")["timeline"]["lanes"]
    bar = own["marks"][1]
    assert (bar["category"], bar["failed"]) == ("shell", True)
    assert (bar["left_percent"], bar["width_percent"]) == (20, 20)
    assert (under["title"], under["marks"][0]["width_percent"]) == ("Find the cause", 60)
    assert [len(lane["marks"]) for lane in recent] == [0, 2]


def test_the_month_is_utc_and_days_follow_the_zone(machine):
    def at(text):
        return int(dt.datetime.fromisoformat(text).timestamp() * 1000)

    machine.write("agentx.json", {"timezone": "Asia/Kolkata"})
    for project, time in (("old", "02-20T12:00"), ("a", "02-28T18:20"), ("b", "02-28T18:40")):
        session = machine.session(cwd=f"/src/{project}")
        session.at = at(f"2026-{time}Z")
        session.reply("Done.")
    with hub_at(machine, FakeClock(at("2026-03-01T01:00Z"))) as hub:
        page = hub.get("/api/cost?range=7&by=project")
    headline = {name: page["headline"][name] for name in ("month", "today", "week", "week_before")}
    assert [spend["requests"] for spend in headline.values()] == [0, 1, 2, 1]
    assert list(page["days"]) == ["2026-02-28", "2026-03-01"]
    assert {m["name"]: m["change_usd"] > 0 for m in page["movers"]} == {
        "a": True,
        "b": True,
        "old": False,
    }


def test_wrong_addresses_get_a_reason(machine):
    hub = machine.serve()
    for path, status, reason in (
        ("/api/posts?status=soon", 400, "must be one of: all, open"),
        ("/api/posts?before=x", 400, "whole number"),
        ("/api/cost?range=99999", 400, "number of days"),
        ("/api/posts/none", 404, "not on the Hub"),
        ("/runs/none", 404, "not on the Hub"),
        ("/nowhere", 404, "nothing at this address"),
    ):
        answer = hub.request(path)
        assert (answer.status, reason in answer.text) == (status, True), answer.text
