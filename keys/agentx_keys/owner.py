"""The owner's credentials: a key in the home, an optional token, links and cookies."""

import hashlib
import hmac
import secrets
from pathlib import Path

from agentx_keys.secret_files import kept

LINK_LIFE_MS = 15 * 60 * 1000


def owner_key(keys: Path) -> str:
    """What commands on the hub's own machine present."""
    return kept(keys / "owner.key", lambda: secrets.token_urlsafe(32).encode()).decode().strip()


class Owner:
    def __init__(self, key: str, token: str) -> None:
        # An empty token admits nobody.
        self._secrets = [_digest(secret) for secret in (key, token) if secret]
        # Changing either secret signs every browser out.
        self._signing_key = _digest(f"{key}\n{token}")
        self._links: dict[bytes, int] = {}

    def knows(self, secret: str) -> bool:
        return any(hmac.compare_digest(_digest(secret), known) for known in self._secrets)

    def new_link_code(self, now: int) -> str:
        code = secrets.token_urlsafe(24)
        self._links = {known: ends for known, ends in self._links.items() if ends > now}
        self._links[_digest(code)] = now + LINK_LIFE_MS
        return code

    def redeem(self, code: str, now: int) -> bool:
        return self._links.pop(_digest(code), 0) > now

    def new_cookie(self) -> str:
        return self._signed(secrets.token_urlsafe(16))

    def issued(self, cookie: str) -> bool:
        expected = self._signed(cookie.partition(".")[0])
        return hmac.compare_digest(_digest(cookie), _digest(expected))

    def _signed(self, nonce: str) -> str:
        return f"{nonce}.{hmac.digest(self._signing_key, _digest(nonce), 'sha256').hex()}"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
