"""Keeps the word index in step with the steps."""

import re

from agentx_core.clock import HOUR_MS
from agentx_core.store.database import Db, fact, set_fact

# An entry's rowid is its step's hour and then its id, so the index can be read newest first.
ID_BITS = 40
SEARCHED = "iif(kind = 'tool', subject, text)"
IS_SEARCHED = "kind IN ('prompt', 'reply', 'tool', 'error')"

# Scripts that put no space between words: each character is indexed as one.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003134f]+"
)


def spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text)


def index_new_steps(db: Db) -> None:
    """Nothing is ever taken out: a step that changes gets a new id, and a hit is checked."""
    db.create_function("spaced", 1, spaced, deterministic=True)
    db.execute(
        f"""INSERT INTO words (rowid, text)
            SELECT (at / {HOUR_MS} << {ID_BITS}) + id, spaced({SEARCHED}) FROM steps
            WHERE id > ? AND {IS_SEARCHED} ORDER BY 1""",
        (fact(db, "indexed_steps"),),
    )
    (last,) = db.execute("SELECT coalesce(max(id), 0) FROM steps").fetchone()
    set_fact(db, "indexed_steps", max(last, fact(db, "indexed_steps")))
