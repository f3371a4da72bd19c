"""What Canvas draws and replays: the recent steps of recent runs, each with what it cost."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from sqlite3 import Row

from agentx_core.clock import DAY_MS, MINUTE_MS
from agentx_core.store.database import Db
from agentx_core.words import StepKind
from agentx_proto.v1 import mesh_pb2 as pb

MAX_RUNS = 400
MAX_STEPS = 4000
# Half of what gRPC carries in one message.
MAX_BYTES = 2 * 2**20
SAID_CHARS = 400
LINE_CHARS = 200

_FROM_THE_MODEL = (StepKind.THOUGHT, StepKind.REPLY, StepKind.TOOL)


def read_scene(db: Db, request: pb.ReadSceneRequest, now: int) -> pb.Lanes:
    since = now - min(max(request.window_ms, MINUTE_MS), DAY_MS)
    runs = db.execute(
        """SELECT runs.id, session, subagent, runs.started_at, runs.moved_at, steps,
                  status = 'running' AS is_running
           FROM runs JOIN sessions ON sessions.id = session
           WHERE runs.seq IN (SELECT seq FROM runs WHERE moved_at >= :since AND started_at <= :soon
                              UNION SELECT seq FROM runs WHERE status = 'running')
               AND NOT inherited AND :project IN ('', project)
           ORDER BY is_running DESC, runs.moved_at DESC LIMIT :limit""",
        {"since": since, "soon": now + MINUTE_MS, "project": request.project, "limit": MAX_RUNS},
    ).fetchall()
    scene, steps_left, bytes_left = pb.Lanes(now=now), MAX_STEPS, MAX_BYTES
    # Each run gets an equal part of the room. Short runs go first, and pass on what they leave.
    for done, run in enumerate(sorted(runs, key=lambda run: run["steps"])):
        sharers = len(runs) - done
        steps = _latest_steps(db, run, since, steps_left // sharers, bytes_left // sharers)
        _share_out(_requests(db, run, steps), steps)
        lane = scene.lanes.add(run=run["id"], steps=steps)
        steps_left, bytes_left = steps_left - len(steps), bytes_left - lane.ByteSize()
    return scene


def _latest_steps(db: Db, run: Row, since: int, count: int, room_bytes: int) -> list[pb.Step]:
    """With one from before `since`, which tells how things stood when the window began."""
    rows = db.execute(
        f"""SELECT position, kind, at, ended_at, tool, category, failed,
                   substr(summary, 1, {LINE_CHARS}) AS summary,
                   substr(subject, 1, {LINE_CHARS}) AS subject,
                   iif(kind = 'tool', '', substr(text, 1, {SAID_CHARS + 1})) AS text
            FROM steps WHERE run = ? ORDER BY position DESC LIMIT ?""",
        (run["id"], count),
    )
    steps = []
    for row in rows:
        step = pb.Step(**row)
        if len(step.text) > SAID_CHARS:
            step.text, step.clipped = step.text[:SAID_CHARS], True
        if (room_bytes := room_bytes - step.ByteSize()) < 0:
            break
        steps.append(step)
        is_open = run["is_running"] and step.kind == StepKind.TOOL and not step.ended_at
        if max(step.at, step.ended_at) < since and not is_open:
            break
    rows.close()
    return steps[::-1]


def _requests(db: Db, run: Row, steps: Sequence[pb.Step]) -> list[Row]:
    if not steps:
        return []
    return db.execute(
        """SELECT at, coalesce(cost_nanousd, 0) AS cost, input + cache_read + cache_write AS context
           FROM usage WHERE session = :session AND subagent = :subagent AND at >= :first
               AND (:is_running OR at <= :moved_at) AND NOT withdrawn ORDER BY at, seq""",
        {**run, "first": steps[0].at},
    ).fetchall()


def _share_out(requests: Sequence[Row], steps: Sequence[pb.Step]) -> None:
    """Split each request's cost among the tool calls that it made, or else give it to its words.

    Only time ties them together. Some clients date a request by its first step, and others report
    it after its last.
    """
    made = sorted((step for step in steps if step.kind in _FROM_THE_MODEL), key=lambda s: s.at)
    times, taken = [step.at for step in made], 0
    for request, following in zip(requests, [*requests[1:], None], strict=False):
        start, end = bisect_left(times, request["at"]), bisect_right(times, request["at"])
        if start == end and taken < start:
            start = taken
        else:
            start = max(start, taken)
            end = bisect_left(times, following["at"]) if following else len(times)
            # Two requests within one millisecond get a step each.
            end = max(end, start + (times[start : start + 1] == [request["at"]]))
        own, taken = made[start:end], max(taken, end)
        for step in own:
            step.context_tokens = request["context"]
        # A request that left no step still counts, on the step before it.
        payers = [step for step in own if step.kind == StepKind.TOOL] or own[-1:]
        payers = payers or made[max(taken - 1, 0) :][:1]
        for number, step in enumerate(payers):
            step.cost_nanousd += (request["cost"] + number) // len(payers)
