"""The store's schema, as an append-only list. A released entry never changes."""

_RECORDS = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO facts VALUES ('summed_usage', 0), ('history', 0), ('indexed_steps', 0),
    ('salt', hex(randomblob(8)));

-- Records. `seq` orders each table's changes. `machine` is empty for the store's own machine.

CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL DEFAULT '',
    agent TEXT NOT NULL DEFAULT '',
    project TEXT NOT NULL DEFAULT '',
    branch TEXT NOT NULL DEFAULT '',
    model TEXT NOT NULL DEFAULT '',
    state TEXT NOT NULL DEFAULT 'ended',
    waiting_for TEXT NOT NULL DEFAULT '',
    state_since INTEGER NOT NULL DEFAULT 0,
    started_at INTEGER NOT NULL DEFAULT 0,
    moved_at INTEGER NOT NULL DEFAULT 0,
    context_tokens INTEGER NOT NULL DEFAULT 0,
    runs INTEGER NOT NULL DEFAULT 0,
    failed_runs INTEGER NOT NULL DEFAULT 0,
    work_ms INTEGER NOT NULL DEFAULT 0,
    tool_calls INTEGER NOT NULL DEFAULT 0,
    requests INTEGER NOT NULL DEFAULT 0,
    unpriced_requests INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost_nanousd INTEGER NOT NULL DEFAULT 0,
    other_cost_nanousd INTEGER NOT NULL DEFAULT 0,
    other_cost_at INTEGER NOT NULL DEFAULT 0,
    context_window INTEGER NOT NULL DEFAULT 0,
    agent_name TEXT NOT NULL DEFAULT '',
    background INTEGER NOT NULL DEFAULT 0,
    read_until INTEGER NOT NULL DEFAULT 0,
    live_since INTEGER NOT NULL DEFAULT 0,
    inherited_until INTEGER NOT NULL DEFAULT 0,
    forked_from TEXT NOT NULL DEFAULT '',
    result_run TEXT NOT NULL DEFAULT '',
    cwd TEXT NOT NULL DEFAULT '',
    title TEXT NOT NULL DEFAULT '',
    resume_command TEXT NOT NULL DEFAULT '',
    job_detail TEXT NOT NULL DEFAULT '',
    job_tasks TEXT NOT NULL DEFAULT '[]',
    plan TEXT NOT NULL DEFAULT '[]',
    links TEXT NOT NULL DEFAULT '[]',
    request TEXT NOT NULL DEFAULT '',
    result TEXT NOT NULL DEFAULT ''
);
CREATE INDEX posts_by_time ON sessions (moved_at, id, machine, agent, state, failed_runs, runs)
    WHERE runs > 0;
CREATE INDEX forks ON sessions (forked_from) WHERE forked_from != '';
CREATE INDEX other_costs ON sessions (other_cost_at, machine, other_cost_nanousd)
    WHERE other_cost_nanousd > 0;
CREATE INDEX live_sessions ON sessions (moved_at) WHERE state != 'ended';

CREATE TABLE runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL DEFAULT '',
    session TEXT NOT NULL DEFAULT '',
    subagent TEXT NOT NULL DEFAULT '',
    subagent_type TEXT NOT NULL DEFAULT '',
    source TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT '',
    unfinished INTEGER NOT NULL DEFAULT 0,
    inherited INTEGER NOT NULL DEFAULT 0,
    model TEXT NOT NULL DEFAULT '',
    started_at INTEGER NOT NULL DEFAULT 0,
    moved_at INTEGER NOT NULL DEFAULT 0,
    steps INTEGER NOT NULL DEFAULT 0,
    tool_calls INTEGER NOT NULL DEFAULT 0,
    failed_calls INTEGER NOT NULL DEFAULT 0,
    requests INTEGER NOT NULL DEFAULT 0,
    unpriced_requests INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost_nanousd INTEGER NOT NULL DEFAULT 0,
    action_since INTEGER NOT NULL DEFAULT 0,
    action_tool TEXT NOT NULL DEFAULT '',
    action_summary TEXT NOT NULL DEFAULT '',
    action_subject TEXT NOT NULL DEFAULT '',
    description TEXT NOT NULL DEFAULT '',
    error TEXT NOT NULL DEFAULT '',
    prompt TEXT NOT NULL DEFAULT '',
    reply TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_session ON runs (session, started_at);
CREATE INDEX runs_by_move ON runs (moved_at);
CREATE INDEX running_runs ON runs (session) WHERE status = 'running';
CREATE INDEX turns_by_time ON runs (started_at, id, machine) WHERE subagent = '' AND NOT inherited;

CREATE TABLE usage (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL DEFAULT '',
    session TEXT NOT NULL,
    subagent TEXT NOT NULL,
    branch TEXT NOT NULL,
    tool_calls INTEGER NOT NULL,
    model TEXT NOT NULL,
    at INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL DEFAULT 0,
    web_searches INTEGER NOT NULL DEFAULT 0,
    fast INTEGER NOT NULL DEFAULT 0,
    us_only INTEGER NOT NULL DEFAULT 0,
    request_id TEXT NOT NULL DEFAULT '',
    withdrawn INTEGER NOT NULL DEFAULT 0,
    cost_nanousd INTEGER,
    saved_nanousd INTEGER NOT NULL
);
CREATE INDEX usage_by_session ON usage (session, at);

