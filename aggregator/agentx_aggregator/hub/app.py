"""The Hub's addresses, and how a view or a failure becomes a response."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from agentx_aggregator.hub import access, frame
from agentx_aggregator.hub.activity import view as activity
from agentx_aggregator.hub.agents import view as agents
from agentx_aggregator.hub.context import HUB, Hub, Visit
from agentx_aggregator.hub.cost import export
from agentx_aggregator.hub.cost import view as cost
from agentx_aggregator.hub.feed import view as feed
from agentx_aggregator.hub.live import view as live
from agentx_aggregator.hub.rendering import STATIC, STATIC_VERSION, as_html, as_json, url
from agentx_aggregator.hub.run import view as run
from agentx_aggregator.hub.sign_in import view as sign_in
from agentx_aggregator.hub.stream import stream
from agentx_core.errors import AgentXError

View = Callable[[Visit], Awaitable[object]]

PAGES: tuple[tuple[str, View, str], ...] = (
    ("/", feed.feed, "feed/feed.html"),
    ("/posts/{id}", feed.post, "feed/post.html"),
    ("/needs-you", feed.needs_you, "feed/needs_you.html"),
    ("/live", live.live, "live/page.html"),
    ("/runs/{id}", run.run, "run/page.html"),
    ("/activity", activity.activity, "activity/page.html"),
    ("/agents/{id}", agents.posts, "agents/posts.html"),
    ("/agents/{id}/activity", agents.runs, "agents/activity.html"),
    ("/cost", cost.cost, "cost/page.html"),
)
# Parts of a page that load when they are opened.
FRAGMENTS: tuple[tuple[str, View, str], ...] = (
    ("/posts/{id}/thread", feed.thread, "feed/thread.html"),
    (r"/runs/{id}/steps/{position:\d{1,9}}", run.step, "run/step.html"),
)
MOVED: dict[str, Callable[[web.Request], str]] = {
    "/hub": lambda _: url(),
    "/admin/cost": lambda _: url("cost"),
    "/tasks/{id}": lambda request: url("runs", request.match_info["id"]),
    "/agents/{id}/history": lambda request: url(
        "agents", request.match_info["id"], "activity", range=30
    ),
}


def hub_app(hub: Hub) -> web.Application:
    app = web.Application(middlewares=[_explain_failures, access.guard])
    app[HUB] = hub
    app.on_response_prepare.append(access.add_headers)
    add = app.router
    for path, view, template in PAGES:
        add.add_get(path, _page(view, template))
    for path, view, template in FRAGMENTS:
        add.add_get(path, _fragment(view, template))
    for path, view, _ in (*PAGES, *FRAGMENTS):
        add.add_get("/api/posts" if path == "/" else f"/api{path}", _json(view))
    for path, target in MOVED.items():
        add.add_get(path, _redirect(target))
    add.add_get("/api/machines", _json(frame.machines))
    add.add_get("/api/stream", stream)
    add.add_get("/cost.csv", export.csv_of_days)
    add.add_post("/api/sign-in-links", sign_in.new_link)
    add.add_get("/login", sign_in.sign_in, name="sign_in", allow_head=False)
    add.add_post("/login", sign_in.sign_in, name="sign_in")
    add.add_get("/healthz", _health, name="health")
    add.add_static(f"/static/{STATIC_VERSION}", STATIC, name="static")
    return app


def _page(view: View, template: str) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        visit = Visit(request)
        # Taken first, so that a change made while the page is built refreshes it.
        version = visit.fleet.changes.version
        around = await visit.read(lambda records: frame.frame_of(visit, records, version))
        page = await view(visit)
        return await asyncio.to_thread(as_html, visit, template, page=page, frame=around)

    return handle


def _fragment(view: View, template: str) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        visit = Visit(request)
        return await asyncio.to_thread(as_html, visit, template, page=await view(visit))

    return handle


def _json(view: View) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        return as_json(await view(Visit(request)))

    return handle


def _redirect(target: Callable[[web.Request], str]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        raise web.HTTPFound(target(request))

    return handle


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


@web.middleware
async def _explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPClientError as error:
        status, message = error.status, error.text or error.reason
        if request.match_info.http_exception is error and status == 404:
            message = "There is nothing at this address."
    except AgentXError as error:
        status, message = 503, str(error)
    if request.path.startswith("/api/"):
        response = as_json({"error": message}, status)
    elif status == 401:
        response = sign_in.ask_to_sign_in(Visit(request), "", then=str(request.rel_url))
    else:
        response = as_html(Visit(request), "failure.html", status, message=message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
