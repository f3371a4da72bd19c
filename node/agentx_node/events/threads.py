"""Turns logged events into what the Hub shows: a post for each task or run, with its steps."""

import hashlib
from collections.abc import Iterator, Sequence

import msgspec

from agentx_core.clock import HOUR_MS
from agentx_core.store.database import Db, fact, put
from agentx_core.store.spend import FOREVER
from agentx_core.words import REPORTED, RunStatus, SessionState
from agentx_node.collectors.timeline import LINE_CHARS, RunFacts, TimelineBuilder
from agentx_node.events.envelope import RUN_EVENTS, Envelope
from agentx_node.index.summaries import restate
from agentx_node.index.timeline import TimelineStage
from agentx_node.redaction import one_line

# An agent that crashed never says so. After this long without any event from it, its run stopped.
SILENCE_MS = HOUR_MS
_OPENS = ("queued", "claimed", "started")
_ENDS = {"completed": RunStatus.DONE, "error": RunStatus.FAILED, "cancelled": RunStatus.STOPPED}


def thread_of(db: Db, event: Envelope) -> str:
    """The task or the run that an event belongs to, if any."""
    is_task, correlation = event.event_type.startswith("task."), correlation_of(event)
    if (
        event.entity
        and _is_threaded(event)
        and (event.entity.type == "task" or (is_task and not correlation))
    ):
        return f"task/{event.entity.id}"
    if not correlation:
        return ""
    if event.event_type.startswith("approval."):
        return _thread_of_approval(db, event)
    return f"task/{correlation}" if is_task else f"{event.actor.id}/{correlation}"


def correlation_of(event: Envelope) -> str:
    return event.correlation_id or "" if _is_threaded(event) else ""


def _is_threaded(event: Envelope) -> bool:
    return event.event_type in RUN_EVENTS or event.event_type.startswith(("task.", "approval."))


def _thread_of_approval(db: Db, event: Envelope) -> str:
    """An agent asks within its own work, and anyone may answer."""
    is_answer = event.verb == "resolved"
    found = db.execute(
        """SELECT thread FROM events
           WHERE correlation = :correlation AND correlation != '' AND thread != ''
               AND (actor = :actor OR :is_answer)
           ORDER BY actor = :actor DESC, at DESC LIMIT 1""",
        {"correlation": event.correlation_id, "actor": event.actor.id, "is_answer": is_answer},
    ).fetchone()
    if found:
        return str(found[0])
    return "" if is_answer else f"{event.actor.id}/{event.correlation_id}"


def _early_answers(db: Db, thread: str, events: Sequence[Envelope]) -> Iterator[Envelope]:
    """Those that were logged before anything else with their correlation id."""
    sql = """UPDATE events SET thread = ?
             WHERE correlation = ? AND correlation != '' AND thread = '' RETURNING envelope"""
    for correlation in {event.correlation_id for event in events}:
        for (data,) in db.execute(sql, (thread, correlation)).fetchall():
            yield msgspec.json.decode(data, type=Envelope)


def session_of(db: Db, thread: str) -> str:
    """Salted, since agents on two machines may well both call a run "run-1"."""
    digest = hashlib.blake2b(f"{fact(db, 'salt')}/{thread}".encode(), digest_size=12)
    return REPORTED + digest.hexdigest()


def introduce(db: Db, agent: str, name: str) -> None:
    """A session with no runs, so that a hub knows an agent before it has done anything."""
    columns = {"id": session_of(db, f"agent/{agent}"), "agent": agent}
    put(db, "sessions", columns | ({"agent_name": one_line(name, LINE_CHARS)} if name else {}))


def extend(db: Db, thread: str, events: Sequence[Envelope], now: int) -> None:
    """Add events that have just been logged. One that is out of order has the thread read again."""
    session = session_of(db, thread)
    events = sorted([*events, *_early_answers(db, thread, events)], key=order)
    sql = "SELECT last_at, last_id, state FROM threads WHERE session = ?"
    stored = db.execute(sql, (session,)).fetchone()
    state = stored["state"] if stored else b""
    if stored and order(events[0]) < stored[:2]:
        state, events = b"", _start_again(db, thread, session)
    builder = TimelineBuilder(state)
    for event in events:
        _take(builder, session, event)

    memory, run = builder.memory.parser, builder.latest_run(session, "")
    live = SessionState(memory["state"]) if run and _is_open(run) else SessionState.ENDED
    waits = "answer" if live is SessionState.NEEDS_YOU else ""
    presence = {"state": live.value, "waiting_for": waits, "state_since": int(memory["since"])}
    put(db, "sessions", {"id": session, "read_until": 0, **presence})
    timeline, state = builder.finish()
    TimelineStage().save(db, memory["agent"], {0: timeline})
    row = (session, memory["agent"], *order(events[-1]), now, state)
    db.execute("REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?)", row)


