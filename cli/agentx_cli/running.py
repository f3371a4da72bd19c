"""One node and one Hub run per home. This is how later commands find them and talk to them."""

import http.client
import json
import os
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal
from urllib.parse import urlsplit

import filelock

from agentx_core.errors import AgentXError
from agentx_core.home import Home
from agentx_keys.credentials import owner_key
from agentx_keys.secret_files import write_private

Part = Literal["node", "hub"]

_PATIENCE_SECONDS = 15


@contextmanager
def holding(home: Home, part: Part, wait_seconds: float = 0.2) -> Iterator[bool]:
    """Yields False if another process holds it. A crash lets go."""
    lock = filelock.FileLock(home.path / f"{part}.lock")
    try:
        lock.acquire(timeout=wait_seconds)
    except filelock.Timeout:
        yield False
        return
    try:
        # Whatever it says is about an earlier process.
        (home.path / f"{part}.json").unlink(missing_ok=True)
        yield True
    finally:
        lock.release()


def announce(home: Home, part: Part, **facts: Any) -> None:
    """On a full disk, the part still runs; it only cannot be found."""
    with suppress(OSError):
        write_private(
            home.path / f"{part}.json", json.dumps({"pid": os.getpid(), **facts}).encode()
        )


def find(home: Home, part: Part) -> dict[str, Any] | None:
    """What a running part has announced. The lock proves that it is not left over from a crash."""
    try:
        facts: dict[str, Any] = json.loads((home.path / f"{part}.json").read_bytes())
    except FileNotFoundError:
        return None
    with holding(home, part, wait_seconds=0) as is_free:
        return None if is_free else facts


def ask_hub(home: Home, method: str, path: str) -> tuple[str, Any]:
    """The Hub's address and its answer."""
    if (running := find(home, "hub")) is None:
        raise AgentXError("The Hub is not running. Start it with `agentx`.")
    url = urlsplit(running["url"])
    connection = http.client.HTTPConnection(url.netloc, timeout=_PATIENCE_SECONDS)
    if url.scheme == "https":
        # Its certificate is for a public name, and the lock has shown whose port this is.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(
            url.netloc, timeout=_PATIENCE_SECONDS, context=context
        )
    try:
        with closing(connection) as hub:
            hub.request(method, path, headers={"Authorization": f"Bearer {owner_key(home.keys)}"})
            response = hub.getresponse()
            answer = json.load(response)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise AgentXError(f"The Hub runs, but does not answer: {error}.") from error
    if response.status >= 400:
        raise AgentXError(f"The Hub refused: {answer['error']}")
    return running["url"], answer
