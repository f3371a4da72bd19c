"""The shell command that takes a session up again."""

import re
import shlex

from agentx_node.collectors.timeline import SessionFacts


def resume_command(session: SessionFacts, command: str, **env: str) -> str:
    """A person pastes this into a shell, so an id that is more than a plain word gives none."""
    if not re.fullmatch(r"\w[\w-]*", session.id):
        return ""
    folder = f"cd {shlex.quote(session.cwd)} && " if session.cwd else ""
    settings = "".join(f"{name}={shlex.quote(value)} " for name, value in env.items() if value)
    return f"{folder}{settings}{command} {session.id}"
