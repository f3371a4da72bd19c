import re
from urllib.parse import urlencode

import pytest

from agentx_aggregator.hub.app import routes
from agentx_core.clock import HOUR_MS, system_clock
from tests.support.in_process import FakeClock, hub_at
from tests.support.machine import TOKEN

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def cookie_from(answer):
    return {"Cookie": answer.headers["Set-Cookie"].partition(";")[0]}


def test_every_address_needs_a_credential_even_from_loopback(machine):
    machine.answered(prompt="Private words")
    hub = machine.serve()
    guarded = [(method, path) for role, method, path, _ in routes() if role]
    assert {path for role, _, path, _ in routes() if not role} == {"/healthz", "/login"}
    for method, path in [*guarded, ("GET", "/nowhere")]:
        for token in (None, "", "wrong"):
            answer = hub.request(re.sub(r"\{.*?\}+", "1", path), method, token=token)
            assert (path, answer.status) == (path, 401)
            assert "Private words" not in answer.text
    assert hub.request("/healthz", token=None).text == "ok\n"


def test_a_link_works_once_and_its_cookie_outlasts_a_restart(machine):
    hub = machine.serve()
    link = hub.link.removeprefix(hub.url)
    first = hub.request(link, token=None)
    assert "HttpOnly" in first.headers["Set-Cookie"]
    assert "used or has expired" in hub.request(link, token=None).text
    hub.stop()
    hub = machine.serve()
    cookie = cookie_from(first)
    assert hub.request("/", token=None, headers=cookie).status == 200
    assert hub.request("/", token=None, headers={"Cookie": cookie["Cookie"] + "0"}).status == 401


def test_a_link_expires(machine):
    clock = FakeClock(system_clock())
    with hub_at(machine, clock) as hub:
        link = hub.request("/api/sign-in-links", "POST").json()["path"]
        clock.now += HOUR_MS
        assert hub.request(link, token=None).status == 401


@pytest.mark.parametrize(
    ("then", "lands"),
    [("/cost?range=7", "/cost?range=7"), ("//example.com", "/"), ("/\\example.com", "/")],
)
def test_the_token_signs_in_and_leads_nowhere_but_the_hub(machine, then, lands):
    hub = machine.serve()

    def send(token):
        return hub.request("/login", "POST", None, FORM, urlencode({"token": token, "then": then}))

    assert (send("wrong").status, send("").status) == (401, 401)
    assert send(TOKEN).headers["Location"] == lands


def test_the_token_can_come_from_settings(machine):
    machine.env["SECRET"] = machine.env.pop("AGENTX_TOKEN")
    machine.write("agentx.json", {"dashboard": {"token": "${SECRET}"}})
    assert machine.serve().request("/api/posts").status == 200


def test_other_names_and_origins_are_refused(machine):
    machine.write("agentx.json", {"dashboard": {"allowedHosts": ["https://hub.example.com/"]}})
    hub = machine.serve()
    hosts = ("rebound.example.com", "hub.example.com", "localhost:1", "[::1]:80")
    assert [hub.request("/", headers={"Host": host}).status for host in hosts] == [403, *[200] * 3]
    origins = ("https://example.com", "null", "http://127.0.0.1:1", hub.url)
    sent = [hub.request("/api/sign-in-links", "POST", headers={"Origin": o}) for o in origins]
    assert [answer.status for answer in sent] == [403, 403, 403, 200]
    assert "default-src 'none'" in hub.request("/").headers["Content-Security-Policy"]
