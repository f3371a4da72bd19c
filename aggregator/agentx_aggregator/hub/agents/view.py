"""An agent's profile, over its posts or its runs."""

from dataclasses import dataclass

from aiohttp import web

from agentx_aggregator.fleet.records import Records
from agentx_aggregator.hub.activity.view import ActivityPage, activity_of
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.feed.view import Feed, feed_of
from agentx_core.clock import DAY_MS
from agentx_core.store.spend import Spend


@dataclass(frozen=True, slots=True)
class Profile:
    agent: str
    working: int
    open: int
    waiting: int
    done_this_week: int
    month: Spend


@dataclass(frozen=True, slots=True)
class AgentPosts:
    profile: Profile
    feed: Feed


@dataclass(frozen=True, slots=True)
class AgentRuns:
    profile: Profile
    activity: ActivityPage


async def posts(visit: Visit) -> AgentPosts:
    agent = visit.part("id")
    return await visit.read(
        lambda records: AgentPosts(_profile(records, agent), feed_of(visit, records, agent))
    )


async def runs(visit: Visit) -> AgentRuns:
    agent = visit.part("id")
    return await visit.read(
        lambda records: AgentRuns(_profile(records, agent), activity_of(visit, records, agent))
    )


def _profile(records: Records, agent: str) -> Profile:
    if not records.has_agent(agent):
        raise web.HTTPNotFound(text="No machine has reported this agent.")
    calendar = records.calendar
    return Profile(
        agent,
        working=records.count_posts("working", agent),
        open=records.count_posts("open", agent),
        waiting=records.count_posts("waiting", agent),
        done_this_week=records.count_posts("done", agent, since=calendar.now - 7 * DAY_MS),
        month=records.spend_by("agent", since=calendar.utc_month_start).get(agent, Spend()),
    )
