"""Signing in: with a one-use link from `agentx open`, or by typing the owner's token."""

from aiohttp import web

from agentx_aggregator.hub.access import is_owner
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.rendering import as_html, as_json, url

# The longest that browsers keep a cookie.
COOKIE_SECONDS = 400 * 24 * 3600


async def sign_in(request: web.Request) -> web.Response:
    visit = Visit(request)
    owner = visit.hub.owner
    if request.method == "POST":
        form = await request.post()
        then = str(form.get("then", ""))
        if owner.knows(str(form.get("token", "")).strip()):
            return _admit(visit, then)
        return ask_to_sign_in(visit, "That is not this Hub's token.", then)
    code = visit.text("code")
    if (code and owner.redeem(code, visit.now)) or is_owner(visit.hub, request):
        return _admit(visit, "")
    problem = "That link has been used or has expired." if code else ""
    return ask_to_sign_in(visit, problem, "", status=401 if code else 200)


async def new_link(request: web.Request) -> web.Response:
    visit = Visit(request)
    return as_json({"path": url("login", code=visit.hub.owner.new_link_code(visit.now))})


def ask_to_sign_in(visit: Visit, problem: str, then: str, status: int = 401) -> web.Response:
    return as_html(visit, "sign_in/page.html", status, problem=problem, then=then)


def _admit(visit: Visit, then: str) -> web.Response:
    is_on_hub = then.startswith("/") and then[1:2] not in ("/", "\\") and then.isprintable()
    response = web.Response(status=303, headers={"Location": then if is_on_hub else url()})
    response.set_cookie(
        visit.hub.cookie_name,
        visit.hub.owner.new_cookie(),
        max_age=COOKIE_SECONDS,
        httponly=True,
        samesite="Lax",
        secure=visit.request.secure,
    )
    return response
