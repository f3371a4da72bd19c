"""A request that is in both telemetry and a transcript counts as the transcript has it."""

from agentx_core.clock import MINUTE_MS
from agentx_core.store.database import Db, next_seq
from agentx_core.words import REPORTED

# Starts the id of usage that came by OTLP. The provider's request or message id follows, or, where
# a gateway gave none, the session's id and a slash.
TELEMETRY = "otlp/"

_NEAR = f"BETWEEN new.at - {30 * MINUTE_MS} AND new.at + {30 * MINUTE_MS}"
_NAME = f"substr(new.id, {len(TELEMETRY) + 1})"
_ALIKE = f"other.at {_NEAR} AND " + " AND ".join(
    f"other.{name} = new.{name}"
    for name in ("session", "input", "output", "cache_read", "cache_write")
)
# Either source may come second. "0" is the character after "/", so such a range is a prefix.
_DOUBLES = f"""
    WITH new AS (SELECT * FROM usage WHERE seq > ?)
    SELECT other.id FROM new CROSS JOIN usage AS other ON other.id IN (
        '{TELEMETRY}' || new.request_id,
        '{TELEMETRY}' || substr(new.id, 1, instr(new.id || '/', '/') - 1))
    WHERE NOT other.withdrawn
    UNION SELECT other.id FROM new CROSS JOIN usage AS other
        ON other.id > '{TELEMETRY}' || new.session || '/'
            AND other.id < '{TELEMETRY}' || new.session || '0'
    WHERE new.id NOT GLOB '{TELEMETRY}*' AND NOT other.withdrawn AND {_ALIKE}
    UNION SELECT id FROM new WHERE id GLOB '{TELEMETRY}*' AND NOT withdrawn AND (
        EXISTS (SELECT 1 FROM usage WHERE session = new.session AND request_id = {_NAME})
        OR EXISTS (SELECT 1 FROM usage WHERE id = {_NAME})
        OR EXISTS (SELECT 1 FROM usage WHERE id > {_NAME} || '/' AND id < {_NAME} || '0')
        OR instr({_NAME}, session || '/') = 1 AND EXISTS (
            SELECT 1 FROM usage AS other WHERE {_ALIKE} AND id NOT GLOB '{TELEMETRY}*')
        -- A span does not name the transcript's session, so those of its time are searched.
        OR {_NAME} GLOB 'req_*' AND session GLOB '{REPORTED}*' AND EXISTS (
            SELECT 1 FROM usage WHERE at {_NEAR} AND request_id = {_NAME} AND session IN (
                SELECT session FROM spend WHERE at {_NEAR} AND machine = new.machine)))"""


def withdraw_doubles(db: Db, after_seq: int) -> None:
    if db.execute(f"SELECT 1 FROM usage WHERE id GLOB '{TELEMETRY}*' LIMIT 1").fetchone():
        doubles = [tuple(row) for row in db.execute(_DOUBLES, (after_seq,))]
        sql = f"UPDATE usage SET withdrawn = 1, seq = {next_seq('usage')} WHERE id = ?"
        db.executemany(sql, doubles)
