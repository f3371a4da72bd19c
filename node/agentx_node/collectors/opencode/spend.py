"""Finds the paid requests: each is an assistant's message, whose random id is the request's."""

from agentx_core.prices.table import Prices
from agentx_node.collectors.base import Cursor, Spending, UsageRow
from agentx_node.collectors.opencode.changes import Changes
from agentx_node.collectors.opencode.database import open_database


def read_spend(path: str, after: Cursor | None, prices: Prices) -> tuple[Spending, Cursor]:
    usage: list[UsageRow] = []
    cwd = ""
    with open_database(path) as database:
        changes = Changes(database, after)
        # A `Spending` names one folder for all of its sessions.
        for session, messages in changes.read(one_folder=True):
            cwd = session.cwd
            for message in messages:
                # A request has no tokens until its calls have ended, but they count at once.
                counts, calls = message.counts, len(message.calls)
                if message.role == "assistant" and (calls or any(counts)):
                    request = (message.model or "unknown", message.at, *counts, 0, 0, 0, 0)
                    origin = (f"opencode/{message.id}", session.root, session.subagent, "", calls)
                    usage.append((*origin, *request, *prices.cost(*request)))
        return Spending(usage, usage[0][1] if usage else "", cwd, False), changes.cursor()
