"""Finds the paid requests in a transcript.

A message is written again whenever it changes, and copied when an old session is resumed, always
under its own random id. Edits that drop messages are ignored here: those were paid for.
"""

from agentx_core.prices.table import Prices
from agentx_node.collectors.base import Cursor, Spending, UsageRow
from agentx_node.collectors.gemini_cli.files import origin_of
from agentx_node.collectors.gemini_cli.lines import Tokens, open_transcript, read_lines


def read_spend(path: str, after: Cursor | None, prices: Prices) -> tuple[Spending, Cursor]:
    usage: dict[str, UsageRow] = {}
    with open_transcript(path, after) as tail:
        session, subagent, cwd = origin_of(path)
        at = int(tail.state or 0)
        for _, line in read_lines(path, tail, b'"gemini"'):
            calls = len(line.calls)
            if not line.is_response or not (line.tokens or calls):
                continue
            at, tokens = tail.instant(line.timestamp, at), line.tokens or Tokens()
            cached = tokens.cached or 0
            fresh = max((tokens.input or 0) - cached, 0)
            output = (tokens.output or 0) + (tokens.thoughts or 0)
            request = (line.model_name or "unknown", at, fresh, output, cached, 0, 0, 0, 0, 0)
            origin = (f"gemini/{line.id}", session, subagent, "", calls)
            row = (*origin, *request, *prices.cost(*request))
            # Versions of a message differ only in their counts, and the fullest stands.
            usage[line.id] = max(row, usage.get(line.id, row), key=_counts)
        spending = Spending(list(usage.values()), session, cwd, bool(subagent))
        return spending, tail.cursor(b"%d" % at)


def _counts(row: UsageRow) -> tuple[int, int]:
    """Tool calls, then tokens."""
    return row[4], sum(row[7:10])
