"""The feed, and a post on its own."""

from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.records import POST_TABS, Records
from agentx_aggregator.hub.context import Visit, page_of
from agentx_aggregator.hub.posts import Post, RunRow, as_posts, as_rows

POSTS_PER_PAGE = 30
RUNS_PER_THREAD = 20


@dataclass(frozen=True, slots=True)
class Feed:
    status: str
    counts: dict[str, int]
    posts: list[Post]
    older: str | None
    """The `before` that gives the next page."""


@dataclass(frozen=True, slots=True)
class Thread:
    post: str
    runs: list[RunRow]
    older: str | None


@dataclass(frozen=True, slots=True)
class PostPage(Post):
    thread: Thread


async def feed(visit: Visit) -> Feed:
    return await visit.read(lambda records: feed_of(visit, records, agent=None))


async def needs_you(visit: Visit) -> Feed:
    return await visit.read(lambda records: feed_of(visit, records, agent=None, tab="waiting"))


def feed_of(visit: Visit, records: Records, agent: str | None, tab: str | None = None) -> Feed:
    tab = tab or visit.choice("status", POST_TABS, "all")
    found = records.posts(tab, agent, visit.before(), POSTS_PER_PAGE + 1)
    shown, older = page_of(found, POSTS_PER_PAGE, lambda s: (s.record.moved_at, s.record.id))
    counts = {name: records.count_posts(name, agent) for name in POST_TABS}
    return Feed(tab, counts, as_posts(visit, records, shown), older)


async def post(visit: Visit) -> PostPage:
    def build(records: Records) -> PostPage:
        found = find_post(visit, records, visit.part("id"))
        values = (getattr(found, name) for name in Post.__match_args__)
        return PostPage(*values, thread=_thread(visit, records))  # type: ignore[misc]

    return await visit.read(build)


async def thread(visit: Visit) -> Thread:
    return await visit.read(lambda records: _thread(visit, records))


def find_post(visit: Visit, records: Records, id: str) -> Post:
    for found in as_posts(visit, records, records.sessions([id]).values()):
        return found
    raise web.HTTPNotFound(text="This post is not on the Hub.")


def _thread(visit: Visit, records: Records) -> Thread:
    found = records.thread(visit.part("id"), visit.before(), RUNS_PER_THREAD + 1)
    shown, older = page_of(found, RUNS_PER_THREAD, lambda r: (r.record.started_at, r.record.id))
    return Thread(visit.part("id"), as_rows(visit, records, shown[::-1]), older)
