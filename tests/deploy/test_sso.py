"""The files in deploy/sso, with the real nginx and oauth2-proxy. Only addresses are changed."""

import secrets
import socket
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from tests.deploy.provider import Provider
from tests.deploy.tools import DEPLOY, NGINX, OAUTH2_PROXY, self_signed
from tests.support.machine import RunningHub
from tests.support.mesh import free_port

pytestmark = pytest.mark.deploy

# Chromium takes every such name for loopback, and the Hub must still be told to answer to it.
HOST = "hub.localhost"
OWNER, VIEWER, SECRET = "owner@example.com", "viewer@example.com", "a-proxy-secret-for-tests"
FORGED = {"X-Forwarded-Email": OWNER, "X-Auth-Request-Email": OWNER}
MAIN_CONF = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
http {
    access_log off; client_body_temp_path temp; proxy_temp_path temp;
    fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    include agentx.conf;
}
"""


class Site:
    def __init__(self, machine, provider, browser):
        self.machine, self.browser, self.contexts = machine, browser, []
        machine.env |= {
            "AGENTX_BASE_PATH": "/agentx",
            "AGENTX_ALLOWED_HOSTS": HOST,
            "AGENTX_PROXY_SECRET": SECRET,
            "AGENTX_OWNERS": OWNER,
        }
        self.hub = machine.serve("hub", "--ingest-host", "127.0.0.1", "--ingest-port", free_port())
        self.folder = machine.home / "proxy"
        (self.folder / "agentx").mkdir(parents=True)
        front, side = free_port(), free_port()
        self.url = f"https://{HOST}:{front}/agentx"
        self.front = RunningHub(None, self.url, f"127.0.0.1:{front}", link="", token=None)
        self._start_oauth2_proxy(side, provider)
        self._start_nginx(front, side)

    def sign_in(self, email, path="/"):
        self.contexts.append(self.browser.new_context(ignore_https_errors=True))
        page = self.contexts[-1].new_page()
        page.goto(self.url + path)
        page.fill("[name=email]", email)
        page.get_by_text("Continue").click()
        page.wait_for_url(f"{self.url}/**")
        return page

    def status(self, page, method, path, headers):
        """Of a request through nginx, with that page's cookies if there is one."""
        cookies = page.context.cookies() if page else []
        cookie = "; ".join(f"{each['name']}={each['value']}" for each in cookies)
        headers = {"Host": HOST, "Cookie": cookie} | headers
        return self.front.request(f"/agentx{path}", method, headers=headers).status

    def _start_oauth2_proxy(self, port, provider):
        changes = {
            "https://login.example.com": provider.url,
            "https://hub.example.com/agentx": self.url,
            "127.0.0.1:4180": f"127.0.0.1:{port}",
        }
        config = self._copy("oauth2-proxy.cfg", "oauth2-proxy.cfg", changes)
        env = {
            "OAUTH2_PROXY_CLIENT_SECRET": "a-client-secret-for-tests",
            "OAUTH2_PROXY_COOKIE_SECRET": secrets.token_hex(16),
        }
        self._start(port, OAUTH2_PROXY, "--config", config, env=env)

    def _start_nginx(self, port, side):
        changes = {
            "listen 443": f"listen 127.0.0.1:{port}",
            "hub.example.com": HOST,
            "127.0.0.1:4202": self.hub.authority,
            "127.0.0.1:4180": f"127.0.0.1:{side}",
        }
        self._copy("nginx.conf", "agentx.conf", changes)
        (self.folder / "nginx.conf").write_text(MAIN_CONF)
        own = self.folder / "agentx"
        (own / "secret.conf").write_text(f'proxy_set_header X-AgentX-Proxy-Secret "{SECRET}";')
        self_signed(own)
        self._start(port, NGINX, "-e", "stderr", "-p", self.folder, "-c", "nginx.conf")

    def _copy(self, name, to, changes):
        text = (DEPLOY / "sso" / name).read_text()
        for old, new in changes.items():
            assert old in text
            text = text.replace(old, new)
        (self.folder / to).write_text(text)
        return self.folder / to

    def _start(self, port, *command, **options):
        """Neither program says when it listens, so this knocks until it does or has exited."""
        process = self.machine.spawn(*command, **options)
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.05)


@pytest.fixture
def site(machine, chromium):
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        site = Site(machine, provider, chromium)
        yield site
        for context in site.contexts:
            context.close()
        provider.shutdown()


def test_an_owner_signs_in_and_follows_the_stream_under_the_sub_path(machine, site):
    page = site.sign_in(OWNER, "/cost?range=7&by=model")
    expect(page).to_have_url(f"{site.url}/cost?range=7&by=model")
    answers = []
    page.on("response", lambda answer: answers.append((answer.url, answer.status)))
    page.goto(f"{site.url}/")
    # The page would fall back on polling, so the stream itself is watched too.
    page.evaluate("""() => {
        const stream = new EventSource(document.getElementById("app").dataset.stream);
        const heard = new Set();
        stream.onmessage = ({ data }) => (document.body.dataset.heard = heard.add(data).size > 1);
    }""")
    expect(page.locator("body")).to_have_attribute("data-heard", "false")
    machine.answered("Asked behind nginx")
    expect(page.locator("body")).to_have_attribute("data-heard", "true")
    expect(page.locator(".post")).to_contain_text("Asked behind nginx")
    assert all(url.startswith(f"{site.url}/") and status == 200 for url, status in answers), answers
    post = "fetch('api/sign-in-links', {method: 'POST'}).then((answer) => answer.status)"
    assert page.evaluate(post) == 200

    page.context.clear_cookies()
    machine.answered("Asked after the sign-in ended")
    expect(page.locator("[name=email]")).to_be_visible()


def test_a_viewer_stays_one_whatever_headers_they_send(machine, site):
    machine.answered("For the owner's eyes")
    site.hub.until("/api/posts", lambda posts: "For the owner" in str(posts))
    page = site.sign_in(VIEWER)
    expect(page.locator(".post")).to_be_visible()
    assert "For the owner" not in page.content()
    for headers in ({}, FORGED, FORGED | {"X-AgentX-Proxy-Secret": SECRET}):
        assert site.status(page, "POST", "/api/sign-in-links", headers) == 403
    # Had this one reached the Hub, it would have made the viewer nobody.
    assert site.status(page, "GET", "/api/machines", {"X-AgentX-Proxy-Secret": "wrong"}) == 200


def test_without_a_sign_in_only_the_health_check_passes(site):
    assert site.status(None, "GET", "/healthz", {}) == 200
    headers = FORGED | {"X-AgentX-Proxy-Secret": SECRET}
    for path in ("/api/machines", "/api/stream", "/healthz/../api/machines", "/metrics"):
        assert site.status(None, "GET", path, headers) == 401
    assert site.hub.request("/agentx/api/machines", token=None, headers=FORGED).status == 401
    outsider = site.sign_in("someone@example.org")
    assert site.status(outsider, "GET", "/api/machines", {}) == 401
