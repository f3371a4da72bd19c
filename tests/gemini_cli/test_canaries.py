"""At each level, exactly the allowed text of a Gemini CLI session leaves."""

import pytest

from tests.gemini_cli.support import Session
from tests.mesh.test_canaries import ALLOWED, ONLY_IN_STEPS, canaries, every_page

NOT_IN_GEMINI = {"branch", "link", "task", "problem"}


def plant(root):
    session = Session(root, "/canary-path/canary-project")
    session.write({"$set": {"summary": "canary-title"}})
    session.prompt("Fail")
    session.message("error", "canary-error")
    session.prompt("canary-prompt")
    for tool, arguments in (
        ("write_todos", {"todos": [{"description": "canary-plan", "status": "pending"}]}),
        ("run_shell_command", {"command": "canary-command", "description": "canary-purpose"}),
        ("replace", {"file_path": "/canary-folder/canary-file", "old_string": "canary-edit"}),
        ("list_directory", {"dir_path": "/canary-folder"}),
        ("grep_search", {"pattern": "canary-pattern"}),
        ("ask_user", {"questions": [{"question": "canary-question"}]}),
        ("invoke_agent", {"agent_name": "generalist", "prompt": "canary-brief"}),
        ("canary-tool", {}),
    ):
        session.result(session.call(tool, **arguments), output="canary-output")
    session.at = (
        Session(root, "/canary-path/canary-project", session)
        .answered("canary-brief", "canary-finding")
        .at
    )
    session.reply("canary-reply", model="canary-model", thoughts=[{"subject": "canary-thought"}])
    session.prompt("Go on")
    session.call("run_shell_command", command="canary-pending")
    return session


@pytest.mark.parametrize("level", ALLOWED)
def test_exactly_the_allowed_text_leaves(mesh, machine, level):
    session, allowed = plant(machine.home / ".gemini"), ALLOWED[level] - NOT_IN_GEMINI
    machine.answered()  # `every_page` opens Claude Code's page too.
    mesh.join("laptop", "--share", level, machine=machine)
    assert canaries(every_page(mesh.hub, session)) == allowed
    mesh.hub.stop()
    assert canaries(mesh.stored_bytes()) == allowed - ONLY_IN_STEPS
