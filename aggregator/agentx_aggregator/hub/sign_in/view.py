"""Signing in: with a one-use link from `agentx open`, a token, or the viewer password."""

from aiohttp import web

from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.people import OWNER, PASSWORD
from agentx_aggregator.hub.rendering import as_html, as_json, url

# The longest that browsers keep a cookie.
COOKIE_SECONDS = 400 * 24 * 3600


async def open_link(request: web.Request) -> web.Response:
    visit = Visit(request)
    code = visit.text("code")
    if code and visit.hub.people.links.redeem(code, visit.now):
        return _admit(visit, OWNER, "")
    if visit.is_owner:
        raise web.HTTPSeeOther(url(visit.hub))
    problem = "That link has been used or has expired." if code else ""
    return ask_to_sign_in(visit, problem, "", status=401 if code else 200)


async def take_secret(request: web.Request) -> web.Response:
    visit, form = Visit(request), await request.post()
    people, typed, then = visit.hub.people, str(form.get("token", "")), str(form.get("then", ""))
    if subject := people.subject_of(typed.strip(), visit.now):
        return _admit(visit, subject, then)
    if people.takes_password and people.try_password(typed, request, visit.now):
        return _admit(visit, PASSWORD, then)
    return ask_to_sign_in(visit, "That does not open this Hub.", then)


async def new_link(request: web.Request) -> web.Response:
    visit = Visit(request)
    code = visit.hub.people.links.new_code(visit.now)
    return as_json({"path": url(visit.hub, "login", code=code)})


def ask_to_sign_in(visit: Visit, problem: str, then: str, status: int = 401) -> web.Response:
    asked = {"problem": problem, "then": then, "takes_password": visit.hub.people.takes_password}
    return as_html(visit, "sign_in/page.html", status, **asked)


def _admit(visit: Visit, subject: str, then: str) -> web.Response:
    hub, request = visit.hub, visit.request
    is_on_hub = then.startswith("/") and then[1:2] not in ("/", "\\") and then.isprintable()
    response = web.Response(status=303, headers={"Location": then if is_on_hub else url(hub)})
    response.set_cookie(
        hub.people.cookie_name,
        hub.people.cookie_for(subject),
        path=url(hub),
        max_age=COOKIE_SECONDS,
        httponly=True,
        samesite="Lax",
        # Believing this header can only make the cookie stricter.
        secure=request.secure or request.headers.get("X-Forwarded-Proto") == "https",
    )
    return response
