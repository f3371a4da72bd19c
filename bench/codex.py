"""The first cost report of a Codex history, taking turns with ccusage."""

import json

from bench import histories
from bench.commands import COST, compare
from bench.programs import Program


def measure(options):
    history = histories.make("codex-1gb", options.seed)
    agentx, ccusage = Program("agentx", history), Program("ccusage", history)
    ours, theirs = [], []
    for _ in range(options.rounds + 1):
        ours.append(agentx.afresh().time(*COST))
        theirs.append(ccusage.time("codex", "daily", "--offline", "--json"))
        assert json.loads(ours[-1].printed)["total"]["output"] == history.output_tokens
    # The first round warms the page cache.
    yield from compare("First cost report", ours[1:], "ccusage", theirs[1:])
