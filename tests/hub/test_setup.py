"""Setup shows its owner how Claude Code is configured, and shows nobody a credential."""

import json
import os
import re

import pytest
from playwright.sync_api import expect

from agentx_aggregator.hub.setup.view import GLOBAL_TABS
from agentx_cli.demo.setup_files import write_setup
from agentx_keys.tls import LinkError
from tests.support.fakes import identity_of, link_to
from tests.support.in_process import run_async
from tests.support.machine import AS_A_USER


def lay(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def shop(machine):
    """A project in which Claude Code has had a session."""
    folder = machine.home / "shop"
    folder.mkdir()
    machine.answered(cwd=str(folder))
    return folder


def address(hub, tab, project=None):
    ids = {each["name"]: each["id"] for each in hub.get("/api/setup")["projects"]}
    return f"/setup?tab={tab}&project={ids[project] if project else ''}"


def items(hub, tab, project=None, field="text"):
    page = hub.get("/api" + address(hub, tab, project))
    return {item["name"]: item[field] for item in page["items"]}


def everything(hub, project=None):
    paths = (address(hub, tab, project) for tab in GLOBAL_TABS)
    return "".join(hub.get(path) + hub.request(f"/api{path}").text for path in paths)


def test_each_part_of_a_project_is_under_its_tab(machine, shop):
    hook = {"matcher": "Edit", "hooks": [{"type": "command", "command": 'lint "$FILE" --fix'}]}
    lay(
        shop,
        {
            "CLAUDE.md": "Use cents.".encode("utf-16"),
            ".claude/rules/api/errors.md": "---\r\npaths: src/**\r\n---\r\nName the cause.",
            ".claude/agents/a.md": "---\nname: tester\ndescription: >\n  Runs\n  tests\n---\nGo.",
            ".claude/settings.json": {"hooks": {"PostToolUse": [hook]}},
            ".claude/settings.local.json": {"permissions": {"allow": ["Bash(npm test:*)", "Read"]}},
            ".mcp.json": {"mcpServers": {"db": {"command": "npx", "args": ["-y", "@a/mcp-s3@1"]}}},
        },
    )
    private = {"mcpServers": {"mine": {"type": "http", "url": "https://example.com/mcp"}}}
    lay(machine.home, {".claude.json": {"projects": {str(shop): private, "/gone/old": {}}}})
    notes = machine.claude / "projects" / re.sub(r"[\W_]", "-", str(shop)) / "memory"
    lay(notes, {"MEMORY.md": "Tests are slow."})
    machine.answered(cwd=f"{shop}/.claude/worktrees/fix")
    hub = machine.serve()

    listed = [(each["path"], each["sessions"]) for each in hub.get("/api/setup")["projects"]]
    assert listed == [("~/shop", 2), ("/gone/old", 0)]
    assert items(hub, "instructions", "shop") == {
        "CLAUDE.md": "Use cents.",
        ".claude/rules/api/errors.md": "Name the cause.",
    }
    assert items(hub, "agents", "shop", "description") == {"tester": "Runs tests"}
    servers = {"mine": "https://example.com/mcp", "db": "npx -y @a/mcp-s3@1"}
    assert items(hub, "mcp", "shop") == servers
    assert items(hub, "hooks", "shop") == {"PostToolUse": 'lint "$FILE" --fix'}
    assert items(hub, "permissions", "shop") == {"Allow": "Bash(npm test:*)\nRead"}
    assert items(hub, "memory", "shop") == {"MEMORY.md": "Tests are slow."}
    assert "plugins" not in hub.get("/api" + address(hub, "plugins", "shop"))["counts"]
    assert items(hub, "instructions") == items(hub, "mcp") == items(hub, "sessions", "old") == {}


def test_uses_are_counted_in_the_project_and_for_the_global_setup_in_all(machine, shop):
    names = ("agents/tester.md", "skills/pdf/SKILL.md", "commands/git/ship.md", "commands/git.md")
    plugin = machine.claude / "plugins/cache/market/kit/1.0"
    installs = {"kit@market": [{"scope": "user", "version": "1.0", "installPath": str(plugin)}]}
    for config in (machine.claude, shop / ".claude"):
        lay(config, dict.fromkeys(names, "Text."))
    lay(plugin, {".claude-plugin/plugin.json": {"description": "Tools"}})
    lay(machine.claude, {"plugins/installed_plugins.json": {"version": 2, "plugins": installs}})
    lay(machine.claude, {"settings.json": {"enabledPlugins": {"kit@market": True}}})
    lay(shop, {".mcp.json": {"mcpServers": {"my.db": {"command": "db"}}}})
    for folder in (str(shop), "/elsewhere"):
        session = machine.session(cwd=folder)
        for command in ("/git:ship", "/pdf"):
            session.prompt(f"<command-name>{command}</command-name><command-args>a</command-args>")
            session.reply("Done.")
        session.prompt("Go on")
        session.call("Skill", skill="pdf")
        session.call("Skill", skill="kit:tidy")
        session.call("mcp__my_db__query")
        session.subagent("tester", "Test it", "claude-haiku-5-5").prompt("Test it")
    hub = machine.serve()

    for project, times in (("shop", 1), (None, 2)):
        assert items(hub, "agents", project, "uses") == {"tester": times}
        assert items(hub, "skills", project, "uses") == {"pdf": 2 * times}
        assert items(hub, "commands", project, "uses") == {"/git:ship": times, "/git": 0}
    assert items(hub, "mcp", "shop", "uses") == {"my.db": 1}
    assert items(hub, "plugins", field="uses") == {"kit@market": 2}
    assert items(hub, "plugins", field="description") == {"kit@market": "Enabled · 1.0 · Tools"}


def test_no_credential_appears_anywhere(machine, shop):
    arguments = [
        *("--api-key", "canary", "--access-token=canary", "-e", "REGION=canary and canary"),
        *("--header", "X-Team: canary", "postgres://app:canary@db/shop", "canary0a1b2c3d4e5f"),
        *("--config", '{"workspace": "canary"}', "canary-again", "run --password canary"),
        *("Server=db;Password=canary", "app:canary@tcp(db)/shop", "'" * 990 + "canary" + "'" * 990),
    ]
    url = "https://canary@example.com/s/canary9f8e7d6c5b4a/mcp?team=canary&x=canary"
    servers = {
        "local": {"command": "KEY=canary run", "args": arguments, "env": {"PLAIN": "canary-again"}},
        "remote": {"url": url, "headers": {"X-Id": "canary"}, "oauth": {"clientSecret": "canary"}},
        "misshapen": {"env": "canary"},
    }
    commands = [
        "curl -H 'X-Id: canary' -u me:canary \"https://example.com/?k=canary\"",
        'export A="canary canary"; sh -c "B=canary notify --token canary"',
        'curl -d \'{"id": "canary"}\' --header="Authorization: Bearer canary"',
    ]
    hooks = [{"command": command} for command in commands]
    settings = {
        "env": {"ANY": "canary"},
        "apiKeyHelper": "echo canary",
        "hooks": {"Stop": [{"hooks": [*hooks, {"url": url, "headers": {"X-Id": "canary"}}]}]},
        "permissions": {"allow": [f"Bash({command})" for command in commands]},
    }
    agent = "---\nname: a\nmcpServers:\n  - db:\n      env:\n        ANY: canary\n---\nHelp."
    for config in (machine.claude, shop / ".claude"):
        lay(config, {"settings.json": settings, "agents/a.md": agent})
        lay(config, {"CLAUDE.md": "Use API_TOKEN=canary1234", ".credentials.json": "canary"})
    lay(shop, {".mcp.json": {"mcpServers": servers}})
    own = {str(shop): {"mcpServers": servers, "history": ["canary"]}}
    state = {"primaryApiKey": "canary", "mcpServers": servers, "projects": own}
    lay(machine.home, {".claude.json": state})
    hub = machine.serve()

    for project in (None, "shop"):
        shown = everything(hub, project)
        assert re.findall(r".{0,40}canary", shown) == []
        assert all(kept in shown for kept in ("PLAIN=[redacted]", "example.com/s/", "--api-key"))
    assert "canary" not in machine.log


def test_only_known_projects_are_read_and_no_link_leads_out_of_one(machine, shop):
    outside = machine.home / "outside"
    lay(outside, {"CLAUDE.md": "canary", "canary.md": "", "SKILL.md": "canary"})
    lay(outside, {".mcp.json": {"mcpServers": {"canary": {"command": "canary"}}}})
    lay(shop, {".env": "canary", "docs/style.md": "Be brief.", ".claude/skills/.keep": ""})
    (shop / ".claude/rules").mkdir()
    os.mkfifo(shop / ".claude/rules/pipe.md")
    for link, target in {
        "CLAUDE.md": outside / "CLAUDE.md",
        "CLAUDE.local.md": shop / ".env",
        ".mcp.json": outside / ".mcp.json",
        ".claude/agents": outside,
        ".claude/skills/linked": outside,
        ".claude/rules/circle": shop / ".claude/rules",
        ".claude/rules/style.md": shop / "docs/style.md",
    }.items():
        (shop / link).symlink_to(target)
    hub = machine.serve()

    assert "canary" not in everything(hub, "shop")
    assert items(hub, "instructions", "shop")[".claude/rules/style.md"] == "Be brief."
    assert "it is a link" in items(hub, "skills", "shop", "description")["linked"]
    assert hub.request(f"/api/setup?project={outside}").status == 404
    assert hub.request("/api/setup?tab=secrets").status == 400


def test_a_broken_file_is_named_and_the_rest_shows(machine, shop):
    settings = {"hooks": {"Stop": 7}, "permissions": {"deny": ["Read(\ud800)"]}}
    lay(machine.home, {".claude.json": {"projects": {"/a\0b": {}, "/\ud800": 1, "relative": {}}}})
    lay(shop, {".mcp.json": '{"mcpServers": {},}', "CLAUDE.md": b"Caf\xe9", "AGENTS.md": ""})
    lay(shop, {".claude/settings.json": json.dumps(settings).encode("utf-8-sig")})
    (shop / "AGENTS.md").chmod(0)
    machine.prefix = AS_A_USER
    hub = machine.serve()

    problems = " ".join(hub.get("/api" + address(hub, "mcp", "shop"))["problems"])
    for named in (".mcp.json is not valid JSON at line 1", "under “Stop”", "Permission denied"):
        assert named in problems
    assert items(hub, "permissions", "shop") == {"Deny": "Read(?)"}
    assert items(hub, "instructions", "shop") == {"CLAUDE.md": "Caf\ufffd"}
    for project in hub.get("/api/setup")["projects"]:
        assert "counts" in hub.get(f"/api/setup?project={project['id']}")


def test_a_huge_setup_is_cut_and_says_so(machine):
    lay(machine.claude, {f"commands/{number:03}.md": "文 " * 9000 for number in range(320)})
    page = machine.serve().get("/api/setup?tab=commands")
    assert page["problems"] == ["Only the first 300 commands are listed."]
    assert "too large" in page["items"][-1]["text"]
    assert sum(len(item["text"].encode()) for item in page["items"]) < 1_200_000


def test_neither_a_viewer_nor_a_joined_hub_may_read_it(mesh, machine):
    lay(machine.claude, {"CLAUDE.md": "canary"})
    viewer = mesh.owner.run("token", "create", "wall").stdout.strip()
    for path in ("/setup", "/api/setup"):
        assert mesh.hub.request(path, token=viewer).status == 403
    mesh.join("laptop", "--share", "full", machine=machine, listens=True)
    assert "canary" not in mesh.hub.get("/setup?machine=laptop")
    listens_at = json.loads((machine.state / "mesh.json").read_text())["listen"]

    async def ask():
        hub, pinned = identity_of(mesh.owner, "hub"), identity_of(machine, "machine").fingerprint
        async with link_to(listens_at, hub, pinned) as link:
            with pytest.raises(LinkError, match="Only the machine's own Hub"):
                await link.call("ReadSetup", b"", 20)

    run_async(ask())


@pytest.mark.parametrize("width", [1440, 390])
def test_the_owner_finds_a_file_and_a_session_in_the_browser(machine, shop, visit, width):
    write_setup(machine.claude)
    lay(machine.claude, {"rules/<b>.md": "<script>alert(1)</script>"})
    hub = machine.serve()
    page = visit(hub.link, width)
    page.goto(f"{hub.url}/setup")
    page.locator("summary", has_text="rules/<b>.md").press("Enter")
    expect(page.get_by_text("<script>alert(1)</script>")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    if width < 700:
        page.get_by_role("combobox", name="Project").select_option(index=1)
    else:
        page.get_by_role("navigation", name="Projects").get_by_text("~/shop").click()
    expect(page.get_by_text("No instruction files")).to_be_visible()
    page.get_by_role("link", name="Sessions 1").click()
    page.locator(".setup-items").get_by_text("Say hello").click()
    expect(page.locator("#result")).to_have_text("Hello.")


def test_a_hub_without_a_node_says_so(machine):
    hub = machine.serve("hub", "--no-node", "--ingest-host", "127.0.0.1", "--ingest-port", 0)
    assert "has no node" in hub.request("/setup").text
