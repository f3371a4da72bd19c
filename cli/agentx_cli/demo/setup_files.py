"""A small global setup for the demo's Setup page."""

import json
from pathlib import Path

_DOCUMENTS = {
    "CLAUDE.md": "# Demo instructions\n\n- Run the tests before you say that a task is done.\n"
    "- Keep each commit to one change.\n",
    "rules/money.md": "Demo rule: keep prices as whole cents, and round only the total.\n",
    "agents/explore.md": "---\nname: Explore\n"
    "description: Demo agent. Finds the code that a task touches.\n---\n"
    "Search widely, change nothing, and answer with file names.\n",
    "skills/release-notes/SKILL.md": "---\n"
    "description: Demo skill. Drafts release notes from merged pull requests.\n---\n"
    "Group the changes by what a customer would notice.\n",
    "commands/review.md": "---\ndescription: Demo command. Reviews the current branch.\n---\n"
    "Read the diff against `main`, and list what could break.\n",
}
_SETTINGS = {
    "permissions": {"allow": ["Bash(pytest:*)", "Bash(git diff:*)"], "deny": ["Read(.env)"]},
    "hooks": {
        "PostToolUse": [
            {"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "ruff format ."}]}
        ]
    },
}
_SERVERS = {
    "demo-tracker": {
        "type": "http",
        "url": "https://tracker.example.com/mcp",
        "headers": {"Authorization": "Bearer demo"},
    },
    "demo-database": {"command": "demo-mcp", "args": ["postgres://shop:demo@localhost/shop"]},
}


def write_setup(root: Path) -> None:
    """`root` is the demo's `.claude` folder."""
    files = _DOCUMENTS | {
        "settings.json": json.dumps(_SETTINGS),
        ".claude.json": json.dumps({"mcpServers": _SERVERS}),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
