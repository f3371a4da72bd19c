"""Turns a view into HTML or JSON."""

import json
import zlib
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
import orjson
from aiohttp import web
from markupsafe import Markup

from agentx_aggregator.hub import wording
from agentx_aggregator.hub.context import Hub, Visit
from agentx_aggregator.hub.markdown import markdown
from agentx_core import figures
from agentx_core.store.records import as_dict
from agentx_core.words import agent_name

HERE = Path(__file__).parent
STATIC = HERE / "static"

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader([HERE / "templates", HERE]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    agent_name=jinja2.pass_context(lambda context, id: agent_name(id, context["agent_names"])),
    pretty=lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    compact=wording.compact,
    cost=lambda costed: figures.dollars(figures.cost_usd(costed) if costed.requests else None),
    counted=figures.counted,
    dollars=figures.dollars,
    duration=wording.duration,
    first_line=wording.first_line,
    hue=wording.hue,
    initials=wording.initials,
    markdown=markdown,
    thousands="{:,}".format,
)

# In every static address, so that browsers may keep the files until they change.
STATIC_VERSION = "{:x}".format(
    zlib.crc32(b"".join(path.read_bytes() for path in sorted(STATIC.rglob("*.*"))))
)


def url(hub: Hub, /, *parts: object, **query: object) -> str:
    """An address on the Hub. Whatever the parts hold, each stays one part."""
    path = f"{hub.base_path}/" + "/".join(quote(str(part), safe="") for part in parts)
    asked = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{asked}" if asked else path


def here(visit: Visit, changes: dict[str, object]) -> str:
    """This page with some of its filters changed, from its first item unless they say otherwise."""
    # A proxy may or may not have stripped the base path.
    path, base = visit.request.rel_url.raw_path, visit.hub.base_path
    path = path if f"{path}/".startswith(f"{base}/") else base + path
    query = {**visit.request.query, "before": None, **changes}
    return path + url(visit.hub, **query).removeprefix(f"{base}/")


def as_html(visit: Visit, template: str, status: int = 200, **values: Any) -> web.Response:
    text = _TEMPLATES.get_template(template).render(
        now=visit.now,
        agent_names=visit.fleet.agent_names,
        stylesheet=lambda name: Markup((STATIC / f"css/{name}.css").read_text("utf-8")),
        url=partial(url, visit.hub),
        # Moving between lists keeps the machine filter.
        list_url=partial(url, visit.hub, machine=visit.text("machine")),
        query=visit.request.query,
        static=lambda path: url(visit.hub, "static", STATIC_VERSION, *path.split("/")),
        here=partial(here, visit),
        ago=partial(wording.ago, visit.calendar),
        exact_time=partial(wording.exact_time, visit.calendar),
        time_of=visit.calendar.time_of,
        **values,
    )
    return web.Response(text=text, status=status, content_type="text/html")


def as_json(view: object, status: int = 200) -> web.Response:
    body = orjson.dumps(view, default=as_dict)
    return web.Response(body=body, status=status, content_type="application/json")
