"""What a file's place under `projects/` says about it."""

import os

MODEL_CALLS = "calls.jsonl.record"


def is_transcript(name: str) -> bool:
    return (name.endswith(".jsonl") and name != "journal.jsonl") or name == MODEL_CALLS


def session_folder(path: str) -> str:
    """`<project>/<session>`, under which subagents and large tool results lie."""
    above, found, _ = path.rpartition(f"{os.sep}subagents{os.sep}")
    is_ours = found and os.path.basename(above) != "projects"
    return above if is_ours else path.removesuffix(".jsonl")


def session_of(path: str) -> str:
    """For lines that do not name their session."""
    return os.fsencode(os.path.basename(session_folder(path))).decode(errors="replace")


def subagent_of(agent_id: str | None, is_sidechain: bool | None) -> str:
    """Older clients wrote subagents into the main transcript, without an id."""
    return (agent_id or "sidechain") if is_sidechain else ""
