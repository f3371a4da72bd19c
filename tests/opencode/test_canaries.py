"""At each level exactly the allowed text leaves, and opencode's credentials never do."""

import pytest

from tests.mesh.test_canaries import ALLOWED, ONLY_IN_STEPS, canaries, every_page
from tests.opencode.support import Session

SECRET = "kept-by-opencode"
NOT_IN_OPENCODE = {"branch", "link", "problem"}


def plant(db):
    for table in ("account", "control_account", "credential", "session_share"):
        columns = len(db.execute(f"SELECT * FROM {table}").description)
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * columns)})", [SECRET] * columns)
    session = Session(db, "/canary-path/canary-project", "canary-title", ago_ms=1000)
    db.execute("UPDATE session SET share_url = ?", (SECRET,))
    db.execute("INSERT INTO todo VALUES (?, 'canary-plan', 'pending', '', 0, 0, 0)", (session.id,))
    session.prompt("Fail")
    session.complete(session.request(), error={"data": {"message": "canary-error"}})
    session.prompt("canary-prompt")
    request = session.request("canary-model")
    session.part(request, type="reasoning", text="canary-thought")
    for tool, arguments in (
        ("bash", {"command": "canary-command", "description": "canary-purpose"}),
        ("edit", {"filePath": "/canary-folder/canary-file", "oldString": "canary-edit"}),
        ("apply_patch", {"patchText": "*** Add File: canary-folder/canary-file\n+canary-edit"}),
        ("read", {"filePath": "/canary-folder"}),
        ("grep", {"pattern": "canary-pattern", "path": "/canary-folder"}),
        ("question", {"questions": [{"question": "canary-question"}]}),
        ("canary-tool", {}),
    ):
        session.result(session.call(request, tool, **arguments), "canary-output")
    child = Session(db, title="canary-task (@general subagent)", parent=session, ago_ms=2000)
    child.at = session.at
    child.answered("canary-brief", text="canary-finding")
    session.at = child.at
    session.complete(request, "tool-calls")
    session.reply("canary-reply")
    session.prompt("Go on")
    session.call(session.request(), "bash", command="canary-pending")
    return session


@pytest.mark.parametrize("level", ALLOWED)
def test_exactly_the_allowed_text_leaves(mesh, machine, db, level):
    session, allowed = plant(db), ALLOWED[level] - NOT_IN_OPENCODE
    machine.answered()  # `every_page` opens Claude Code's page too.
    mesh.join("laptop", "--share", level, machine=machine)
    pages = every_page(mesh.hub, session)
    assert canaries(pages) == allowed
    mesh.hub.stop()
    assert canaries(mesh.stored_bytes()) == allowed - ONLY_IN_STEPS
    on_node = b"".join(path.read_bytes() for path in machine.state.glob("node.sqlite*"))
    assert SECRET.encode() not in pages.encode() + mesh.stored_bytes() + on_node
    assert SECRET not in machine.log
