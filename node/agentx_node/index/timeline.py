"""The timeline stage: sessions, their runs and every step."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import astuple

from agentx_core.store.database import Db, put
from agentx_core.words import RunStatus
from agentx_node.collectors.base import Collector, Cursor, Transcript
from agentx_node.collectors.folders import project_of
from agentx_node.collectors.timeline import RunFacts, SessionFacts, Step, Timeline
from agentx_node.index.summaries import restate
from agentx_node.search.words import index_new_steps

# A transcript can lie in two roots, one copy behind the other: the one that got further wins.
_STEP = ("transcript", *Step.__struct_fields__)
_MERGE_STEP = f"""
    INSERT INTO steps ({", ".join(_STEP)}) VALUES ({", ".join("?" * len(_STEP))})
    ON CONFLICT (run, position)
    DO UPDATE SET ({", ".join(_STEP)}) = ({", ".join(f"excluded.{name}" for name in _STEP)}),
        id = iif((text, subject) = (excluded.text, excluded.subject), id, excluded.id)
    WHERE excluded.ended_at >= ended_at"""
_ADD_RESULT = """
    UPDATE steps SET ended_at = ?, failed = ?, output = ?, result_offset = ?
    WHERE run = ? AND position = ?"""
_MERGE_QUOTA = """
    INSERT INTO quotas VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET (used_percent, resets_at, seen_at)
        = (excluded.used_percent, excluded.resets_at, excluded.seen_at)
    WHERE excluded.seen_at >= seen_at"""
_RUN_GOT_FURTHER = """
    (excluded.steps, excluded.moved_at, NOT excluded.unfinished)
    >= (steps, moved_at, NOT unfinished)"""
_SESSION_GOT_FURTHER = "excluded.read_until >= read_until"


class TimelineStage:
    name = "timeline"
    parallel_bytes = 60_000_000

    def in_order(self, transcripts: Sequence[Transcript]) -> list[Transcript]:
        return sorted(transcripts, key=lambda file: (-file.changed_ns, file.path))

    def read(
        self, collector: Collector, path: str, after: Cursor | None
    ) -> tuple[Timeline, Cursor]:
        return collector.read_timeline(path, after)

    def save(self, db: Db, agent: str, batches: Mapping[int, Timeline]) -> None:
        changed: dict[str, int] = {}
        for transcript, batch in batches.items():
            db.executemany(_MERGE_STEP, ((transcript, *astuple(step)) for step in batch.steps))
            db.executemany(_ADD_RESULT, map(astuple, batch.results))
            db.executemany(_MERGE_QUOTA, ((agent, *astuple(q)) for q in batch.quotas.values()))
            for session in batch.sessions:
                put(db, "sessions", _session_columns(session, agent), _SESSION_GOT_FURTHER)
            for run in batch.runs:
                put(db, "runs", _run_columns(run), _RUN_GOT_FURTHER)
                if run.subagent:
                    put(db, "sessions", {"id": run.session, "agent": agent})
                changed[run.session] = min(run.started_at, changed.get(run.session, run.started_at))
        restate(db, changed)
        index_new_steps(db)


def _session_columns(session: SessionFacts, agent: str) -> dict[str, object]:
    columns = {
        name: getattr(session, name)
        for name in (
            "id",
            "branch",
            "title",
            "model",
            "context_tokens",
            "context_window",
            "resume_command",
        )
    }
    # A title can be on disk before the first line that names the folder.
    place = {"cwd": session.cwd, "project": project_of(session.cwd)} if session.cwd else {}
    # Where the client does not say, the spend stage finds out.
    origin = {"forked_from": session.forked_from} if session.forked_from else {}
    return {
        **columns,
        **place,
        **origin,
        "agent": agent,
        "read_until": session.moved_at,
        "background": session.background,
        "plan": msgspec.json.encode(session.plan).decode(),
        "links": msgspec.json.encode(session.links).decode(),
    }


def _run_columns(run: RunFacts) -> dict[str, object]:
    columns = msgspec.structs.asdict(run)
    unfinished = run.status is RunStatus.RUNNING
    del columns["open_calls"]
    call = next(iter(run.open_calls.values()), None) if unfinished else None
    return columns | {
        "status": run.status.value,
        "unfinished": int(unfinished),
        "action_tool": call.tool if call else "",
        "action_summary": call.summary if call else "",
        "action_subject": call.subject if call else "",
        "action_since": call.at if call else 0,
    }
