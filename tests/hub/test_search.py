import json
from urllib.parse import urlencode

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from agentx_core.clock import DAY_MS, HOUR_MS


def find(hub, text, **filters):
    return hub.get(f"/api/search?{urlencode({'q': text, **filters})}")


def test_each_kind_is_found_in_any_script_and_punctuation_is_text(machine):
    session = machine.session()
    session.title("Naïve checkout")
    session.prompt("请修复数据库连接的问题, Почему ОШИБКА?")
    session.result(session.call("Bash", command='grep -r "a*b" --include=*.py && x->y'), "")
    for _ in range(2):
        session.result(session.call("Edit", file_path="/home/demo/shop/src/cart_total.py"), "")
    session.reply("Use total() OR NOT at all: 100% (NEAR) done, re\u0301sume\u0301. ข้อผิดพลาด")
    hub = machine.serve()
    expected = {
        "NAIVE": ["title"],
        "数据库": ["prompt"],
        "库连": ["prompt"],
        "库数": [],
        "ошибка": ["prompt"],
        "ผิด": ["reply"],
        "--include=*.py": ["command"],
        '"a*b"': ["command"],
        "->": ["command"],
        "src/cart_total.py": ["file"],
        "src/ca": ["file"],
        "résumé": ["reply"],
        "total": ["file", "reply"],
        "total()": ["reply"],
        "tot": ["file", "reply"],
        "OR NOT (NEAR) 100%": ["reply"],
        '"at all"': ["reply"],
        '"all at"': [],
        'text:" ^ \0': [],
        "": [],
    }
    assert {q: sorted(hit["kind"] for hit in find(hub, q)["hits"]) for q in expected} == expected
    assert "grep" in machine.run("search", "--include=*.py").stdout
    (hit,) = find(hub, "naive")["hits"]
    assert hit["marked"] == [["Naïve", True], [" checkout", False]]


def test_hits_come_newest_first_through_filters_and_pages(machine):
    for number in range(45):
        machine.answered(
            f"needle {number}", ago_ms=number * 5 * HOUR_MS + 5000, cwd=f"/src/p{number % 2}"
        )
    machine.answered("needle 45", ago_ms=50 * DAY_MS)
    alone = json.loads(machine.run("search", "needle", "--json").stdout)
    hub = machine.serve()
    first = find(hub, "needle")
    hits = first["hits"] + find(hub, "needle", before=first["older"])["hits"]
    assert [hit["snippet"] for hit in hits] == [f"needle {number}" for number in range(46)]
    assert json.loads(machine.run("search", "needle", "--json").stdout) == alone
    assert len(find(hub, "needle", project="p1")["hits"]) == 22
    assert (
        find(hub, "needle 45", range=30)["hits"] == find(hub, "needle", kind="reply")["hits"] == []
    )


def test_text_that_was_rewritten_is_found_as_it_now_is(machine):
    session = machine.answered(reply="The first draft.")
    machine.run("index")
    session.path.write_text(session.path.read_text().replace("first draft", "final version"))
    assert "final version" in machine.run("search", "final").stdout
    assert machine.run("search", "draft").stdout == "Nothing found.\n"


def test_every_machine_is_searched_as_far_as_its_level_goes(mesh, new_machine):
    machines = {level: new_machine() for level in ("metadata", "activity", "full")}
    for level, machine in machines.items():
        machine.answered("canary prompt").title("canary title")
        mesh.join(level, "--share", level, machine=machine)
    page = find(mesh.hub, "canary")
    assert sorted((hit["machine"], hit["kind"]) for hit in page["hits"]) == [
        ("activity", "title"),
        ("full", "prompt"),
        ("full", "title"),
    ]
    assert page["withheld"] == ["activity", "metadata"]
    viewer = mesh.owner.run("token", "create", "wall").stdout.strip()
    assert mesh.hub.request("/api/search?q=canary", token=viewer).json()["hits"] == []

    machines["full"].reporter.kill()
    mesh.until("full", state="unreachable")
    assert "full was not searched" in mesh.owner.run("search", "canary").stderr


def test_ctrl_k_finds_as_one_types_and_jumps_to_the_step(machine, visit):
    session = machine.session()
    session.prompt("Count")
    for number in range(300):
        session.reply("The <b>needle</b>" if number == 100 else str(number))
    page = visit(machine.serve().link)
    page.keyboard.press("Control+k")
    expect(page.locator("#q")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type("needle")
    expect(page.locator(".hit .snippet")).to_have_text("The <b>needle</b>")
    expect(page.locator(".hit mark")).to_have_text("needle")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".step:target")).to_contain_text("needle")
    expect(page.locator(".step:target")).to_be_in_viewport()


@pytest.mark.parametrize("form", ["md", "html", "json"])
def test_an_export_has_the_whole_session_and_a_viewers_has_no_text(machine, form):
    hub = machine.lay("interactive").serve()
    path = f"/posts/{hub.get('/api/posts')['posts'][0]['id']}/export.{form}"
    answer = hub.request(path)
    assert answer.headers["Content-Disposition"] == f'attachment; filename="cart-fix.{form}"'
    said = ("café ☕ 日本語", "i.price * i.qty", "8999", "Euro it is.")
    assert [text for text in said if text not in answer.text] == []
    viewer = machine.run("token", "create", "wall").stdout.strip()
    shown = hub.request(path, token=viewer).text
    assert "Bash" in shown
    assert [text for text in said if text in shown] == []


def test_agents_markup_stays_text_in_an_export(machine):
    trap = "<script>1</script> ![x](http://127.0.0.1:9/p.png) \\\\<img src=x> `<i>` ```\n"
    session = machine.answered(trap + "```\n" + trap, f"{trap}\n```py\na < b\n```\n{trap}```")
    session.title(trap)
    hub = machine.serve()
    rendered = MarkdownIt("commonmark").render(hub.get(f"/posts/{session.id}/export.md"))
    for page in (rendered, hub.get(f"/posts/{session.id}/export.html")):
        assert not any(tag in page for tag in ("<script", "<img", "<i>"))
        assert "a &lt; b" in page
