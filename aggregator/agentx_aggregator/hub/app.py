"""The Hub's addresses, and how a view or a failure becomes a response."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from agentx_aggregator.hub import access, frame
from agentx_aggregator.hub.activity import view as activity
from agentx_aggregator.hub.agents import view as agents
from agentx_aggregator.hub.canvas import view as canvas
from agentx_aggregator.hub.context import HUB, PAGE_PATIENCE_SECONDS, Hub, Visit
from agentx_aggregator.hub.cost import export
from agentx_aggregator.hub.cost import view as cost
from agentx_aggregator.hub.export.view import export as export_session
from agentx_aggregator.hub.feed import view as feed
from agentx_aggregator.hub.live import view as live
from agentx_aggregator.hub.live.ai_tools import ai_tools
from agentx_aggregator.hub.machines import view as machines
from agentx_aggregator.hub.machines.metrics import metrics
from agentx_aggregator.hub.people import Role
from agentx_aggregator.hub.rendering import STATIC, STATIC_VERSION, as_html, as_json, here
from agentx_aggregator.hub.run import view as run
from agentx_aggregator.hub.search import view as search
from agentx_aggregator.hub.setup import view as setup
from agentx_aggregator.hub.sign_in import view as sign_in
from agentx_aggregator.hub.stream import stream
from agentx_aggregator.hub.system import view as system
from agentx_aggregator.hub.system.forwarding import forward
from agentx_core.errors import AgentXError

View = Callable[[Visit], Awaitable[object]]

PAGES: tuple[tuple[str, View, str], ...] = (
    ("/", feed.feed, "feed/feed.html"),
    ("/posts/{id}", feed.post, "feed/post.html"),
    ("/needs-you", feed.needs_you, "feed/needs_you.html"),
    ("/live", live.live, "live/page.html"),
    ("/machines", machines.machines, "machines/page.html"),
    ("/runs/{id}", run.run, "run/page.html"),
    ("/activity", activity.activity, "activity/page.html"),
    ("/agents/{id}", agents.posts, "agents/posts.html"),
    ("/agents/{id}/activity", agents.runs, "agents/activity.html"),
    ("/canvas", canvas.canvas, "canvas/page.html"),
    ("/search", search.search, "search/page.html"),
    ("/cost", cost.cost, "cost/page.html"),
)
OWNER_PAGES: tuple[tuple[str, View, str], ...] = (
    ("/setup", setup.setup, "setup/page.html"),
    ("/system", system.system, "system/page.html"),
)
# Parts of a page that load when they are opened, or when their machine is slow.
FRAGMENTS: tuple[tuple[str, View, str], ...] = (
    ("/posts/{id}/thread", feed.thread, "feed/thread.html"),
    ("/live/ai-tools", ai_tools, "live/ai_tools.html"),
    ("/runs/{id}/steps", run.run, "run/steps.html"),
    (r"/runs/{id}/steps/{position:\d{1,9}}", run.step, "run/step.html"),
)
MOVED = {
    "/hub": "/",
    "/admin/cost": "/cost",
    "/tasks/{id}": "/runs/{id}",
    "/agents/{id}/history": "/agents/{id}/activity?range=30",
}


def routes() -> Iterator[tuple[Role, str, str, Handler]]:
    """Every address, with the least role that may use it."""
    yield Role.NOBODY, "GET", "/healthz", _health
    yield Role.NOBODY, "GET", "/login", sign_in.open_link
    yield Role.NOBODY, "POST", "/login", sign_in.take_secret
    for path, view, template in PAGES:
        yield Role.VIEWER, "GET", path, _page(view, template)
    for path, view, template in FRAGMENTS:
        yield Role.VIEWER, "GET", path, _fragment(view, template)
    for path, view, _ in (*PAGES, *FRAGMENTS):
        yield Role.VIEWER, "GET", "/api/posts" if path == "/" else f"/api{path}", _json(view)
    for path, view, template in OWNER_PAGES:
        yield Role.OWNER, "GET", path, _page(view, template)
        yield Role.OWNER, "GET", f"/api{path}", _json(view)
    yield Role.VIEWER, "GET", "/posts/{id}/export.{form:md|html|json}", export_session
    yield Role.AGENT, "POST", "/api/events", forward
    yield Role.AGENT, "GET", "/api/events/schema", forward
    yield Role.AGENT, "POST", "/v1/{signal:logs|traces|metrics}", forward
    yield Role.AGENT, "GET", "/api/entities/{type}/{id}", forward
    yield Role.VIEWER, "GET", "/api/canvas/scene", _json(canvas.scene)
    for path, target in MOVED.items():
        yield Role.VIEWER, "GET", path, _redirect(target)
    yield Role.VIEWER, "GET", "/api/stream", stream
    yield Role.VIEWER, "GET", "/cost.csv", export.csv_of_days
    yield Role.VIEWER, "GET", "/metrics", metrics
    yield Role.VIEWER, "POST", "/api/refresh", _json(machines.refresh)
    yield Role.OWNER, "POST", "/api/machines/{name}/rescan", _json(machines.rescan)
    yield Role.OWNER, "POST", "/api/sign-in-links", sign_in.new_link


def hub_app(hub: Hub) -> web.Application:
    app = web.Application(middlewares=[_explain_failures, access.guard])
    app[HUB] = hub
    app[access.NEEDED] = needed = {}
    app.on_response_prepare.append(access.add_headers)
    # With and without the base path, since some proxies strip it and some do not.
    for base in dict.fromkeys([hub.base_path, ""]):
        for role, method, path, handler in routes():
            needed[app.router.add_route(method, base + path, handler)] = role
        files = app.router.add_static(f"{base}/static/{STATIC_VERSION}", STATIC)
        needed.update(dict.fromkeys(files, Role.NOBODY))
    if hub.base_path:
        needed[app.router.add_route("GET", hub.base_path, _redirect("/"))] = Role.NOBODY
    return app


def _page(view: View, template: str) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        visit = Visit(request, PAGE_PATIENCE_SECONDS)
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


def _redirect(target: str) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        parts = {name: quote(part, safe="") for name, part in request.match_info.items()}
        raise web.HTTPFound(request.app[HUB].base_path + target.format(**parts))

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
    visit = Visit(request)
    if request.path.removeprefix(request.app[HUB].base_path).startswith(("/api/", "/v1/")):
        response = as_json({"error": message}, status)
    elif status == 401:
        response = sign_in.ask_to_sign_in(visit, "", then=here(visit, {}))
    else:
        response = as_html(visit, "failure.html", status, message=message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
