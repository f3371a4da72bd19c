"""Which role a request's credential carries."""

from collections import deque
from enum import IntEnum

from aiohttp import web

from agentx_aggregator.team.tokens import Tokens
from agentx_core.clock import MINUTE_MS
from agentx_core.home import Home
from agentx_core.settings import DashboardSettings
from agentx_keys.credentials import Cookies, Links, intake_key, matches, owner_key, sha256

PROXY_HEADER = "X-AgentX-Proxy-Secret"
# Wrong passwords in a minute. Past either, the password is not even compared.
GUESSES_FROM_ONE, GUESSES_FROM_ALL = 5, 30

OWNER, PASSWORD = "owner", "password"


class Role(IntEnum):
    NOBODY = 0
    AGENT = 1
    VIEWER = 2
    OWNER = 3


_ROLES = {"dashboard:read": Role.VIEWER, "dashboard:write": Role.OWNER}


class People:
    """A credential proves a subject: the owner, the viewer password, or one token by its hash."""

    def __init__(self, home: Home, dashboard: DashboardSettings) -> None:
        self._dashboard, self.key = dashboard, owner_key(home.keys)
        self.tokens, self._intake_key = Tokens(home), intake_key(home.keys)
        self._cookies, self.links = Cookies(self.key), Links()
        self._guesses: deque[tuple[int, str]] = deque(maxlen=GUESSES_FROM_ALL)
        # Browsers share cookies between ports, so each home names its own.
        self.cookie_name = f"agentx-{sha256(str(home.path))[:12]}"

    @property
    def takes_password(self) -> bool:
        return bool(self._dashboard.viewerPassword)

    def role_of(self, request: web.Request, now: int) -> Role:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        cookie = request.cookies.get(self.cookie_name, "")
        subject = self._cookies.subject_of(cookie)
        if scheme.lower() == "bearer":
            if matches(secret.strip(), self._intake_key):
                return Role.AGENT
            subject = self.subject_of(secret.strip(), now)
        elif not self._cookies.is_valid(cookie, self._secret_of(subject)):
            subject = ""
        return max(self._role(subject, now), self._role_by_proxy(request))

    def subject_of(self, secret: str, now: int) -> str:
        if matches(secret, self.key) or matches(secret, self._dashboard.token):
            return OWNER
        return sha256(secret) if self._role(sha256(secret), now) else ""

    def try_password(self, password: str, request: web.Request, now: int) -> bool:
        client = self._address_of(request)
        recent = [who for at, who in self._guesses if at > now - MINUTE_MS]
        if len(recent) >= GUESSES_FROM_ALL or recent.count(client) >= GUESSES_FROM_ONE:
            raise web.HTTPTooManyRequests(text="Too many wrong passwords. Try again in a minute.")
        if not (is_right := matches(password, self._dashboard.viewerPassword)):
            self._guesses.append((now, client))
        return is_right

    def cookie_for(self, subject: str) -> str:
        return self._cookies.issue(subject, self._secret_of(subject))

    def _secret_of(self, subject: str) -> str:
        return {OWNER: self._dashboard.token, PASSWORD: self._dashboard.viewerPassword}.get(
            subject, ""
        )

    def _role(self, subject: str, now: int) -> Role:
        if subject in (OWNER, PASSWORD):
            return Role.OWNER if subject == OWNER else Role.VIEWER
        token = self.tokens.hashed(subject, now)
        return _ROLES.get(token.scope, Role.AGENT) if token else Role.NOBODY

    def _is_from_proxy(self, request: web.Request) -> bool:
        """Anyone can send a header, so it counts only beside the proxy's own secret."""
        return matches(request.headers.get(PROXY_HEADER, ""), self._dashboard.proxySecret)

    def _address_of(self, request: web.Request) -> str:
        """The proxy adds the last forwarded address. Those before it are the client's claims."""
        forwarded = ",".join(request.headers.getall("X-Forwarded-For", []))
        last = forwarded.rpartition(",")[2].strip()
        return last if last and self._is_from_proxy(request) else request.remote or ""

    def _role_by_proxy(self, request: web.Request) -> Role:
        dashboard = self._dashboard
        emails = request.headers.getall(dashboard.emailHeader, [])
        if not self._is_from_proxy(request) or len(emails) != 1 or not (email := emails[0].strip()):
            return Role.NOBODY
        # Only ASCII is folded: some other letters lower-case into ASCII ones.
        owners = {owner.strip().lower() for owner in dashboard.owners}
        return (
            Role.OWNER if (email.lower() if email.isascii() else email) in owners else Role.VIEWER
        )
