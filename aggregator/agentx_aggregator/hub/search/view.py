"""Search: one question to every machine, and their answers newest first."""

from dataclasses import dataclass

from agentx_aggregator.fleet.fleet import Missing
from agentx_aggregator.fleet.records import Records, RunFilter
from agentx_aggregator.hub.context import Visit
from agentx_aggregator.hub.machines.lines import machines_in_scope
from agentx_aggregator.hub.posts import title_of
from agentx_core.calendar import parse_range
from agentx_core.matching import KINDS, MAX_QUERY_CHARS, Query
from agentx_proto.v1 import mesh_pb2 as pb

HITS_PER_PAGE = 30
RANGES = ("7", "30", "all")
# Longer than other pages wait, since there is nothing to show without the answers.
PATIENCE_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Found:
    post: str
    title: str
    agent: str
    project: str
    machine: str
    kind: str
    at: int
    run: str
    position: int
    snippet: str
    marked: list[tuple[str, bool]]


@dataclass(frozen=True, slots=True)
class SearchPage:
    query: str
    kind: str
    range: str
    hits: list[Found]
    older: int | None
    missing: list[Missing]
    withheld: list[str]
    """Machines whose prompts, replies and commands this reader cannot search."""
    agents: list[str]
    projects: list[str]


async def search(visit: Visit) -> SearchPage:
    text = (visit.text("q") or "")[:MAX_QUERY_CHARS]
    kind, days = visit.choice("kind", ("all", *KINDS), "all"), visit.choice("range", RANGES, "all")
    query, machines = Query(text), machines_in_scope(visit)
    request = pb.SearchRequest(
        cap=visit.level,
        query=text,
        kind="" if kind == "all" else kind,
        agent=visit.text("agent") or "",
        project=visit.text("project") or "",
        since=visit.calendar.start_of_last(parse_range(days)),
        before=visit.number("before") or 0,
        limit=HITS_PER_PAGE + 1,
    )
    # A query is not even sent to a machine that could show nothing for it.
    asked = [m.id for m in machines if query.terms and min(m.level, visit.level) > pb.METADATA]
    patience = max(visit.patience_seconds, PATIENCE_SECONDS)
    answers, missing = await visit.hub.latest.ask(asked, "Search", request, pb.Hits, patience)
    # A folder that is synced to two machines gives each hit twice.
    unique = {
        (hit.session, hit.run, hit.position): hit
        for answer in answers.values()
        for hit in (*answer.titles, *answer.steps)
        if 0 <= hit.at < 2**42
    }
    hits = sorted(unique.values(), key=lambda hit: -hit.at)
    shown = [hit for hit in hits if hit.at >= hits[:HITS_PER_PAGE][-1].at]

    def build(records: Records) -> SearchPage:
        sessions = records.sessions({hit.session for hit in shown})
        found = [
            Found(
                post=hit.session,
                title=title_of(held.record),
                agent=held.record.agent,
                project=held.record.project,
                machine=visit.fleet.name_of(held.machine),
                kind=hit.kind,
                at=hit.at,
                run=hit.run,
                position=hit.position,
                snippet=hit.snippet,
                marked=query.marked(hit.snippet),
            )
            for hit in shown
            if (held := sessions.get(hit.session))
        ]
        return SearchPage(
            text,
            kind,
            days,
            found,
            older=shown[-1].at if len(hits) > HITS_PER_PAGE else None,
            missing=missing,
            withheld=[m.name for m in machines if min(m.level, visit.level) < pb.FULL],
            agents=list(records.run_totals_by("agent", RunFilter())),
            projects=[name for name in records.run_totals_by("project", RunFilter()) if name],
        )

    return await visit.read(build)
