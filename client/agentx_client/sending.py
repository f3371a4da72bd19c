"""Sends envelopes, through a queue on disk that outlasts both the node and the agent."""

import hashlib
import http.client
import json
import logging
import os
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

QUEUE_FOLDER = "queued-events"
BATCH = 500
BATCH_BYTES = 1_000_000
TIMEOUT_SECONDS = 10


class Refused(Exception):
    """The node answered, and will never take this as it is."""


class Sender:
    def __init__(self, url: str = "", token: str = "", env: Mapping[str, str] = os.environ) -> None:
        """With no `url`, events go to the node of this user's AgentX home."""
        self._home = Path(env.get("AGENTX_HOME") or Path(env.get("HOME") or Path.home(), ".agentx"))
        self._url = (url or env.get("AGENTX_URL", "")).rstrip("/")
        self._token = token or env.get("AGENTX_EVENTS_TOKEN", "")
        # Each destination and token has a queue of its own, so none sends with another's rights.
        whose = hashlib.sha256(f"{self._url} {self._token}".encode()).hexdigest()[:16]
        self._queue = self._home / QUEUE_FOLDER / whose

    def send(self, envelopes: Sequence[Any]) -> bool:
        """False means that they are queued, and go with the next that is sent."""
        for folder in (self._home, self._queue.parent, self._queue):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        files = [self._enqueue(envelope) for envelope in envelopes]
        if reasons := self.flush(own=set(files)):
            raise Refused(" ".join(reasons[:5]))
        return not any(file.exists() for file in files)

    def flush(self, own: Container[Path] = ()) -> list[str]:
        """Send what is queued. Returns why any of `own` was refused, and logs it for the rest."""
        reasons = []
        waiting = sorted(self._queue.glob("*.json"))
        while waiting:
            batch, bodies = self._next_batch(waiting)
            results = self._post(bodies) if batch else []
            if results is None:
                break
            for file, result in zip(batch, results, strict=True):
                if result["status"] in (400, 403, 409, 413) and file.exists():
                    kept = file.replace(file.with_suffix(".refused"))
                    if file in own:
                        reasons.append(result["error"])
                    else:
                        log.warning(
                            "A queued event was refused, and is in %s. %s", kept, result["error"]
                        )
                file.unlink(missing_ok=True)
        return reasons

    def _enqueue(self, envelope: Any) -> Path:
        draft = self._queue / f"{time.time_ns():020}-{uuid.uuid4().hex}.draft"
        draft.write_text(json.dumps(envelope, allow_nan=False))
        return draft.replace(draft.with_suffix(".json"))

    def _next_batch(self, waiting: list[Path]) -> tuple[list[Path], list[bytes]]:
        batch: list[Path] = []
        bodies: list[bytes] = []
        size = 0
        while waiting and len(batch) < BATCH and size < BATCH_BYTES:
            try:
                body = waiting[0].read_bytes()
                # A large one goes alone, so that it alone can be refused for its size.
                if batch and size + len(body) > BATCH_BYTES:
                    break
                bodies.append(body)
                batch.append(waiting[0])
                size += len(body)
            except FileNotFoundError:
                pass  # Another process has sent it.
            del waiting[0]
        return batch, bodies

    def _post(self, bodies: list[bytes]) -> list[dict[str, Any]] | None:
        """Each event's result, or None while the node is away."""
        try:
            port = self._url or int((self._home / "intake.port").read_text())
            token = self._token or (
                "" if self._url else (self._home / "keys/intake.key").read_text()
            )
            request = urllib.request.Request(
                f"{self._url or f'http://127.0.0.1:{port}'}/api/events",
                b"[%s]" % b",".join(bodies),
                {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"},
            )
            direct = urllib.request.ProxyHandler(None if self._url.startswith("https") else {})
            with urllib.request.build_opener(direct).open(request, timeout=TIMEOUT_SECONDS) as sent:
                results: list[dict[str, Any]] = json.load(sent)["results"]
                return results
        except urllib.error.HTTPError as error:
            if error.code in (401, 403):
                raise Refused("The token was refused. The events stay queued.") from error
            refused = {"status": error.code, "error": error.read(2000).decode(errors="replace")}
            return [refused] * len(bodies) if error.code in (400, 413) else None
        except (OSError, ValueError, KeyError, http.client.HTTPException):
            return None
