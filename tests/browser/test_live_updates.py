from playwright.sync_api import expect


def test_steps_arrive_and_what_is_open_stays_open(machine, visit):
    session = machine.session()
    session.set_status("busy")
    session.prompt("Run the tests")
    call = session.call("Bash", command="make test")
    page = visit(machine.serve().link)
    page.locator("#happening").get_by_text("Run the tests").click()
    row = page.locator(".step summary", has_text="make test")
    row.click()
    expect(page.locator(".step-detail")).to_contain_text("command: make test")

    session.at += 1000
    session.result(call, "214 passed")
    expect(page.locator(".step-detail")).to_contain_text("214 passed")
    session.reply("All green.")
    expect(page.locator(".is-reply")).to_have_text("All green.")
    expect(page.locator(".step-detail")).to_be_visible()
    expect(row).to_be_focused()


def test_an_open_thread_and_the_nav_counts_follow_the_session(machine, visit):
    session = machine.answered("First question")
    session.set_status("idle")
    page = visit(machine.serve().link)
    page.get_by_text("Thread").click()
    expect(page.locator(".thread")).to_contain_text("First question")
    session.at += 1000
    session.prompt("Second question")
    session.call("Bash", command="rm -r build")
    session.set_status("waiting", "permission prompt")
    expect(page.locator(".thread")).to_contain_text("Second question")
    expect(page.locator(".post .doing")).to_contain_text("Waits for permission: rm -r build")
    expect(page.locator(".nav .count.wait")).to_have_text("1")


def test_the_page_polls_when_a_proxy_holds_the_stream_back(machine, visit):
    page = visit(machine.serve().link)
    page.route("**/api/stream", lambda route: None)
    page.reload()
    machine.answered("Asked behind a proxy")
    expect(page.locator(".post")).to_contain_text("Asked behind a proxy")


def test_the_page_says_when_the_hub_is_away_and_recovers(machine, visit):
    hub = machine.serve()
    page = visit(hub.link)
    hub.stop()
    expect(page.locator("#offline")).to_be_visible()
    machine.answered("Asked meanwhile")
    machine.serve(port=hub.authority.rpartition(":")[2])
    expect(page.locator(".post")).to_contain_text("Asked meanwhile")
    expect(page.locator("#offline")).to_be_hidden()


def test_agents_text_stays_text_on_every_page(machine, visit):
    trap = '"><script>alert(1)</script><img src=x onerror=alert(2)>'
    markdown = "![pixel](http://127.0.0.1:9/p.png) [run](javascript:alert(3)) [home](/cost)"
    session = machine.session(cwd="/src/<img src=x>", branch=trap, model=trap)
    session.set_status("busy")
    session.title(trap)
    session.prompt(trap)
    session.result(session.call("TodoWrite", todos=[{"content": trap, "status": trap}]), trap)
    session.result(session.call(trap, command=trap), trap)
    session.result(session.call("Edit", old_string=trap, new_string="x"), trap)
    session.reply(f"{trap} {markdown} https://example.com/fine")
    hub = machine.serve()
    page = visit(hub.link)
    run = hub.post(session.id)["session"]["result_run"]
    for path in (
        "/",
        "/live",
        "/activity",
        "/cost?by=model",
        f"/posts/{session.id}",
        f"/runs/{run}",
    ):
        page.goto(hub.url + path)
        for summary in page.locator("main summary").all():
            summary.press("Enter")
        expect(page.locator("main")).not_to_contain_text("Loading…")
        expect(page.locator("main")).to_contain_text("<script>alert(1)</script>")
        expect(page.locator(":is(main, aside) :is(script, img)")).to_have_count(0)
    expect(page.locator(".prose")).to_contain_text("![pixel](http://127.0.0.1:9/p.png)")
    expect(page.locator(".prose a[href]")).to_have_text(["https://example.com/fine"])
