"""The spend stage: every paid request, once, with its price."""

import os
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Final

from agentx_core.prices.table import Prices
from agentx_core.store.database import Db, fact, last_seq, next_seq, put, set_fact
from agentx_core.store.spend import sum_up
from agentx_node.collectors.base import (
    PRICED_COLUMNS,
    USAGE_COLUMNS,
    Collector,
    Cursor,
    Spending,
    Transcript,
)
from agentx_node.collectors.folders import project_of
from agentx_node.index.other_costs import restate_other_costs, save_totals
from agentx_node.index.summaries import restate

_SESSION: Final = 1
_AT = USAGE_COLUMNS.index("at")
_GROWING = ("tool_calls", *USAGE_COLUMNS[_AT + 1 : -1])
_ORIGIN = ("at", "session", "subagent", "branch")
_IS_ORIGINAL = "(excluded.at, excluded.subagent) < (at, subagent)"
_REPRICED_AT_ONCE = 20_000

_INTO = f"""
    INTO usage ({", ".join(USAGE_COLUMNS)}, request_id) VALUES (?{", ?" * len(USAGE_COLUMNS)})"""
_ADD = f"INSERT OR IGNORE {_INTO}"
# A request seen again keeps its largest counts, and stays where and when it first happened.
_MERGE = f"""
    INSERT {_INTO} ON CONFLICT (id) DO UPDATE SET
        seq = {next_seq("usage")},
        saved_nanousd =
            iif(excluded.cost_nanousd > cost_nanousd, excluded.saved_nanousd, saved_nanousd),
        {", ".join(f"{name} = max({name}, excluded.{name})" for name in _GROWING)},
        {", ".join(f"{name} = iif({_IS_ORIGINAL}, excluded.{name}, {name})" for name in _ORIGIN)}
    WHERE {_IS_ORIGINAL} OR {" OR ".join(f"excluded.{name} > {name}" for name in _GROWING)}"""


class SpendStage:
    name = "spend"
    parallel_bytes = 100_000_000

    def __init__(self, prices: Prices) -> None:
        self.prices = prices

    def in_order(self, transcripts: Sequence[Transcript]) -> list[Transcript]:
        """The folders in use come first. In each, an original comes before its forks."""
        folders: dict[str, list[Transcript]] = {}
        for file in sorted(transcripts, key=lambda file: (file.changed_ns, file.path)):
            folders.setdefault(file.path.rpartition(os.sep)[0], []).append(file)
        in_use = sorted(folders.values(), key=lambda files: -files[-1].changed_ns)
        return [file for files in in_use for file in files]

    def read(
        self, collector: Collector, path: str, after: Cursor | None
    ) -> tuple[Spending, Cursor]:
        return collector.read_spend(path, after, self.prices)

    def save(self, db: Db, agent: str, batches: Mapping[int, Spending]) -> None:
        reprice(db, self.prices)
        for batch in batches.values():
            named = zip_longest(batch.usage, batch.request_ids, fillvalue="")
            rows = [(*row, request_id) for row, request_id in named]
            is_all_new = db.executemany(_ADD, rows).rowcount == len(rows)
            if not is_all_new:
                db.executemany(_MERGE, rows)
            payers = {row[_SESSION] for row in batch.usage}
            _save_sessions(db, agent, batch, payers)
            if not is_all_new or payers != {batch.session}:
                _note_fork(db, batch)
            if batch.totals:
                save_totals(db, batch.session, batch.totals)
        changed = sum_up(db)
        restate(db, changed)
        restate_other_costs(db, {*changed, *(b.session for b in batches.values() if b.totals)})


def reprice(db: Db, prices: Prices) -> None:
    """Make every stored cost agree with `prices`."""
    if fact(db, "prices") == prices.stamp:
        return
    for first in range(0, last_seq(db, "usage"), _REPRICED_AT_ONCE):
        rows = db.execute(
            f"""SELECT seq, cost_nanousd, saved_nanousd, {", ".join(PRICED_COLUMNS)}
                FROM usage WHERE seq > ? AND seq <= ?""",
            (first, first + _REPRICED_AT_ONCE),
        ).fetchall()
        db.executemany(
            f"""UPDATE usage SET cost_nanousd = ?, saved_nanousd = ?, seq = {next_seq("usage")}
                WHERE seq = ?""",
            [(*cost, row[0]) for row in rows if (cost := prices.cost(*row[3:])) != row[1:3]],
        )
    set_fact(db, "prices", prices.stamp)
    restate(db, sum_up(db))


def _save_sessions(db: Db, agent: str, batch: Spending, payers: set[str]) -> None:
    """Spend is split by agent and project, so every session that paid needs those two."""
    place = {"agent": agent, "project": project_of(batch.cwd)}
    for session in sorted(payers):
        # The session's own transcript knows best, until the timeline stage has said.
        knows = session == batch.session and not batch.is_subagent
        put(db, "sessions", {"id": session, **place}, "cwd = ''" if knows else "agent = ''")


def _note_fork(db: Db, batch: Spending) -> None:
    """A fork's transcript opens with requests that another session paid for."""
    inherited = None
    for row in () if batch.is_subagent else batch.usage:
        (payer,) = db.execute("SELECT session FROM usage WHERE id = ?", row[:1]).fetchone()
        if payer == batch.session:
            break
        inherited = {"id": batch.session, "forked_from": payer, "inherited_until": row[_AT]}
    if inherited:
        put(db, "sessions", inherited, "excluded.inherited_until >= inherited_until")
        restate(db, {batch.session: 0})
