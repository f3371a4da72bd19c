"""Reads of detail, which stay on the node until a hub asks."""

import os
from collections.abc import Mapping
from sqlite3 import Row

from agentx_core.clock import DAY_MS, MINUTE_MS
from agentx_core.store.database import Db
from agentx_node.collectors.base import Collector
from agentx_proto.v1 import mesh_pb2 as pb

MAX_STEPS = 200
LISTED_CHARS = 4000
MAX_WHOLE_BYTES = 1_000_000
MAX_LANES = 60
# No screen tells more marks apart across a lane.
MARKS_ACROSS = 200

_OUTLINE = "position, kind, at, ended_at, tool, category, failed, summary, subject"


def list_steps(db: Db, request: pb.ListStepsRequest) -> pb.Steps:
    rows = db.execute(
        f"""SELECT {_OUTLINE}, iif(kind = 'tool', '', text) AS text FROM steps
            WHERE run = ? AND position >= ? ORDER BY position LIMIT ?""",
        (request.run, request.first, min(max(request.limit, 0), MAX_STEPS)),
    )
    steps = [pb.Step(**row) for row in rows]
    for step in steps:
        if len(step.text) > LISTED_CHARS:
            step.text, step.clipped = step.text[:LISTED_CHARS], True
    return pb.Steps(steps=steps)


def find_step(db: Db, request: pb.ReadStepRequest) -> Row | None:
    row: Row | None = db.execute(
        f"""SELECT agent, path, call_id, call_offset, result_offset, {_OUTLINE}, text, output
            FROM steps LEFT JOIN cursors ON cursors.id = transcript
            WHERE run = ? AND position = ?""",
        (request.run, request.position),
    ).fetchone()
    return row


def whole_step(row: Row, collectors: Mapping[str, Collector]) -> pb.Step:
    agent, path, call_id, call_offset, result_offset = row[:5]
    step = pb.Step(**{name: row[name] for name in row.keys()[5:]})
    if call_id:
        read = collectors[agent].read_tool_call
        if detail := read(os.fsdecode(path), call_id, call_offset, result_offset):
            step.text, step.output, step.diff = detail
        else:
            step.excerpt = True
    return step


def whole_steps(
    db: Db, request: pb.ListStepsRequest, collectors: Mapping[str, Collector]
) -> pb.Steps:
    steps, size = pb.Steps(), 0
    for position in range(request.first, request.first + min(request.limit, MAX_STEPS)):
        row = find_step(db, pb.ReadStepRequest(run=request.run, position=position))
        if row is None or size > MAX_WHOLE_BYTES:
            break
        steps.steps.append(whole_step(row, collectors))
        size += steps.steps[-1].ByteSize()
    return steps


def list_lanes(db: Db, request: pb.ListLanesRequest, now: int) -> pb.Lanes:
    window_ms = min(max(request.window_ms, MINUTE_MS), DAY_MS)
    since = now - window_ms
    runs = db.execute(
        """SELECT id, status = 'running', moved_at FROM runs WHERE moved_at >= :since
               AND started_at <= :now AND NOT inherited
           UNION SELECT id, TRUE, moved_at FROM runs WHERE status = 'running'
           ORDER BY 2 DESC, 3 DESC LIMIT :limit""",
        {"since": since, "now": now + MINUTE_MS, "limit": MAX_LANES * 5},
    ).fetchall()
    lanes, room = pb.Lanes(now=now), MAX_LANES * MARKS_ACROSS // 2
    for run, is_running, _ in runs:
        # Of the steps that would be drawn on one spot, the longest stands for all.
        rows = db.execute(
            f"""SELECT {_OUTLINE}, max(iif(ended_at, ended_at, :now) - at) FROM steps
                WHERE run = :run AND kind IN ('prompt', 'reply', 'tool', 'error')
                    AND (max(at, ended_at) >= :since OR (:is_running AND NOT ended_at))
                GROUP BY at / :spot, kind, failed ORDER BY position DESC LIMIT :room""",
            {"run": run, "now": now, "since": since, "is_running": is_running, "room": room}
            | {"spot": window_ms // MARKS_ACROSS},
        ).fetchall()
        steps = [pb.Step(**{name: row[name] for name in row.keys()[:-1]}) for row in rows[::-1]]
        lanes.lanes.add(run=run, steps=steps)
        room -= len(steps)
    return lanes