def hear_from(db: Db, agent: str, now: int) -> None:
    db.execute(
        """UPDATE threads SET heard_at = ? WHERE agent = ?
           AND session IN (SELECT id FROM sessions WHERE state != 'ended')""",
        (now, agent),
    )


def end_silent(db: Db, now: int) -> None:
    """Waiting for a person or for a turn is not silence."""
    silent = db.execute(
        """SELECT id FROM sessions JOIN threads ON session = id
           WHERE sessions.state != 'ended' AND sessions.state = 'working' AND heard_at < ?""",
        (now - SILENCE_MS,),
    ).fetchall()
    for (session,) in silent:
        put(db, "sessions", {"id": session, "state": SessionState.ENDED.value})
    restate(db, {session: FOREVER for (session,) in silent})


def order(event: Envelope) -> tuple[int, str]:
    """A start goes before, and an end after, whatever else happened in the same millisecond."""
    rank = _OPENS.index(event.verb) if event.verb in _OPENS else 9 if event.verb in _ENDS else 5
    return event.at, f"{rank}{event.occurred_at.microsecond % 1000:03}{event.event_id}"


def _start_again(db: Db, thread: str, session: str) -> list[Envelope]:
    db.execute("DELETE FROM steps WHERE run IN (SELECT id FROM runs WHERE session = ?)", (session,))
    db.execute("UPDATE runs SET steps = 0, moved_at = 0 WHERE session = ?", (session,))
    rows = db.execute("SELECT envelope FROM events WHERE thread = ? AND thread != ''", (thread,))
    return sorted((msgspec.json.decode(data, type=Envelope) for (data,) in rows), key=order)


def _is_open(run: RunFacts) -> bool:
    return run.status in (RunStatus.RUNNING, RunStatus.QUEUED)


def _take(builder: TimelineBuilder, id: str, event: Envelope) -> None:
    memory, session, run = builder.memory.parser, builder.session(id), builder.latest_run(id, "")
    verb, at, text = event.verb, event.at, event.message or event.title or ""
    session.cwd, session.moved_at = session.cwd or event.project_id or "", at
    subject = event.entity if event.entity and event.entity.type in ("task", "routine") else None
    if "is_named" not in memory and (title := (subject and subject.name) or event.title):
        memory["is_named"] = "yes"
        builder.set_title(session, title, is_custom=False)
    elif subject and run is None and not (verb in _OPENS and text):
        builder.set_title(session, subject.id, is_custom=False)
    if "agent" not in memory or verb in ("claimed", "started"):
        memory["agent"] = event.actor.id

    # A task that recurs may report only how it ended, each time.
    ends_task = event.event_type in ("task.completed", "task.error")
    if run is None or (not _is_open(run) and (verb in _OPENS or (ends_task and "ended" in memory))):
        memory.pop("ended", None)
        memory["runs"] = str(int(memory.get("runs", 0)) + 1)
        run = builder.start_run(id, "", memory["runs"], at, "events")
    if ends_task:
        memory["ended"] = "yes"
    if not _is_open(run):
        builder.note(run, at, text or event.event_type)
    elif verb == "completed" and text:
        builder.reply(run, at, text, is_final=True)
    elif verb == "error":
        builder.fail(run, at, text or "It failed, and gave no reason.")
    elif verb in _OPENS and text and not run.steps:
        builder.prompt(run, at, text)
    elif verb == "progress" and text:
        builder.reply(run, at, text, is_final=False)
    else:
        builder.note(run, at, f"{event.event_type}: {text}".removesuffix(": "))
    if _is_open(run):
        waiting_turn = RunStatus.QUEUED if verb == "queued" else RunStatus.RUNNING
        builder.end_run(run, _ENDS.get(verb, waiting_turn), at)

    states = {"queued": SessionState.QUEUED, "requested": SessionState.NEEDS_YOU}
    is_still_asking = verb == "progress" and memory.get("state") == SessionState.NEEDS_YOU
    state = states.get(verb, SessionState.WORKING)
    if state != memory.get("state") and not is_still_asking:
        memory.update(state=state.value, since=str(at))
