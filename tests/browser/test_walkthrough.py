"""What a person does on the first day."""

import datetime as dt
import re

import pytest
from playwright.sync_api import expect

from agentx_core.clock import DAY_MS


@pytest.fixture
def hub(machine):
    machine.answered("Fix the cart", "It is **fixed**.")
    machine.answered("Write the notes", ago_ms=20 * DAY_MS)
    return machine.serve()


def nav(page, name):
    return page.get_by_role("navigation", name="Pages", exact=True).get_by_role("link", name=name)


def test_the_hub_opens_in_three_columns_and_in_one_on_a_phone(hub, visit):
    page = visit(hub.link)
    parts = (".nav", "#posts", "#happening")
    left, middle, right = (page.locator(part).bounding_box() for part in parts)
    assert left["x"] < middle["x"] < middle["x"] + middle["width"] < right["x"]
    expect(page.locator(".post strong")).to_have_text("fixed")

    page.set_viewport_size({"width": 390, "height": 800})
    assert (
        page.locator("#happening").bounding_box()["y"] > page.locator("#posts").bounding_box()["y"]
    )
    page.get_by_role("button", name="More").click()
    page.locator("#sheet").get_by_role("link", name="Activity").click()
    expect(page.locator("h1")).to_have_text("Activity")


def test_the_live_address_opens_live(hub, visit):
    page = visit(hub.link)
    page.goto(f"{hub.url}/live")
    expect(page.locator("h1")).to_have_text("Live")
    expect(nav(page, "Live")).to_have_attribute("aria-current", "page")


def test_cost_ranges_profiles_and_the_old_address(hub, visit):
    page = visit(hub.link)
    nav(page, "Cost").click()
    expect(page.locator("#range-total")).to_contain_text("2 runs")
    before = page.locator("#range-total .cost").inner_text()
    page.get_by_role("link", name="7 days").click()
    expect(page).to_have_url(re.compile("range=7$"))
    expect(page.locator("#range-total .cost")).not_to_have_text(before)
    page.locator("#spenders").get_by_role("link", name="Claude Code").click()
    expect(page.locator("#profile")).to_contain_text("@claude-code")
    page.goto(f"{hub.url}/admin/cost")
    expect(page.locator("h1")).to_have_text("Cost")


def test_export_csv_saves_a_line_for_each_day(hub, visit):
    page = visit(hub.link)
    nav(page, "Cost").click()
    with page.expect_download() as saving:
        page.get_by_role("link", name="Export CSV").click()
    today = dt.datetime.now(dt.UTC).date()
    assert saving.value.suggested_filename == f"agentx-cost-30d-{today}.csv"
    header, *days = saving.value.path().read_text().splitlines()
    assert header.startswith("day,runs,")
    assert (len(days), sum(int(day.split(",")[1]) for day in days)) == (30, 2)


def test_the_build_line_shows_the_version_that_the_daemon_reports(machine, hub, visit):
    version = machine.run("daemon", "status").stdout.splitlines()[0]
    assert machine.run("--version").stdout == f"{version}\n"
    expect(visit(hub.link).locator(".build")).to_contain_text(version)


def test_an_agents_history_address_opens_its_activity_for_30_days(hub, visit):
    page = visit(hub.link)
    page.goto(f"{hub.url}/agents/claude-code/history")
    for group, chosen in (("Profile", "Activity"), ("Period", "30 d")):
        expect(page.get_by_label(group).locator("[aria-current]")).to_have_text(chosen)
    expect(page.locator(".run-row")).to_have_count(2)


def test_a_post_opens_by_keyboard_and_escape_goes_back_to_the_same_filter(hub, visit):
    page = visit(hub.link)
    page.get_by_role("link", name="Done").click()
    page.locator(".post").first.press("Enter")
    expect(page.locator("#result")).to_have_text("It is fixed.")
    page.wait_for_load_state()
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{hub.url}/?status=done")


def test_an_activity_filter_applies_when_chosen(hub, visit):
    page = visit(hub.link)
    page.goto(f"{hub.url}/activity?range=30")
    page.get_by_label("Source").select_option("script")
    page.get_by_role("link", name="Clear filters").click()
    page.locator(".run-row .facts").first.click()
    expect(page.locator(".run-more").first).to_contain_text("Fix the cart")


def test_the_theme_follows_the_system_until_one_is_picked(hub, visit):
    page = visit(hub.link, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(11, 13, 16)")
    page.get_by_role("button", name="Light / dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_shared_address_asks_for_the_token_and_then_opens(hub, visit):
    page = visit(f"{hub.url}/cost?range=7")
    page.get_by_label("token").fill(hub.token)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("h1")).to_have_text("Cost")


@pytest.mark.parametrize("width", [390, 900, 1440])
def test_the_demo_is_labelled_and_no_page_overflows(machine, visit, width):
    machine.answered("One of my own")
    hub = machine.serve("demo")
    page = visit(hub.link, width)
    expect(page.locator(".post .status.wait")).to_have_count(1)
    expect(page.locator("#posts")).not_to_contain_text("One of my own")
    post = page.locator(".post").first.get_attribute("data-href")
    run = page.locator("#happening .box-row").first.get_attribute("href")
    for path in ("/", "/needs-you", "/live", "/machines", "/activity", "/cost?by=model", post, run):
        page.goto(hub.url + path)
        expect(page.locator("#notices")).to_contain_text("Scripted data")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    hub.stop()
    assert list(machine.state.iterdir()) == []
