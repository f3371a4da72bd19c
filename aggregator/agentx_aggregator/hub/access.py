"""Who may ask the Hub for what. Every request passes here, and is denied by default."""

import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from agentx_aggregator.hub.context import HUB, Hub
from agentx_aggregator.hub.people import Role

# The least role for each route. One that is missing here is the owner's alone.
NEEDED = web.AppKey("needed", dict[object, Role])

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    hub = request.app[HUB]
    if not _is_own_host(hub, host := _host_of(f"//{request.host}")):
        raise web.HTTPForbidden(
            text=f"The Hub does not answer to the name {host!r}. If it should, start it with "
            "--allowed-host, or add the name to dashboard.allowedHosts in agentx.json."
        )
    if request.method not in ("GET", "HEAD") and not _is_own_origin(hub, request):
        raise web.HTTPForbidden(text="This request came from another site.")
    check_role(request)
    return await handler(request)


def check_role(request: web.Request) -> None:
    """Coming from loopback proves nothing: behind a proxy, everyone does."""
    hub, route = request.app[HUB], request.match_info.route
    # With no resource, all that there is to see is "not found".
    needed = request.app[NEEDED].get(route, Role.OWNER) if route.resource else Role.VIEWER
    role = hub.people.role_of(request, hub.fleet.clock())
    if role >= needed:
        return
    if role is Role.NOBODY:
        raise web.HTTPUnauthorized(
            text="Sign in with `agentx open`, or send `Authorization: Bearer` and your token."
        )
    raise web.HTTPForbidden(text=f"This needs the role of {needed.name.lower()}.")


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    resource = request.match_info.route.resource
    is_static = isinstance(resource, web.StaticResource) and response.status < 400
    response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_static else "no-store"


def _is_own_host(hub: Hub, host: str) -> bool:
    """A web page can point a name of its own at this machine, but not an IP address."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host in hub.own_hosts or host in hub.allowed_hosts
    return True


def _is_own_origin(hub: Hub, request: web.Request) -> bool:
    origin = request.headers.get("Origin")
    if origin is None or origin.partition("://")[2] == request.host:
        return True
    return _host_of(origin) in hub.allowed_hosts


def _host_of(address: str) -> str:
    try:
        return URL(address).host or ""
    except ValueError:
        return ""


def host_names(*entries: str) -> frozenset[str]:
    """People list a host as a name, with a port, or as a whole address."""
    hosts = (_host_of(entry if "//" in entry else f"//{entry}") for entry in entries)
    return frozenset(host for host in hosts if host)
