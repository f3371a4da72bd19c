"""`agentx cost` and `agentx index`, each taking turns with its peer."""

import json

from bench.programs import Program, row

COST = ("cost", "--json", "--range", "all")


def measure(history, options):
    agentx, ccusage, agentsview = (Program(n, history) for n in ("agentx", "ccusage", "agentsview"))
    ccusage.time("claude", "daily", "--offline", "--json")  # Warms the page cache.

    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(agentx.afresh().time(*COST))
        theirs.append(ccusage.time("claude", "daily", "--offline", "--json"))
        assert json.loads(ours[-1].printed)["total"]["output"] == history.output_tokens
    yield from compare("First cost report", ours, "ccusage", theirs)

    ours, theirs = [], []
    for turn in range(options.rounds):
        ours.append(agentx.afresh().time("index"))
        if turn < options.slow_rounds:
            theirs.append(agentsview.afresh().time("sync"))
    yield from compare("Index", ours, "agentsview", theirs)
    yield row("Index, on disk", "MiB", [agentx.disk_mib()], "agentsview", [agentsview.disk_mib()])

    ours, theirs = [], []
    for _ in range(options.rounds):
        ours.append(agentx.time(*COST))
        theirs.append(agentsview.time("usage", "daily", "--all", "--offline", "--json"))
    yield from compare("Repeat cost report", ours, "agentsview", theirs)


def compare(what, ours, peer, theirs):
    yield row(what, "s", [t.seconds for t in ours], peer, [t.seconds for t in theirs])
    peaks = [[timed.peak_mib for timed in side] for side in (ours, theirs)]
    yield row(f"{what}, largest process", "MiB", peaks[0], peer, peaks[1])
