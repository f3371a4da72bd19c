import argparse
import os
import platform

from bench import commands, histories, serving

PARTS = {"commands": commands.measure, "serving": serving.measure}

parser = argparse.ArgumentParser("scripts/bench", description="Prints Markdown tables.")
parser.add_argument("--histories", nargs="+", choices=histories.KINDS, default=histories.KINDS)
parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--rounds", type=int, default=7, help="for whatever takes seconds")
parser.add_argument("--slow-rounds", type=int, default=1, help="for agentsview's long first read")
options = parser.parse_args()

print(f"{os.cpu_count()} cores, Python {platform.python_version()}, seed {options.seed}")
for kind in options.histories:
    history = histories.make(kind, options.seed)
    print(f"\n### {kind}\n\n| | AgentX | Peer | Peer ÷ AgentX |\n|---|---|---|---|", flush=True)
    for part in options.parts:
        for row in PARTS[part](history, options):
            print(row, flush=True)