-- Usage summed per quarter of an hour, which every time zone's midnight falls between.

CREATE TABLE spend (
    at INTEGER NOT NULL,
    session TEXT NOT NULL,
    model TEXT NOT NULL,
    branch TEXT NOT NULL,
    machine TEXT NOT NULL,
    requests INTEGER NOT NULL,
    unpriced_requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    cost_nanousd INTEGER NOT NULL,
    saved_nanousd INTEGER NOT NULL,
    PRIMARY KEY (session, at, model, branch, machine)
) WITHOUT ROWID;
CREATE INDEX spend_by_time ON spend (at);

-- Quarters whose sums are out of date. Emptied before each commit.

CREATE TABLE stale_spend (session TEXT, at INTEGER, PRIMARY KEY (session, at)) WITHOUT ROWID;
CREATE TRIGGER usage_changed AFTER UPDATE ON usage BEGIN
    INSERT INTO stale_spend VALUES (old.session, old.at / 900000 * 900000) ON CONFLICT DO NOTHING;
END;

-- A node's own.

CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    tool TEXT NOT NULL,
    category TEXT NOT NULL,
    call_id TEXT NOT NULL,
    transcript INTEGER NOT NULL,
    call_offset INTEGER NOT NULL,
    result_offset INTEGER NOT NULL,
    summary TEXT NOT NULL,
    subject TEXT NOT NULL,
    text TEXT NOT NULL,
    output TEXT NOT NULL,
    UNIQUE (run, position)
);

CREATE VIRTUAL TABLE words USING fts5 (
    text, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2'
);

-- A client's own running total for a session, stated after its request at `at` and before `until`.
CREATE TABLE client_totals (
    session TEXT,
    at INTEGER,
    until INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    cost_nanousd INTEGER NOT NULL,
    PRIMARY KEY (session, at)
) WITHOUT ROWID;

CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    rank TEXT NOT NULL,
    actor TEXT NOT NULL,
    correlation TEXT NOT NULL,
    thread TEXT NOT NULL,
    envelope BLOB NOT NULL
);
CREATE INDEX events_by_time ON events (at, rank);
CREATE INDEX events_by_correlation ON events (correlation, thread) WHERE correlation != '';
CREATE INDEX events_by_thread ON events (thread) WHERE thread != '';

CREATE TABLE entities (
    type TEXT,
    id TEXT,
    name TEXT NOT NULL,
    changed_at INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT -1,
    state TEXT NOT NULL DEFAULT '',
    state_at INTEGER NOT NULL DEFAULT 0,
    is_healthy INTEGER NOT NULL DEFAULT 0,
    checked_at INTEGER NOT NULL DEFAULT 0,
    owners TEXT NOT NULL DEFAULT '{}',
    fields TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (type, id)
);

-- How far each reported task or run has been turned into steps.
CREATE TABLE threads (
    session TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    last_at INTEGER NOT NULL,
    last_id TEXT NOT NULL,
    heard_at INTEGER NOT NULL,
    state BLOB NOT NULL
);

CREATE TABLE cursors (
    id INTEGER PRIMARY KEY,
    stage TEXT NOT NULL,
    path BLOB NOT NULL,
    agent TEXT NOT NULL,
    size INTEGER NOT NULL,
    changed_ns INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    state BLOB NOT NULL,
    UNIQUE (stage, path)
);

-- Where the feed stood at each start of the node.
CREATE TABLE epochs (number INTEGER PRIMARY KEY, cursor BLOB NOT NULL);

CREATE TABLE quotas (
    agent TEXT,
    window_minutes INTEGER,
    used_percent REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (agent, window_minutes)
) WITHOUT ROWID;

CREATE TABLE commands (id TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- Text to and from other machines. A sent parcel is `waiting`, `delivered` or `refused`.
CREATE TABLE parcels (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    machine TEXT NOT NULL,
    at INTEGER NOT NULL,
    state TEXT NOT NULL,
    refusal TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL
);
CREATE INDEX outbox ON parcels (machine) WHERE state = 'waiting';

-- A hub's own.

CREATE TABLE machines (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    cursor BLOB NOT NULL DEFAULT x'',
    status BLOB NOT NULL DEFAULT x'',
    heard_at INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- The machines that have sent a record, if more than one has. `kind` is its table.
CREATE TABLE holders (
    kind TEXT, id TEXT, machine TEXT, PRIMARY KEY (kind, id, machine)
) WITHOUT ROWID;

-- The hub remembers sums over past days for as long as `history` stays the same.
CREATE TRIGGER session_moved AFTER UPDATE OF agent, project ON sessions
WHEN (old.agent, old.project) != (new.agent, new.project) BEGIN
    UPDATE facts SET value = value + 1 WHERE name = 'history';
END;
"""

MIGRATIONS = (_RECORDS,)
