"""Builds envelopes for one agent."""

import datetime as dt
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentx_client.sending import Sender

# As much as a post shows, and within the size of an event in any script.
RESULT_CHARS = 20_000


class Agent:
    def __init__(self, id: str, name: str = "", sender: Sender | None = None) -> None:
        self._actor = {"type": "agent", "id": id, "name": name}
        self._sender = sender or Sender()

    def emit(self, event_type: str, **fields: Any) -> bool:
        """Send an event, with fields named as in the envelope. False means that it is queued."""
        now = dt.datetime.now(dt.UTC).isoformat()
        filled = {"eventId": str(uuid.uuid4()), "occurredAt": now, "actor": self._actor}
        return self._sender.send([{**filled, "eventType": event_type, **fields}])

    @contextmanager
    def run(self, title: str, **fields: Any) -> Iterator["Run"]:
        """Reports the start, and then the result or the exception."""
        run = Run(self, {"correlationId": str(uuid.uuid4()), **fields})
        run.emit("agent.started", title=title, status="running")
        try:
            yield run
        except BaseException as error:
            run.emit("agent.error", message=repr(error)[:2000], status="error")
            raise
        run.emit("agent.completed", message=run.result[:RESULT_CHARS], status="completed")


class Run:
    def __init__(self, agent: Agent, fields: dict[str, Any]) -> None:
        self._agent, self._fields = agent, fields
        self.result = ""

    def emit(self, event_type: str, **fields: Any) -> bool:
        return self._agent.emit(event_type, **self._fields | fields)

    def progress(self, message: str, **usage: Any) -> bool:
        """With `model`, `input` and `output`, the request is priced and counted."""
        metadata = {"usage": usage} if usage else {}
        return self.emit("agent.progress", message=message, status="running", metadata=metadata)
