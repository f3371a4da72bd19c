"""Other people at the Hub: tokens, the viewer password, a proxy, a sub-path and TLS."""

import re
from urllib.parse import urlencode

import pytest

from agentx_aggregator.hub.app import routes
from agentx_aggregator.hub.people import Role
from agentx_core.clock import DAY_MS, MINUTE_MS, system_clock
from tests.support.fakes import stranger
from tests.support.in_process import FakeClock, hub_at
from tests.support.machine import TOKEN


def sign_in(hub, secret, **headers):
    form = {"Content-Type": "application/x-www-form-urlencoded", **headers}
    return hub.request("/login", "POST", None, form, urlencode({"token": secret}))


def role_with(hub, token=None, **headers):
    """Told apart by what each may do."""
    status = hub.request("/api/sign-in-links", "POST", token, headers).status
    assert (hub.request("/api/posts", token=token, headers=headers).status == 200) == (
        status != 401
    )
    return {200: "owner", 403: "viewer", 401: None}[status]


def cookie_of(answer):
    return answer.headers["Set-Cookie"].partition(";")[0]


def test_a_token_has_its_scope_until_it_expires_or_is_revoked(machine):
    def create(*arguments):
        return machine.run("token", "create", *arguments).stdout.strip()

    clock = FakeClock(system_clock())
    with hub_at(machine, clock) as hub:
        viewer = create("wall", "--expires", "2d")
        script = create("script", "--scope", "dashboard:write", "--expires", "never")
        cookies = [cookie_of(sign_in(hub, token)) for token in (viewer, script)]

        def roles():
            found = [role_with(hub, token) for token in (viewer, script)]
            assert [role_with(hub, Cookie=cookie) for cookie in cookies] == found
            return found

        assert roles() == ["viewer", "owner"]
        clock.now += 3 * DAY_MS
        assert roles() == [None, "owner"]
        machine.run("token", "revoke", "script")
        assert roles() == [None, None]
    assert re.search(r"wall +dashboard:read", machine.run("token", "list").stdout)
    assert viewer not in (machine.state / "keys/tokens.json").read_text()
    assert "already named" in machine.run("token", "create", "wall", expect=1).stderr


def test_a_viewer_can_change_nothing(machine):
    hub, token = machine.serve(), machine.run("token", "create", "wall").stdout.strip()
    writes = [(role, path) for role, method, path, _ in routes() if method != "GET"]
    assert [path for role, path in writes if role < Role.OWNER] == [
        "/login",
        "/api/events",
        "/v1/{signal:logs|traces|metrics}",
        "/api/refresh",
    ]
    assert hub.request("/api/events", "POST", token, body="{}").status == 403
    for path in (path for role, path in writes if role is Role.OWNER):
        assert hub.request(path.replace("{name}", "x"), "POST", token).status == 403
    stored_hash = re.search(r"[0-9a-f]{64}", (machine.state / "keys/tokens.json").read_text())[0]
    assert role_with(hub, stored_hash) is None


def test_the_viewer_password_is_rate_limited_and_the_owner_is_not(machine):
    machine.env["AGENTX_VIEWER_PASSWORD"] = "open sesame"
    clock = FakeClock(system_clock())
    with hub_at(machine, clock) as hub:
        assert role_with(hub, "open sesame") is None
        assert [sign_in(hub, "guess").status for _ in range(6)] == [401] * 5 + [429]
        assert (sign_in(hub, "open sesame").status, sign_in(hub, TOKEN).status) == (429, 303)
        clock.now += MINUTE_MS
        cookie = cookie_of(sign_in(hub, "open sesame"))
        assert role_with(hub, Cookie=cookie) == "viewer"
        assert role_with(hub, Cookie=cookie.replace("=password.", "=owner.")) is None
    machine.env["AGENTX_VIEWER_PASSWORD"] = "changed"
    assert role_with(machine.serve(), Cookie=cookie) is None


@pytest.mark.parametrize(("secret", "status"), [("between us", 303), ("wrong", 429)])
def test_guesses_are_counted_by_forwarded_address_only_behind_the_proxy(machine, secret, status):
    def attempt(password, addresses):
        headers = {"X-Forwarded-For": addresses, "X-AgentX-Proxy-Secret": secret}
        return sign_in(hub, password, **headers).status

    machine.env |= {"AGENTX_VIEWER_PASSWORD": "open sesame", "AGENTX_PROXY_SECRET": "between us"}
    with hub_at(machine, FakeClock(system_clock())) as hub:
        assert [attempt("guess", f"10.0.0.{n}, 192.0.2.1") for n in range(6)] == [401] * 5 + [429]
        assert attempt("open sesame", "192.0.2.2") == status


@pytest.mark.parametrize("secret", ["", "between us"])
def test_a_proxys_header_counts_only_with_its_secret(machine, secret):
    machine.env |= {
        "AGENTX_PROXY_SECRET": secret,
        "AGENTX_OWNERS": "Lead@example.com, b@example.com",
    }
    hub = machine.serve()

    def role(email, proof):
        return role_with(hub, **{"X-Forwarded-Email": email, "X-AgentX-Proxy-Secret": proof})

    proven = [role(email, secret) for email in ("lead@example.com", "other@example.com", "")]
    assert proven == (["owner", "viewer", None] if secret else [None] * 3)
    assert role("lead@example.com", "guess") is None


def test_under_a_sub_path_every_address_stays_in_it_stripped_or_not(machine):
    session = machine.answered()
    hub = machine.serve("--base-path", "team/agentx/", "--allowed-host", "hub.example.com")
    assert "/team/agentx/login?code=" in hub.link
    for prefix in ("/team/agentx", ""):
        for path in ("/", "/cost?range=7", "/live", f"/posts/{session.id}"):
            page = hub.request(prefix + path, headers={"Host": "hub.example.com"}).text
            addresses = re.findall(r'(?:href|src|action|data-stream|data-load)="(/[^"]*)"', page)
            assert [a for a in addresses if not re.match("/team/agentx/(?!team)", a)] == []
        assert hub.request(f"{prefix}/admin/cost").headers["Location"] == "/team/agentx/cost"
    assert "Path=/team/agentx/" in sign_in(hub, TOKEN).headers["Set-Cookie"]


def test_the_hub_serves_tls_with_a_given_certificate(machine):
    identity = stranger()
    (machine.home / "cert.pem").write_bytes(identity.certificate_pem)
    (machine.home / "key.pem").write_bytes(identity.key_pem)
    assert "PEM" in machine.run("--port", 0, "--tls-cert", "cert.pem", expect=1).stderr
    hub = machine.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")
    assert "Secure" in sign_in(hub, TOKEN).headers["Set-Cookie"]
    assert machine.run("open", "--no-open").stdout.split()[-1].startswith("https://")
