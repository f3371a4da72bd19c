"""Calls a service manager's own command."""

import subprocess

from agentx_cli.output import inert
from agentx_core.errors import AgentXError

PATIENCE_SECONDS = 120


def call(*command: str, remedy: str) -> None:
    if problem := _problem_of(command):
        raise AgentXError(f"{problem}. {remedy}")


def succeeds(*command: str) -> bool:
    return not _problem_of(command)


def _problem_of(command: tuple[str, ...]) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
    except FileNotFoundError:
        return f"This system has no {command[0]}"
    except subprocess.TimeoutExpired:
        return f"`{' '.join(command)}` did not finish"
    said = " ".join((done.stderr or done.stdout).split()).rstrip(".") or f"code {done.returncode}"
    return f"`{' '.join(command)}` failed: {inert(said)}" if done.returncode else ""
