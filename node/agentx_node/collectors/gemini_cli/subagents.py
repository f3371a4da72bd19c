"""A subagent's transcript does not say what kind it is; the call in its parent's does."""

import glob
from contextlib import suppress
from pathlib import Path

from agentx_node.collectors.gemini_cli.lines import open_transcript, read_lines
from agentx_node.collectors.timeline import LINE_CHARS, RunFacts
from agentx_node.redaction import one_line


def type_of(run: RunFacts, path: str) -> str:
    """The call names its subagent only once that has ended, so they are paired by task and time."""
    calls = []
    for parent in Path(path).parents[1].glob(f"session-*-{glob.escape(run.session[:8])}.json*"):
        with suppress(OSError), open_transcript(str(parent), None) as tail:
            for _, line in read_lines(str(parent), tail, b'"invoke_agent"'):
                at = tail.instant(line.timestamp, run.started_at)
                for call in line.calls if at <= run.started_at else ():
                    match call.name, call.arguments:
                        case "invoke_agent", {"agent_name": str(name), "prompt": str(task)}:
                            calls.append((task[:LINE_CHARS].strip() in run.prompt, at, name))
    return one_line(max(calls)[2], LINE_CHARS) if calls else ""
