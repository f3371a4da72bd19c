"""Which sessions are running, from `sessions/<pid>.json` and `jobs/<id>/state.json`."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
import psutil

from agentx_core.words import SessionState
from agentx_node.collectors.base import Presence
from agentx_node.collectors.tail import UNDECODABLE
from agentx_node.collectors.timeline import LINE_CHARS, MAX_LISTED
from agentx_node.redaction import one_line

_STATES = {"busy": SessionState.WORKING, "waiting": SessionState.NEEDS_YOU}
_START_SLACK_MS = 2000

Instant = Annotated[float, msgspec.Meta(ge=0, le=4e12)]


class _PidFile(msgspec.Struct, rename="camel"):
    pid: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    session_id: str
    cwd: str = ""
    started_at: Instant = 0
    proc_start: str | int | None = None
    status: str | None = None
    waiting_for: str | None = None
    status_updated_at: Instant = 0
    job_id: str | None = None


class _JobTask(msgspec.Struct, rename="camel"):
    label: str = ""
    started_at: Instant = 0


class _Job(msgspec.Struct):
    tempo: str | None = None
    detail: str | None = None
    needs: str | None = None
    fan: list[_JobTask] | None = None


def read_presence(roots: list[str], last: Mapping[str, Presence]) -> dict[str, Presence] | None:
    """Live sessions by pid file, or None where the client is too old to write such files."""
    folders = [folder for root in roots if os.path.isdir(folder := Path(root, "sessions"))]
    if not folders:
        return None
    found = {}
    # Only `.json`: the `.key` files beside them are credentials.
    for path in (path for folder in folders for path in folder.glob("*.json")):
        try:
            record = msgspec.json.decode(path.read_bytes(), type=_PidFile)
        except (OSError, *UNDECODABLE):
            # Caught in the middle of a write, the session is as it last was.
            if str(path) in last and path.stem.isdecimal() and psutil.pid_exists(int(path.stem)):
                found[str(path)] = last[str(path)]
            continue
        if _is_alive(record):
            found[str(path)] = _presence(record, _job(path.parents[1], record.job_id))
    return found


def _is_alive(record: _PidFile) -> bool:
    """The file outlives a crash, and its pid may since have gone to another process."""
    try:
        process = psutil.Process(record.pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        if sys.platform == "linux" and str(record.proc_start).isdecimal():
            # Ticks since boot, which no change of the clock moves.
            fields = Path(f"/proc/{record.pid}/stat").read_bytes().rpartition(b")")[2].split()
            return int(fields[19]) == int(record.proc_start or 0)
        return process.create_time() * 1000 <= record.started_at + _START_SLACK_MS
    except (psutil.Error, OSError):
        return False


def _job(root: Path, id: str | None) -> _Job:
    if id and id.isalnum():
        with suppress(OSError, *UNDECODABLE):
            return msgspec.json.decode((root / "jobs" / id / "state.json").read_bytes(), type=_Job)
    return _Job()


def _presence(record: _PidFile, job: _Job) -> Presence:
    state = _STATES.get(record.status or "", SessionState.IDLE)
    if job.tempo == "blocked" and state is SessionState.IDLE:
        state = SessionState.NEEDS_YOU
    waiting_for = "permission" if "permission" in (record.waiting_for or "") else "answer"
    return Presence(
        record.session_id,
        record.cwd,
        state,
        state_since=int(record.status_updated_at or record.started_at),
        live_since=int(record.started_at),
        waiting_for=waiting_for if state is SessionState.NEEDS_YOU else "",
        job_detail=one_line(job.needs or job.detail or "", LINE_CHARS),
        job_tasks=tuple(
            (one_line(task.label, LINE_CHARS), int(task.started_at))
            for task in (job.fan or [])[:MAX_LISTED]
        ),
    )
