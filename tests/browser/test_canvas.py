import re

from playwright.sync_api import expect

from agentx_core.clock import MINUTE_MS

MARKUP = '"><img src=x onerror=alert(1)><b id=bold>'


def open_canvas(machine, visit, **options):
    page = visit(machine.serve().link, **options)
    page.get_by_role("link", name="Canvas").first.click()
    return page


def working(machine, prompt="Run the tests", **options):
    session = machine.session(**options)
    session.set_status("busy")
    session.prompt(prompt)
    session.at += 5000
    return session


def point_at(page, title):
    """Where the map's tooltip has that title, found as a pointer would find it."""
    found = page.wait_for_function(
        """title => {
            const map = document.getElementById("map"), box = map.getBoundingClientRect();
            for (let clientY = box.top + 5; clientY < box.bottom; clientY += 10)
                for (let clientX = box.left + 5; clientX < box.right; clientX += 10) {
                    map.dispatchEvent(new PointerEvent("pointermove", {clientX, clientY}));
                    if (map.title === title) return [clientX + 1, clientY + 1];
                }
        }""",
        arg=title,
    )
    return found.json_value()


def test_the_empty_map_says_what_will_fill_it_and_then_fills(machine, visit):
    page = open_canvas(machine, visit)
    expect(page.get_by_text("No agent has worked lately")).to_be_visible()
    expect(page.get_by_role("button", name="Review")).to_be_hidden()
    working(machine).call("Bash", command="make test")
    expect(page.locator("#panel")).to_contain_text("Bash 1 call")
    point_at(page, "Run the tests")


def test_a_click_on_a_floating_call_shows_its_input_and_then_its_output(machine, visit):
    session = working(machine)
    call = session.call("Bash", command="make test")
    page = open_canvas(machine, visit, reduced_motion="reduce")
    page.mouse.click(*point_at(page, "Bash · make test"))
    expect(page.locator(".step-detail")).to_contain_text("command: make test")
    session.result(call, "214 passed")
    expect(page.locator(".step-detail")).to_contain_text("214 passed")


def test_the_map_pans_zooms_and_fits_again(machine, visit):
    working(machine)
    page = open_canvas(machine, visit, reduced_motion="reduce")
    x, y = fitted = point_at(page, "Run the tests")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100, y, steps=2)
    page.mouse.up()

    def next_place():
        page.evaluate("new Promise(requestAnimationFrame)")
        return point_at(page, "Run the tests")

    assert next_place() == [x + 100, y]
    page.keyboard.press("+")
    assert next_place()[1] < y
    page.get_by_role("button", name="Fit all agents").click()
    assert next_place() == fitted


def test_the_keyboard_reaches_a_conversation_an_earlier_moment_and_a_replay(machine, visit):
    session = working(machine)
    session.result(session.call("Edit", file_path="/home/demo/shop/src/cart.py"), "Done")
    session.at += 5000
    session.reply("All **green**.")
    page = open_canvas(machine, visit)
    panel = page.locator("#panel")
    page.get_by_role("button", name="Run the tests").press("Enter")
    expect(panel).to_contain_text("All green.")

    page.get_by_role("slider").press("Home")
    expect(page.get_by_text("No agent at this moment")).to_be_visible()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(panel.locator(".step")).to_have_text(["Run the tests"])
    expect(panel.locator("header")).to_contain_text("$0.00")

    page.get_by_label("Replay speed").select_option("60")
    page.get_by_role("button", name="Review").press("Enter")
    expect(page.locator("#is-live")).to_be_visible()
    expect(panel).to_contain_text("All green.")
    page.get_by_role("button", name="Files").press("Enter")
    expect(panel.get_by_role("button")).to_have_text(re.compile(r"cart.py\s+changed 1"))


def test_ended_sessions_leave_the_map_unless_kept_and_a_project_can_be_picked(machine, visit):
    working(machine, "Still here")
    machine.answered("Long gone", ago_ms=20 * MINUTE_MS, cwd="/home/demo/blog")
    page = open_canvas(machine, visit)
    agents = page.locator("[data-agent]")
    expect(agents).to_contain_text(["Still here"])
    expect(agents).to_have_count(1)
    page.get_by_label("Ended").check()
    expect(agents).to_contain_text(["Still here", "Long gone"])
    page.reload()
    expect(agents).to_have_count(2)
    page.get_by_label("Project").select_option("blog")
    expect(agents).to_have_count(1)
    expect(agents).to_contain_text(["Long gone"])


def test_what_agents_write_stays_text(machine, visit):
    session = working(machine, MARKUP, cwd="/home/demo/<i id=bold>")
    session.result(session.call("Read", file_path=MARKUP), MARKUP)
    session.call(MARKUP)
    session.reply(MARKUP)
    page = open_canvas(machine, visit)
    for step in (page.locator("[data-agent]"), page.get_by_role("button", name="Files")):
        expect(page.locator("#panel")).to_contain_text(MARKUP)
        expect(page.locator("#bold, #canvas img")).to_have_count(0)
        step.click()
    page.locator("[data-step]").click()
    expect(page.locator(".step-detail")).to_contain_text(MARKUP)
    expect(page.locator("#bold, #canvas img")).to_have_count(0)


def test_withheld_text_is_said_to_be_withheld(mesh, machine, visit):
    working(machine).call("Read", file_path="/home/demo/shop/cart.py")
    mesh.join("laptop", "--share", "metadata", machine=machine)
    page = visit(mesh.hub.link, width=390)
    page.goto(f"{mesh.hub.url}/canvas")
    page.get_by_role("button", name="Session in shop").click()
    expect(page.locator("#panel")).to_contain_text("Text is withheld: laptop shares metadata only")
    page.get_by_role("button", name="Files").click()
    expect(page.locator("#panel")).to_contain_text("File names are withheld")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
