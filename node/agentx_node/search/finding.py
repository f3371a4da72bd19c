"""Answers a search, newest first."""

import re
from collections.abc import Iterable, Iterator
from sqlite3 import Row

from agentx_core.clock import HOUR_MS
from agentx_core.matching import Query
from agentx_core.store.database import Db
from agentx_core.store.spend import FOREVER
from agentx_node.search.words import ID_BITS, IS_SEARCHED, SEARCHED, spaced
from agentx_proto.share import Level
from agentx_proto.v1 import mesh_pb2 as pb

MAX_HITS = 100
_SHORTEST_PREFIX = 3

_KIND = """CASE WHEN kind != 'tool' THEN iif(kind = 'prompt', 'prompt', 'reply')
                WHEN category IN ('read', 'edit') THEN 'file' ELSE 'command' END"""
_SESSION_FITS = ":agent IN ('', sessions.agent) AND :project IN ('', sessions.project)"


def search(db: Db, request: pb.SearchRequest, level: Level) -> pb.Hits:
    query, hits = Query(request.query), pb.Hits()
    if not query.terms:
        return hits
    count = min(max(request.limit, 1), MAX_HITS)
    values = {name: getattr(request, name) for name in ("agent", "project", "kind", "since")}
    values |= {"before": request.before or FOREVER}
    if level >= pb.ACTIVITY and request.kind in ("", "title"):
        titles = db.execute(
            f"""SELECT id AS session, '' AS run, 0 AS position, 'title' AS kind,
                    moved_at AS at, title
                FROM sessions WHERE runs > 0 AND moved_at >= :since AND moved_at < :before
                    AND title != '' AND {_SESSION_FITS} ORDER BY moved_at DESC""",
            values,
        )
        hits.titles.extend(_newest(titles, query, count))
    if level >= pb.FULL and request.kind != "title":
        hits.steps.extend(_newest(_candidates(db, query, values), query, count))
    return hits


def _candidates(db: Db, query: Query, values: dict[str, object]) -> Iterable[Row]:
    """Steps that may match, by hour, newest first."""
    columns = f"session, run, position, {_KIND} AS kind, at, {SEARCHED}"
    joins = "CROSS JOIN runs ON runs.id = run CROSS JOIN sessions ON sessions.id = session"
    fits = f"""at >= :since AND at < :before AND :kind IN ('', {_KIND})
               AND NOT inherited AND {_SESSION_FITS}"""
    if not (words := " ".join(_phrases(query))):
        # Punctuation alone is in no index.
        sql = f"""SELECT {columns} FROM steps {joins} WHERE {IS_SEARCHED}
                  AND instr({SEARCHED}, :text) AND {fits} ORDER BY at DESC"""
        return db.execute(sql, values | {"text": query.terms[0]})
    columns = columns.replace("text", "steps.text")
    sql = f"""SELECT {columns} FROM words
              CROSS JOIN steps ON steps.id = words.rowid & {2**ID_BITS - 1} {joins}
              WHERE words MATCH :words
                  AND words.rowid >= :since / {HOUR_MS} << {ID_BITS}
                  AND words.rowid < min(:before / {HOUR_MS} + 1, 4000000) << {ID_BITS} AND {fits}
              ORDER BY words.rowid DESC"""
    return db.execute(sql, values | {"words": words})


def _phrases(query: Query) -> Iterator[str]:
    """Quoted, so that nothing in a query is the index's own syntax."""
    for term in query.typed:
        if re.search(r"[^\W_]", text := spaced(term)):
            is_start = len(term) >= _SHORTEST_PREFIX and text[-1].isalnum()
            yield '"{}"{}'.format(text.replace('"', " "), "*" * is_start)


def _newest(rows: Iterable[Row], query: Query, count: int) -> list[pb.Hit]:
    """A session that edits one file twenty times is one hit."""
    found: list[Row] = []
    seen: set[tuple[str, str]] = set()
    for row in rows:
        if len(found) >= count and row["at"] // HOUR_MS != found[-1]["at"] // HOUR_MS:
            break
        if (said := (row["session"], row[-1])) not in seen and query.matches(row[-1]):
            seen.add(said)
            found.append(row)
    newest = sorted(found, key=lambda row: -row["at"])[:count]
    return [
        pb.Hit(**dict(zip(row.keys()[:-1], row, strict=False)), snippet=query.snippet(row[-1]))
        for row in newest
    ]
