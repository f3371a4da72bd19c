"""The demo's three machines, one of them slow."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def demo(machine):
    return machine.serve("demo")


def slow_line(page):
    return page.locator("#happening .machine-line", has_text="far-away-vm")


def test_refresh_fills_in_happening_now_without_waiting_for_a_slow_machine(demo, visit):
    page = visit(demo.link)
    expect(slow_line(page)).to_contain_text("1 active", timeout=40_000)
    page.get_by_role("button", name="Refresh").click()
    expect(slow_line(page)).to_contain_text("checking…")
    expect(page.locator("#happening .machine-line", has_text="build-box")).to_contain_text(
        "2 active"
    )
    expect(page.locator(".post")).to_have_count(30)
    expect(slow_line(page)).to_contain_text("1 active")


def test_on_a_phone_posts_come_first_and_the_slow_machine_follows(demo, visit):
    page = visit(demo.link, width=390)
    expect(page.locator(".post").first).to_be_in_viewport()
    page.get_by_role("button", name="Refresh").click()
    expect(slow_line(page)).to_contain_text("checking…")
    expect(slow_line(page)).to_contain_text("1 active", timeout=40_000)


def test_the_machine_filter_follows_from_page_to_page(demo, visit):
    page = visit(demo.link)
    expect(page.locator("#happening")).to_contain_text("3 of 3 machines answer", timeout=40_000)
    page.get_by_label("Machine", exact=True).select_option("far-away-vm")
    expect(page.locator(".post").first).to_contain_text("far-away-vm shares metadata only")
    page.locator(".nav").get_by_role("link", name="Live").click()
    expect(page.locator(".card").first).to_contain_text("on far-away-vm")
    expect(page.locator("#lanes rect").first).to_be_attached()
    # Until its run has arrived too, a card leads to its post.
    page.locator('.card.is-working h3 a[href^="/runs/"]').click()
    expect(page.locator("#steps .step").first).to_be_visible()


def test_on_a_phone_a_long_name_does_not_cut_off_the_version(mesh, visit):
    mesh.join("build-box-frankfurt-02")
    page = visit(mesh.hub.link, width=390)
    page.goto(f"{mesh.hub.url}/machines")
    details = page.locator("#machine-build-box-frankfurt-02 header small")
    expect(details).to_contain_text("AgentX")
    assert details.evaluate("each => each.scrollWidth <= each.clientWidth")
