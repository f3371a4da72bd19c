"""People's secrets: how they are made, compared and turned into links and cookies."""

import hashlib
import hmac
import secrets
from pathlib import Path

from agentx_keys.secret_files import kept

LINK_LIFE_MS = 15 * 60 * 1000


def owner_key(keys: Path) -> str:
    """What commands on the hub's own machine present."""
    return _kept_key(keys / "owner.key")


def intake_key(keys: Path) -> str:
    """What this user's agents present. It lets them report, and nothing else."""
    return _kept_key(keys / "intake.key")


def _kept_key(path: Path) -> str:
    return kept(path, lambda: secrets.token_urlsafe(32).encode()).decode().strip()


def new_token() -> str:
    return f"agx_live_{secrets.token_hex(24)}"


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def matches(offered: str, secret: str) -> bool:
    """An empty secret admits nobody."""
    return bool(secret) and hmac.compare_digest(sha256(offered), sha256(secret))


class Links:
    """One-use codes, which a restart forgets."""

    def __init__(self) -> None:
        self._ends: dict[str, int] = {}

    def new_code(self, now: int) -> str:
        code = secrets.token_urlsafe(24)
        self._ends = {known: end for known, end in self._ends.items() if end > now}
        self._ends[sha256(code)] = now + LINK_LIFE_MS
        return code

    def redeem(self, code: str, now: int) -> bool:
        return self._ends.pop(sha256(code), 0) > now


class Cookies:
    """A cookie names what its browser signed in with, so it is worth no more than that still is."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def issue(self, subject: str, secret: str) -> str:
        """Changing `secret` ends the cookie."""
        message = sha256(f"{subject}\n{secret}").encode()
        return f"{subject}.{hmac.digest(self._key, message, 'sha256').hex()}"

    @staticmethod
    def subject_of(cookie: str) -> str:
        return cookie.partition(".")[0]

    def is_valid(self, cookie: str, secret: str) -> bool:
        return matches(cookie, self.issue(self.subject_of(cookie), secret))
